"""A Celery worker for one queue, and the scheduler thread that runs its periodic tasks."""

import faulthandler
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from django.conf import settings
from django.db import close_old_connections

from core.encryption import get_key_fingerprint
from core.jobs import broker, registry
from core.jobs.clock import MAX_CLOCK_SKEW, get_clock_skew, get_database_time
from core.jobs.models import LEASE_DURATION, Heartbeat, Job, Queue, get_worker_name

logger = logging.getLogger(__name__)

_SCHEDULER_INTERVAL_SECONDS = 0.2  # without Redis, also the longest delay before a job starts
_ERROR_BACKOFF_SECONDS = 4  # keeps an outage from flooding the log
_TIMEOUT_GRACE_PERIOD = LEASE_DURATION / 2  # lets the failure be recorded before the process exits


@dataclass
class PeriodicTask:
    function: Callable[[], None]
    queue: Queue
    interval_seconds: float
    next_run_time: float = 0


_periodic_tasks: list[PeriodicTask] = []
_job_lock = threading.Lock()


def periodic_task(
    queue: Queue, *, seconds: float
) -> Callable[[Callable[[], None]], Callable[[], None]]:
    """Make each worker of `queue` call a function every `seconds`. Queue slow work as a job."""

    def register_periodic_task(function: Callable[[], None]) -> Callable[[], None]:
        _periodic_tasks.append(PeriodicTask(function, queue, seconds))
        return function

    return register_periodic_task


def get_shared_settings() -> dict[str, str | bool]:
    """Return the settings that must be equal on every machine, without any secret."""
    return {
        "SITE_URL": settings.SITE_URL_IS_FIXED and settings.SITE_URL,
        "SECRET_KEY": get_key_fingerprint(),
        "EMAIL_URL": bool(settings.EMAIL_URL),
        "DEFAULT_FROM_EMAIL": settings.DEFAULT_FROM_EMAIL,
        "TIME_ZONE": settings.TIME_ZONE,
    }


def run_worker(queue: Queue) -> None:
    """Process the jobs and periodic tasks of `queue` until the process exits."""
    app = broker.get_celery_app()
    app.task(name=broker.RUN_JOB_TASK_NAME)(_handle_job_message)
    periodic_task(queue, seconds=0)(partial(_republish_if_idle, queue))
    heartbeat_seconds = LEASE_DURATION.total_seconds() / 2
    periodic_task(queue, seconds=heartbeat_seconds)(partial(record_heartbeat, queue))
    # Unlike app.Worker, WorkController leaves the signal handlers and terminal to the supervisor.
    controller = app.WorkController(
        queues=[queue.value],
        pool_cls="solo",
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    threading.Thread(target=_run_scheduler, args=[queue], daemon=True).start()
    controller.start()


def run_job_in_order(job: Job) -> None:
    """Run `job`, or leave it to be republished if it must wait or this machine's clock is wrong."""
    job_task = registry.get_task(job)
    # An earlier job with the same arguments could finish later, and store older results.
    earlier_jobs = job_task.get_jobs(**job.arguments).filter_pending().filter(pk__lt=job.pk)
    if _is_clock_synchronized() and not earlier_jobs.exists() and not job.must_yield():
        with _exit_process_after(job_task.timeout + _TIMEOUT_GRACE_PERIOD):
            registry.run_job(job.pk, is_preemptible=True)


def run_periodic_task(periodic: PeriodicTask) -> None:
    """Call the task unless this machine's clock is wrong, and schedule its next call."""
    delay = max(periodic.interval_seconds, _ERROR_BACKOFF_SECONDS)
    try:
        if _is_clock_synchronized():
            periodic.function()
            delay = periodic.interval_seconds
    except Exception:  # the scheduler must survive an outage of the database or the broker
        logger.exception("A periodic task of the %s queue failed", periodic.queue)
    periodic.next_run_time = time.monotonic() + delay


def record_heartbeat(queue: Queue) -> None:
    if broker.is_reachable():
        Heartbeat(get_worker_name(), queue, get_database_time(), get_shared_settings()).save()


def _is_clock_synchronized() -> bool:
    """With a wrong clock, a worker would expire mail and apply deadlines too early or too late."""
    skew = get_clock_skew()
    if abs(skew) > MAX_CLOCK_SKEW:
        logger.error(
            "This machine's clock differs from the database's by %+.0f s. The worker is idle "
            "until the difference is under %.0f s.",
            skew.total_seconds(),
            MAX_CLOCK_SKEW.total_seconds(),
        )
        return False
    return True


def _handle_job_message(job_id: int) -> None:
    with _job_lock:
        try:
            close_old_connections()
            if job := Job.objects.filter_pending().filter(pk=job_id).first():
                run_job_in_order(job)
        except Exception:  # Celery would log the exception's text, which may contain row data
            logger.exception("Job %s could not be started, and will be republished", job_id)


@contextmanager
def _exit_process_after(delay: timedelta) -> Iterator[None]:
    """Log every thread's traceback and exit if the block hangs for `delay`."""
    faulthandler.dump_traceback_later(delay.total_seconds(), exit=True)
    try:
        yield
    finally:
        faulthandler.cancel_dump_traceback_later()


def _republish_if_idle(queue: Queue) -> None:
    if not _job_lock.locked():  # otherwise duplicate messages accumulate during a long job
        broker.republish_unclaimed_jobs(queue)


def _run_scheduler(queue: Queue) -> None:
    while True:
        for periodic in _periodic_tasks:
            if periodic.queue == queue and periodic.next_run_time <= time.monotonic():
                close_old_connections()
                run_periodic_task(periodic)
        time.sleep(_SCHEDULER_INTERVAL_SECONDS)
