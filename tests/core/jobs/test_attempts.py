from datetime import timedelta

import pytest
import time_machine
from django.db import transaction
from django.utils import timezone

from core.campus.models import College
from core.i18n import TranslatableText
from core.jobs import registry
from core.jobs.attempts import MAX_ATTEMPTS, JobAttempt, JobFailedError, JobSupersededError
from core.jobs.models import LEASE_DURATION, Job, Queue
from core.ui.templatetags import render_message
from tests.support.clock import skew_local_clock
from tests.support.helpers import run_queued_jobs

pytestmark = pytest.mark.django_db
HOUR = timedelta(hours=1)


@registry.task("tests.create_college", Queue.UPLOADS, minutes=1)
def create_college(attempt, name, next_name=None):
    with attempt.finish_atomically():
        College.objects.create(name=name)
        if next_name:
            create_college.enqueue(name=next_name)


@registry.task("tests.raise_error", Queue.UPLOADS, minutes=1)
def raise_error(attempt, is_expected):
    with attempt.finish_atomically():
        College.objects.create(name="Incomplete")
        raise JobFailedError(TranslatableText("Refused.")) if is_expected else KeyError("a secret")


@registry.task("tests.exceed_timeout", Queue.UPLOADS, minutes=0)
def exceed_timeout(attempt):
    attempt.report_progress(0.5)


def list_college_names():
    return list(College.objects.values_list("name", flat=True))


def advance_clock(delay):
    return time_machine.travel(timezone.now() + delay)


def test_a_job_delivered_twice_runs_once():
    job = create_college.enqueue(name="Arts")
    run_queued_jobs()
    job.refresh_from_db()
    assert (job.status, job.attempt, list_college_names()) == ("done", 1, ["Arts"])


def test_a_job_is_queued_with_its_transaction_and_only_once_while_it_waits():
    with transaction.atomic():
        create_college.enqueue(name="Rolled back")
        transaction.set_rollback(True)
    jobs = [create_college.enqueue(name=name) for name in ("Arts", "Arts", "Law")]
    assert list(Job.objects.order_by("pk")) == jobs[1:]


def test_a_dead_workers_job_is_reclaimed_only_after_its_lease_expires():
    job = create_college.enqueue(name="Arts")
    JobAttempt.claim_job(job, HOUR)
    with advance_clock(LEASE_DURATION - timedelta(seconds=1)):
        registry.run_job(job.pk)
        assert (list(Job.objects.filter_unclaimed()), list_college_names()) == ([], [])
    with advance_clock(LEASE_DURATION + timedelta(seconds=1)):
        assert list(Job.objects.filter_unclaimed()) == [job]
        registry.run_job(job.pk)
    assert list_college_names() == ["Arts"]


def test_a_fast_local_clock_does_not_expire_another_workers_lease():
    job = create_college.enqueue(name="Arts")
    JobAttempt.claim_job(job, HOUR)
    with skew_local_clock(3 * LEASE_DURATION):
        assert JobAttempt.claim_job(Job.objects.get(), HOUR) is None


def test_only_one_of_two_concurrent_claims_succeeds():
    create_college.enqueue(name="Arts")
    first, second = Job.objects.get(), Job.objects.get()
    assert JobAttempt.claim_job(first, HOUR)
    assert JobAttempt.claim_job(second, HOUR) is None


def test_a_superseded_attempt_stores_nothing():
    slow_attempt = JobAttempt.claim_job(create_college.enqueue(name="Arts"), HOUR)
    with advance_clock(2 * LEASE_DURATION):
        assert JobAttempt.claim_job(Job.objects.get(), HOUR)
    with pytest.raises(JobSupersededError):
        create_college.function(slow_attempt, name="Arts")
    assert (Job.objects.get().status, list_college_names()) == ("running", [])


@pytest.mark.parametrize(
    ("crash_count", "status"), [(MAX_ATTEMPTS - 1, "done"), (MAX_ATTEMPTS, "failed")]
)
def test_a_job_that_keeps_crashing_its_worker_fails(crash_count, status):
    job = create_college.enqueue(name="Arts")
    for index in range(crash_count):
        with advance_clock(index * HOUR):
            assert JobAttempt.claim_job(Job.objects.get(), HOUR)
    with advance_clock(crash_count * HOUR):
        registry.run_job(job.pk)
    assert Job.objects.get().status == status


def test_a_cancelled_job_stops_at_its_next_progress_report():
    attempt = JobAttempt.claim_job(create_college.enqueue(name="Arts"), HOUR)
    Job.objects.all().cancel_pending()
    with pytest.raises(JobSupersededError):
        attempt.report_progress(0.5)


def test_a_failed_job_stores_nothing_and_its_message_hides_internal_details():
    jobs = [raise_error.enqueue(is_expected=is_expected) for is_expected in (True, False)]
    exceed_timeout.enqueue()
    run_queued_jobs(may_fail=True)
    assert [render_message(job.error) for job in Job.objects.order_by("pk")] == [
        "Refused.",
        f"Something went wrong in job {jobs[1].pk}. The server's log has the details.",
        "This took too long and was stopped.",
    ]
    assert list_college_names() == []


def test_the_foreground_runs_only_its_own_jobs_and_their_follow_ups():
    create_college.enqueue(name="Unrelated")
    with registry.run_jobs_in_foreground() as jobs:
        create_college.enqueue(name="Arts", next_name="Law")
    assert [job.status for job in jobs] == ["done", "done"]
    assert list_college_names() == ["Arts", "Law"]
