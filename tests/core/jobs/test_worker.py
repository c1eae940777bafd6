"""How a worker handles ordering, priorities, wrong clocks, outages, hangs and old jobs."""

import sys
from datetime import timedelta

import pytest
import time_machine
from django.db import OperationalError
from django.utils import timezone

from core.jobs import broker, registry, worker
from core.jobs.attempts import MAX_ATTEMPTS, PREEMPTION_DELAY, JobAttempt
from core.jobs.clock import MAX_CLOCK_SKEW, get_database_time
from core.jobs.models import HEARTBEAT_TIMEOUT, LEASE_DURATION, MAX_YIELD_AGE, Heartbeat, Job, Queue
from core.jobs.tasks import JOB_RETENTION, delete_old_jobs
from core.ui.templatetags import render_message
from tests.support.clock import skew_local_clock
from tests.support.helpers import run_queued_jobs
from tests.support.installation import ROOT, Installation

pytestmark = pytest.mark.django_db
SECOND = timedelta(seconds=1)
FOUR_YEARS = timedelta(days=4 * 365)


@registry.task("tests.do_nothing", Queue.TRAINING, minutes=1)
def do_nothing(attempt, key=0):
    pass


@registry.task("tests.run_manual_job", Queue.TRAINING, minutes=1, is_manual=True)
def run_manual_job(attempt, competitor_wait_seconds=None):
    """Report progress once, after an automatic job has waited `competitor_wait_seconds`."""
    if competitor_wait_seconds is not None:
        queued_at = get_database_time() - competitor_wait_seconds * SECOND
        Job.objects.filter(pk=do_nothing.enqueue().pk).update(lease_until=queued_at)
    attempt.report_progress(0.5)


@registry.task("tests.lose_connection_once", Queue.TRAINING, minutes=1)
def lose_connection_once(attempt):
    if attempt.job.attempt == 1:
        raise OperationalError("terminating connection")


def list_job_states():
    return list(Job.objects.order_by("pk").values_list("status", "attempt"))


def advance_clock(delay):
    return time_machine.travel(timezone.now() + delay, tick=False)


@pytest.fixture
def consume_job_ids():
    """Return a function that removes and returns the ids waiting in the in-memory broker."""
    connection = broker.get_celery_app().connection_for_read()
    with connection, connection.SimpleQueue("training") as queue:
        queue.clear()
        yield lambda: [queue.get_nowait().payload[0][0] for _ in range(queue.qsize())]


def test_a_job_that_the_database_interrupts_is_run_again():
    job = lose_connection_once.enqueue()
    registry.run_job(job.pk)
    assert list_job_states() == [("running", 1)]
    with advance_clock(LEASE_DURATION + SECOND):
        registry.run_job(job.pk)
    assert list_job_states() == [("done", 2)]


def test_a_job_of_an_unknown_task_fails():
    job = Job.objects.create(task="removed_task", arguments={"id": 1}, queue=Queue.MAIL)
    registry.run_job(job.pk)
    job.refresh_from_db()
    assert render_message(job.error) == "The worker runs a version of Xuejian that has no such job."


def test_a_job_waits_only_for_an_earlier_one_with_the_same_arguments():
    first_attempt = JobAttempt.claim_job(do_nothing.enqueue(key=1), LEASE_DURATION)
    duplicate, unrelated = do_nothing.enqueue(key=1), do_nothing.enqueue(key=2)
    worker.run_job_in_order(duplicate)
    worker.run_job_in_order(unrelated)
    assert list_job_states() == [("running", 1), ("queued", 0), ("done", 1)]
    first_attempt.mark_done()
    worker.run_job_in_order(duplicate)
    assert list_job_states() == [("done", 1)] * 3


def test_an_automatic_job_starts_before_an_older_manual_one(consume_job_ids):
    manual, automatic = run_manual_job.enqueue(), do_nothing.enqueue()
    broker.republish_unclaimed_jobs(Queue.TRAINING)
    assert consume_job_ids() == [automatic.pk, manual.pk]
    worker.run_job_in_order(manual)
    assert list_job_states() == [("queued", 0), ("queued", 0)]
    for job in (automatic, manual):
        worker.run_job_in_order(job)
    assert list_job_states() == [("done", 1), ("done", 1)]


def test_a_running_manual_job_yields_to_a_waiting_automatic_one_any_number_of_times():
    manual = run_manual_job.enqueue(competitor_wait_seconds=PREEMPTION_DELAY.seconds)
    for _ in range(MAX_ATTEMPTS + 1):
        worker.run_job_in_order(manual)
        assert list_job_states()[0] == ("queued", 0)
        worker.run_job_in_order(do_nothing.get_jobs().first())
    assert list_job_states()[1:] == [("done", 1)] * (MAX_ATTEMPTS + 1)


def test_a_manual_job_stops_yielding_at_the_maximum_age():
    manual = run_manual_job.enqueue(competitor_wait_seconds=PREEMPTION_DELAY.seconds)
    worker.run_job_in_order(manual)
    assert list_job_states()[0] == ("queued", 0)
    with advance_clock(MAX_YIELD_AGE + SECOND):
        worker.run_job_in_order(Job.objects.get(pk=manual.pk))
    assert list_job_states()[0] == ("done", 1)


def test_a_manual_job_does_not_yield_before_an_idle_worker_could_take_the_other():
    worker.run_job_in_order(run_manual_job.enqueue(competitor_wait_seconds=0))
    assert list_job_states() == [("done", 1), ("queued", 0)]


def test_a_backlog_is_republished_oldest_first_and_again_only_after_a_delay(consume_job_ids):
    job_ids = [do_nothing.enqueue(key=key).pk for key in range(12)]
    with advance_clock(SECOND):
        for expected in (job_ids[:10], job_ids[10:], []):
            broker.republish_unclaimed_jobs(Queue.TRAINING)
            assert consume_job_ids() == expected
        with advance_clock(broker.REPUBLISH_DELAY):
            broker.republish_unclaimed_jobs(Queue.TRAINING)
    assert consume_job_ids() == job_ids[:10]


def test_old_jobs_are_deleted_except_the_latest_of_each_kind_and_pending_ones():
    for key in (1, 1, 2):
        do_nothing.enqueue(key=key)
        run_queued_jobs()
    do_nothing.enqueue(key=2)
    jobs = list(Job.objects.order_by("pk"))
    with advance_clock(JOB_RETENTION - 60 * SECOND):
        delete_old_jobs()
    assert list(Job.objects.order_by("pk")) == jobs
    with advance_clock(JOB_RETENTION + SECOND):
        delete_old_jobs()
    assert list(Job.objects.order_by("pk")) == [jobs[1], jobs[3]]


def test_the_site_is_healthy_only_while_each_queue_has_a_live_worker(client):
    for name, queue in enumerate([Queue.MAIL, Queue.MAIL, Queue.UPLOADS]):
        Heartbeat.objects.create(worker=name, queue=queue, at=timezone.now())
    assert client.get("/healthz").status_code == 503
    Heartbeat.objects.create(worker="last", queue=Queue.TRAINING, at=timezone.now())
    with advance_clock(HEARTBEAT_TIMEOUT - 5 * SECOND):
        assert client.get("/healthz").status_code == 200
    with advance_clock(HEARTBEAT_TIMEOUT):
        assert client.get("/healthz").status_code == 503


def test_heartbeats_from_the_future_do_not_make_the_site_healthy(client):
    for queue in Queue:
        Heartbeat.objects.create(worker=queue, queue=queue, at=timezone.now() + FOUR_YEARS)
    assert client.get("/healthz").status_code == 503


def test_heartbeats_are_written_and_read_by_the_databases_clock():
    with skew_local_clock(FOUR_YEARS):
        worker.record_heartbeat(Queue.MAIL)
    with skew_local_clock(-FOUR_YEARS):
        assert Heartbeat.objects.filter_alive().count() == 1


@pytest.mark.parametrize(
    ("skew", "is_working"), [(FOUR_YEARS, False), (-FOUR_YEARS, False), (MAX_CLOCK_SKEW / 2, True)]
)
def test_a_worker_with_a_wrong_clock_runs_nothing(skew, is_working):
    job, calls = do_nothing.enqueue(), []
    with skew_local_clock(skew):
        worker.run_job_in_order(job)
        worker.run_periodic_task(worker.PeriodicTask(lambda: calls.append(1), Queue.MAIL, 1))
    assert (list_job_states(), calls) == (
        ([("done", 1)], [1]) if is_working else ([("queued", 0)], [])
    )


HANGING_WORKER_SCRIPT = f"""
import sys, threading
sys.path.insert(0, {str(ROOT)!r})
from xuejian import database
database.prepare_database()
from core.jobs import registry, worker
from core.jobs.models import Queue

@registry.task("tests.hang", Queue.MAIL, minutes=0)
def hang(attempt):
    threading.Event().wait()

if job := hang.get_jobs().first():
    print(job.status, job.error["text"])
else:
    hang.enqueue()
    worker.run_worker(Queue.MAIL)
"""


def test_a_job_that_hangs_past_its_timeout_fails_and_ends_its_worker(tmp_path):
    script = Installation(tmp_path, [sys.executable, "-c", HANGING_WORKER_SCRIPT])
    assert "in hang" in script.run(status=1).stderr
    assert script.run().stdout == "failed This took too long and was stopped.\n"
