"""Declaring tasks, queueing them as jobs, and running a job."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

from django.db import InterfaceError, OperationalError, transaction

from core.i18n import N_, TranslatableText
from core.jobs import broker
from core.jobs.attempts import JobAttempt, JobFailedError, JobSupersededError
from core.jobs.models import Job, JobQuerySet, JobStatus, Queue

logger = logging.getLogger(__name__)

TASKS: dict[str, Task] = {}
_foreground_jobs: ContextVar[list[Job] | None] = ContextVar("foreground_jobs", default=None)


@dataclass(frozen=True)
class Task:
    """A function of a `JobAttempt` and JSON arguments. It must be safe to run more than once."""

    name: str
    function: Callable[..., None]
    queue: Queue
    timeout: timedelta
    is_manual: bool = False

    def get_jobs(self, **arguments: Any) -> JobQuerySet:
        """Return this task's jobs that have `arguments`, newest first."""
        lookups = {f"arguments__{name}": value for name, value in arguments.items()}
        return Job.objects.filter(task=self.name, **lookups).order_by("-pk")

    def enqueue(self, **arguments: Any) -> Job:
        """Queue a job in the caller's transaction, or return an equal one that has not started."""
        with transaction.atomic():
            # The lock stops a worker from starting that job before the caller's changes commit.
            queued = self.get_jobs(**arguments).filter(status=JobStatus.QUEUED).select_for_update()
            job = queued.first() or Job.objects.create(
                task=self.name, arguments=arguments, queue=self.queue, is_manual=self.is_manual
            )
        if (foreground_jobs := _foreground_jobs.get()) is None:
            transaction.on_commit(partial(broker.publish_job, job), robust=True)
        else:
            foreground_jobs.append(job)
        return job


def task(
    name: str, queue: Queue, *, minutes: float, is_manual: bool = False
) -> Callable[[Callable[..., None]], Task]:
    """Declare a task with a timeout of `minutes`, in an app's `tasks` module.

    `name` has the form `app.function`. Jobs store it and the function's parameter names, so
    changing either needs a migration. A job of an `is_manual` task waits for automatic jobs, and
    restarts if one preempts it.
    """

    def register_task(function: Callable[..., None]) -> Task:
        TASKS[name] = Task(name, function, queue, timedelta(minutes=minutes), is_manual)
        return TASKS[name]

    return register_task


def get_task(job: Job) -> Task:
    """Return the job's task, or one that fails the job if its name is not registered."""
    return TASKS.get(job.task) or Task(
        job.task, _fail_unknown_task, Queue(job.queue), timedelta(minutes=1)
    )


def run_job(job_id: int, *, is_preemptible: bool = False) -> None:
    """Run a job in this process, unless it has ended or another worker holds its lease."""
    if (job := Job.objects.filter_pending().filter(pk=job_id).first()) is None:
        return
    job_task = get_task(job)
    if not (attempt := JobAttempt.claim_job(job, job_task.timeout, is_preemptible=is_preemptible)):
        return
    try:
        with attempt.hold_lease():
            job_task.function(attempt, **job.arguments)
    except JobSupersededError:
        pass
    except JobFailedError as error:
        attempt.mark_failed(error.message)
    except OperationalError, InterfaceError:
        # After a database restart or a deadlock, the lease expires and the job runs again.
        logger.exception("The database interrupted %s", job)
    except Exception:
        logger.exception("%s failed", job)
        text = N_("Something went wrong in job %(job)s. The server's log has the details.")
        attempt.mark_failed(TranslatableText(text, {"job": job.pk}))
    else:
        attempt.mark_done()


@contextmanager
def run_jobs_in_foreground() -> Iterator[list[Job]]:
    """After the block, run the jobs that it queued and those that they queue. Yield their list."""
    jobs: list[Job] = []
    token = _foreground_jobs.set(jobs)
    try:
        yield jobs
        for job in jobs:  # running a job may append to the list
            _run_until_finished(job)
    finally:
        _foreground_jobs.reset(token)


def _run_until_finished(job: Job) -> None:
    run_job(job.pk)
    while Job.objects.filter_pending().filter(pk=job.pk).exists():  # a worker claimed it first
        time.sleep(0.1)
        run_job(job.pk)
    job.refresh_from_db()


def _fail_unknown_task(attempt: JobAttempt, **arguments: Any) -> None:
    raise JobFailedError(
        TranslatableText(N_("The worker runs a version of Xuejian that has no such job."))
    )
