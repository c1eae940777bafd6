"""Deleting old jobs and heartbeats."""

from datetime import timedelta

from core.jobs.clock import get_database_time
from core.jobs.models import Heartbeat, Job, Queue
from core.jobs.worker import periodic_task

JOB_RETENTION = timedelta(days=14)  # a failure can still be examined after a week's holiday
_DELETE_BATCH_SIZE = 500  # a periodic task delays the heartbeat while it runs


@periodic_task(Queue.TRAINING, seconds=300)
def delete_old_jobs() -> None:
    cutoff = get_database_time() - JOB_RETENTION
    old_jobs = Job.objects.filter(finished__lt=cutoff).exclude(pk__in=Job.objects.filter_latest())
    job_ids = list(old_jobs.values_list("pk", flat=True)[:_DELETE_BATCH_SIZE])
    Job.objects.filter(pk__in=job_ids).delete()
    Heartbeat.objects.filter(at__lt=cutoff).delete()
