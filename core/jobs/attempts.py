"""One attempt at a job: claiming it, renewing its lease, and recording its outcome."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, Self

from django.db import Error, connection, transaction
from django.db.models import Q
from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.jobs.clock import get_database_time
from core.jobs.models import LEASE_DURATION, Job, JobQuerySet, JobStatus, get_worker_name

logger = logging.getLogger(__name__)

MAX_ATTEMPTS = 3  # a job that has crashed this many workers would crash the next one too
PREEMPTION_DELAY = timedelta(seconds=5)  # long enough for an idle worker to claim the other job
_REPORT_INTERVAL_SECONDS = 0.25  # smooth enough for a progress bar, rare enough for SQLite

INTERRUPTED_MESSAGE = TranslatableText(N_("This was interrupted each time that a worker tried it."))
_TIMEOUT_MESSAGE = TranslatableText(N_("This took too long and was stopped."))


class JobFailedError(Exception):
    """Raised by a task to fail its job with a `message` for the user."""

    def __init__(self, message: TranslatableText) -> None:
        super().__init__(message.render())
        self.message = message


class JobSupersededError(Exception):
    """The job was cancelled, preempted, or claimed by another worker."""


class JobAttempt:
    def __init__(self, job: Job, timeout: timedelta, *, is_preemptible: bool = False) -> None:
        self.job = job
        self._is_preemptible = is_preemptible
        self._deadline = time.monotonic() + timeout.total_seconds()
        self._next_report_time = 0.0

    @classmethod
    def claim_job(
        cls, job: Job, timeout: timedelta, *, is_preemptible: bool = False
    ) -> Self | None:
        """Lease `job` by compare-and-swap on `job.attempt`. Return None if that fails."""
        now = get_database_time()
        claimable = Q(status=JobStatus.QUEUED) | Q(status=JobStatus.RUNNING, lease_until__lte=now)
        if not Job.objects.filter(claimable, pk=job.pk, attempt=job.attempt).update(
            status=JobStatus.RUNNING,
            attempt=job.attempt + 1,
            worker=get_worker_name(),
            lease_until=now + LEASE_DURATION,
        ):
            return None
        job.attempt += 1
        attempt = cls(job, timeout, is_preemptible=is_preemptible)
        if job.attempt > MAX_ATTEMPTS:
            attempt.mark_failed(INTERRUPTED_MESSAGE)
            return None
        return attempt

    def report_progress(self, progress: float, **progress_data: Any) -> None:
        """Store `progress` (0 to 1). Call it often: it raises when the task must stop."""
        now = time.monotonic()
        if now > self._deadline:
            raise JobFailedError(_TIMEOUT_MESSAGE)
        if now < self._next_report_time:
            return
        self._next_report_time = now + _REPORT_INTERVAL_SECONDS
        if self._is_preemptible and self.job.must_yield(PREEMPTION_DELAY):
            self._requeue_job()
            raise JobSupersededError
        if not self._get_leased_job().update(progress=progress, progress_data=progress_data):
            raise JobSupersededError

    @contextmanager
    def finish_atomically(self) -> Iterator[None]:
        """Run the block in the transaction that ends the job, so its results are stored once."""
        with transaction.atomic():
            if not self.mark_done():
                raise JobSupersededError
            yield

    def mark_done(self) -> bool:
        """End the job. Return False if this attempt no longer holds it."""
        return self._end_job(JobStatus.DONE, progress=1)

    def mark_failed(self, message: TranslatableText) -> None:
        self._end_job(JobStatus.FAILED, error=message.to_json())

    @contextmanager
    def hold_lease(self) -> Iterator[None]:
        """Renew the job's lease from a background thread for the duration of the block."""
        stop_event = threading.Event()
        # An uncommitted claim needs no lease, and renewing it would wait for its own transaction.
        if not connection.in_atomic_block:
            threading.Thread(target=self._renew_lease_until, args=[stop_event], daemon=True).start()
        try:
            yield
        finally:
            stop_event.set()

    def _renew_lease_until(self, stop_event: threading.Event) -> None:
        while not stop_event.wait(LEASE_DURATION.total_seconds() / 4):
            try:
                if time.monotonic() > self._deadline:
                    self.mark_failed(_TIMEOUT_MESSAGE)  # a hung task never reports progress again
                else:
                    self._get_leased_job().update(lease_until=get_database_time() + LEASE_DURATION)
            except Error as error:
                logger.warning("Could not renew the lease of %s: %s", self.job, error)
            finally:
                connection.close()

    def _requeue_job(self) -> None:
        """Return the job to its queue. A preemption does not count towards `MAX_ATTEMPTS`."""
        self._get_leased_job().update(
            status=JobStatus.QUEUED,
            attempt=self.job.attempt - 1,
            lease_until=get_database_time(),
            progress=0,
            progress_data={},
        )

    def _end_job(self, status: JobStatus, **fields: Any) -> bool:
        return bool(
            self._get_leased_job().update(
                status=status, progress_data={}, finished=timezone.now(), **fields
            )
        )

    def _get_leased_job(self) -> JobQuerySet:
        return Job.objects.filter(
            pk=self.job.pk, attempt=self.job.attempt, status=JobStatus.RUNNING
        )
