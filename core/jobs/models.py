import os
import socket
from datetime import timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.jobs.clock import get_database_time

LEASE_DURATION = timedelta(seconds=8)
"""A job whose lease is not renewed within this time may be claimed by another worker."""
HEARTBEAT_TIMEOUT = timedelta(seconds=35)
"""Longer than the 30 s that a live worker may wait for SQLite's write lock."""
MAX_YIELD_AGE = timedelta(hours=12)
"""An older manual job no longer yields. Each preemption restarts it, so it might never finish."""


class Queue(models.TextChoices):
    """Each queue has its own workers, so that mail and uploads never wait for training."""

    MAIL = "mail"
    UPLOADS = "uploads"
    TRAINING = "training"


class JobStatus(models.TextChoices):
    QUEUED = "queued", _("Waiting")
    RUNNING = "running", _("Running")
    DONE = "done", _("Done")
    FAILED = "failed", _("Failed")
    CANCELLED = "cancelled", _("Cancelled")


class JobQuerySet(models.QuerySet["Job"]):
    def filter_pending(self) -> Self:
        return self.filter(status__in=[JobStatus.QUEUED, JobStatus.RUNNING])

    def filter_unleased(self, minimum_wait: timedelta = timedelta(0)) -> Self:
        """Filter to pending jobs that have had no lease for at least `minimum_wait`."""
        return self.filter_pending().filter(lease_until__lte=get_database_time() - minimum_wait)

    def filter_unclaimed(self) -> Self:
        """Filter to unleased jobs that are due to be published to the broker again."""
        return self.filter_unleased().filter(resend_at__lte=get_database_time())

    def filter_latest(self) -> Self:
        """Filter to the newest job of each task and arguments, which is the one pages display."""
        latest = Job.objects.values("task", "arguments").annotate(latest_id=models.Max("pk"))
        return self.filter(pk__in=latest.values("latest_id"))

    def cancel_pending(self) -> None:
        """Cancel the pending jobs. A running one stops at its next progress report."""
        self.filter_pending().update(
            status=JobStatus.CANCELLED, progress_data={}, finished=timezone.now()
        )


class Job(models.Model):
    task = models.CharField(max_length=200)
    arguments = models.JSONField()
    queue = models.CharField(max_length=20, choices=Queue)
    is_manual = models.BooleanField(default=False)
    """A manual job yields its worker to the automatic jobs of its queue."""
    status = models.CharField(max_length=20, choices=JobStatus, default=JobStatus.QUEUED)
    attempt = models.PositiveSmallIntegerField(default=0)
    worker = models.CharField(max_length=300, blank=True)
    lease_until = models.DateTimeField(default=get_database_time)
    resend_at = models.DateTimeField(default=get_database_time)
    progress = models.FloatField(default=0)
    progress_data = models.JSONField(default=dict)
    """Intermediate results for the job's page to display while it runs."""
    error = models.JSONField(null=True)
    created = models.DateTimeField(default=timezone.now)
    finished = models.DateTimeField(null=True)

    objects = JobQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["status", "queue", "lease_until"]),
            models.Index(fields=["task", "status"]),
        ]

    def __str__(self) -> str:
        return f"{self.task} #{self.pk}"

    @property
    def is_pending(self) -> bool:
        return self.status in {JobStatus.QUEUED, JobStatus.RUNNING}

    @property
    def has_failed(self) -> bool:
        return self.status == JobStatus.FAILED

    def must_yield(self, minimum_wait: timedelta = timedelta(0)) -> bool:
        """Return True if this is a recent manual job and an automatic one waited `minimum_wait`."""
        automatic_jobs = Job.objects.filter(queue=self.queue, is_manual=False)
        can_yield = self.is_manual and timezone.now() - self.created < MAX_YIELD_AGE
        return can_yield and automatic_jobs.filter_unleased(minimum_wait).exists()


class HeartbeatQuerySet(models.QuerySet["Heartbeat"]):
    def filter_alive(self) -> Self:
        """Filter to recent heartbeats by the database's clock. One from the future is invalid."""
        now = get_database_time()
        return self.filter(at__gt=now - HEARTBEAT_TIMEOUT, at__lt=now + HEARTBEAT_TIMEOUT)


class Heartbeat(models.Model):
    """When a worker last reached both the database and the broker, by the database's clock."""

    worker = models.CharField(max_length=300, primary_key=True)
    queue = models.CharField(max_length=20, choices=Queue)
    at = models.DateTimeField()
    settings = models.JSONField(default=dict)
    """The worker's values of the settings that must be equal on every machine."""

    objects = HeartbeatQuerySet.as_manager()

    def __str__(self) -> str:
        return self.worker

    @classmethod
    def are_all_queues_served(cls) -> bool:
        return set(cls.objects.filter_alive().values_list("queue", flat=True)) == set(Queue.values)


def get_worker_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"
