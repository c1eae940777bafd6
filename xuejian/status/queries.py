"""The state of the queues, their workers and their failed jobs."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from django.db.models import Count, Min, Q
from django.utils import timezone
from django.utils.translation import gettext

from core.i18n import join_list
from core.jobs.models import Heartbeat, Job, JobQuerySet, JobStatus
from core.jobs.tasks import JOB_RETENTION
from core.jobs.worker import get_shared_settings
from xuejian.status.labels import QUEUE_LABELS, RETRYABLE_TASK_LABELS


def get_queue_statistics() -> list[dict[str, Any]]:
    """Return one `QueueTable` row for each queue."""
    worker_counts = Counter(Heartbeat.objects.filter_alive().values_list("queue", flat=True))
    is_waiting = Q(status=JobStatus.QUEUED)
    pending_jobs = Job.objects.filter_pending()
    return [
        {"name": label, "worker_count": worker_counts[queue]}
        | pending_jobs.filter(queue=queue).aggregate(
            waiting_count=Count("pk", filter=is_waiting),
            running_count=Count("pk", filter=~is_waiting),
            waiting_since=Min("created", filter=is_waiting),
        )
        for queue, label in QUEUE_LABELS.items()
    ]


def get_worker_warnings() -> Iterator[str]:
    if not Heartbeat.are_all_queues_served():
        yield gettext("A queue has no worker, so its jobs are waiting. Tell the IT centre.")
    worker_settings = list(Heartbeat.objects.filter_alive().values_list("settings", flat=True))
    differing_names = [
        name
        for name, value in get_shared_settings().items()
        if any(settings.get(name) != value for settings in worker_settings)
    ]
    if differing_names:
        text = gettext("Some workers' settings differ from the site's: %(names)s.")
        yield text % {"names": join_list(differing_names, gettext)}


def get_failed_jobs() -> JobQuerySet:
    """Return the recently failed jobs that have no later job with the same task and arguments."""
    recent_failures = Job.objects.filter(
        status=JobStatus.FAILED, finished__gt=timezone.now() - JOB_RETENTION
    )
    return recent_failures.filter_latest().order_by("-pk")


def get_retryable_jobs() -> JobQuerySet:
    return get_failed_jobs().filter(task__in=RETRYABLE_TASK_LABELS)
