import pytest
from django.core.exceptions import PermissionDenied
from django.urls import reverse
from django.utils import timezone

from core.jobs import registry
from core.jobs.attempts import INTERRUPTED_MESSAGE, JobAttempt
from core.jobs.models import LEASE_DURATION, Heartbeat, Job, Queue
from core.jobs.worker import get_shared_settings
from core.outbox.models import Notification
from core.uploads.tasks import store_upload
from grading.tasks import score_round
from tests.support.helpers import get_text, submit_form
from xuejian.status.labels import TASK_LABELS
from xuejian.status.notices import get_notices
from xuejian.status.services import retry_job

STATUS_URL = "/status/"


@pytest.fixture
def heartbeats(db):
    for index, queue in enumerate(Queue):
        Heartbeat(f"node:{index}", queue, timezone.now(), get_shared_settings()).save()


def create_failed_job(task, **arguments):
    job = task.enqueue(**arguments)
    JobAttempt.claim_job(job, LEASE_DURATION).mark_failed(INTERRUPTED_MESSAGE)
    return job


def list_notice_texts(user):
    return [notice.text for notice in get_notices(user)]


def test_every_task_has_a_label():
    assert set(TASK_LABELS) == {name for name in registry.TASKS if not name.startswith("tests.")}


def test_the_page_counts_workers_jobs_and_mail(users, office, heartbeats):
    JobAttempt.claim_job(score_round.enqueue(round_id=1), LEASE_DURATION)
    for round_id in (2, 3):
        score_round.enqueue(round_id=round_id)
    Notification.objects.bulk_create(
        Notification(status=status) for status in ("sent", "sent", "unknown")
    )
    text = get_text(office.get(STATUS_URL))
    assert "Every queue has a worker." in text
    assert "Uploads and scoring 1 1 2 " in text
    assert "Waiting 0 Sent 2 Failed 0 Unknown 1" in text
    assert list_notice_texts(users.office) == []


def test_only_the_office_is_told_of_a_missing_or_misconfigured_worker(users, heartbeats):
    Heartbeat.objects.filter(queue=Queue.MAIL).delete()
    Heartbeat.objects.update(settings=get_shared_settings() | {"TIME_ZONE": "UTC"})
    assert list_notice_texts(users.office) == [
        "A queue has no worker, so its jobs are waiting. Tell the IT centre.",
        "Some workers' settings differ from the site's: TIME_ZONE.",
    ]
    assert list_notice_texts(users.college) == []


def test_a_worker_with_another_encryption_key_is_reported(users, heartbeats, settings):
    settings.ENCRYPTION_SECRET = "another key"
    assert list_notice_texts(users.office) == [
        "Some workers' settings differ from the site's: SECRET_KEY."
    ]


def test_the_office_can_retry_a_failed_computation_once(users, office, heartbeats):
    job = create_failed_job(score_round, round_id=7)
    with pytest.raises(PermissionDenied):
        retry_job(job, users.college)
    assert list_notice_texts(users.office) == ["Jobs that failed: 1"]
    assert "This was interrupted each time" in get_text(office.get(STATUS_URL))
    assert "No job has failed lately." in get_text(submit_form(office, STATUS_URL, "retry"))
    repeated = office.post(reverse("status:retry", args=[job.pk]), follow=True)
    assert "Someone has already dealt with this." in get_text(repeated)
    statuses = score_round.get_jobs(round_id=7).values_list("status", flat=True)
    assert list(statuses) == ["queued", "failed"]


def test_storing_an_upload_cannot_be_retried_without_its_owners_confirmation(office):
    job = create_failed_job(store_upload, upload_id=1, language="en")
    text = get_text(office.get(STATUS_URL))
    assert ("Storing an upload" in text, "Run again" in text) == (True, False)
    refused = office.post(reverse("status:retry", args=[job.pk]), follow=True)
    assert "Start this again from its own page." in get_text(refused)
    assert not Job.objects.filter_pending().exists()
