"""Fault injection, always while a worker is running a job."""

import os
import signal
import time
from collections import Counter
from collections.abc import Callable
from itertools import cycle, islice
from random import Random
from typing import NamedTuple

from django.db import connection
from django.utils import timezone

from core.jobs.models import Job, JobStatus, Queue
from core.outbox import models as outbox
from grading.tasks import consult_networks
from tools.fault_injection.installation import DrillInstallation

QUEUE_LABELS = {Queue.UPLOADS: "import", Queue.TRAINING: "training", Queue.MAIL: "sending"}
_MAX_OUTAGE = 2  # seconds


class Fault(NamedTuple):
    name: str
    queue: Queue


class FaultInjector:
    def __init__(self, site: DrillInstallation, count: int, seed: int) -> None:
        self.site, self.random = site, Random(seed)
        self.handlers: dict[str, Callable[[int], None]] = {
            "kill -9 of a worker": self._kill_worker,
            "kill -9 of the server": self._kill_server,
        }
        if site.setup == "campus":
            self.handlers |= {
                "kill -9 of `xuejian worker`": self._kill_worker_command,
                "Redis restarted empty": self._restart_redis,
                "PostgreSQL restarted": self._restart_postgres,
            }
        kinds = [Fault(name, queue) for name in self.handlers for queue in QUEUE_LABELS]
        kinds.append(Fault("SMTP down", Queue.MAIL))
        self.handlers["SMTP down"] = self._stop_smtp
        kinds.append(Fault("messengers fail", Queue.MAIL))
        self.handlers["messengers fail"] = self._disrupt_messengers
        self.random.shuffle(kinds)
        self.planned = list(islice(cycle(kinds), count))
        self.injected: Counter[Fault] = Counter()
        self._interrupted_attempts: set[tuple[int, int]] = set()

    def inject_next_fault(self) -> None:
        """After a random delay, inject the first planned fault whose queue has a running job."""
        time.sleep(self.random.expovariate(1))
        active_jobs = {job.queue: job for job in self._list_running_jobs() if self._is_active(job)}
        if fault := next(
            (planned for planned in self.planned if planned.queue in active_jobs), None
        ):
            job = active_jobs[fault.queue]
            self._interrupted_attempts.add((job.pk, job.attempt))
            self.handlers[fault.name](_get_pid(job))
            self.planned.remove(fault)
            self.injected[fault] += 1

    def _list_running_jobs(self) -> list[Job]:
        running = Job.objects.filter(status=JobStatus.RUNNING, lease_until__gt=timezone.now())
        return list(running.exclude(task=consult_networks.name))  # it is no part of an import

    def _is_active(self, job: Job) -> bool:
        """Return whether `job` is really running: an interrupted attempt keeps its lease awhile."""
        if (job.pk, job.attempt) in self._interrupted_attempts or not self.site.find_process(
            _get_pid(job)
        ):
            return False
        claimed = outbox.Delivery.objects.filter(job=job, job_attempt=job.attempt)
        return (
            job.queue != Queue.MAIL or claimed.filter(status=outbox.DeliveryStatus.SENDING).exists()
        )

    def _kill_worker(self, pid: int) -> None:
        os.kill(pid, signal.SIGKILL)

    def _kill_server(self, pid: int) -> None:
        self._interrupt(self.site.web.crash, self.site.web.start)

    def _kill_worker_command(self, pid: int) -> None:
        process = self.site.find_process(pid)
        assert process
        self._interrupt(process.crash, process.start)

    def _restart_redis(self, pid: int) -> None:
        self._interrupt(self.site.redis.stop, self.site.redis.start)

    def _restart_postgres(self, pid: int) -> None:
        self._interrupt(self.site.postgres.stop, self.site.postgres.start)
        connection.close()
        self._interrupted_attempts |= {(job.pk, job.attempt) for job in self._list_running_jobs()}

    def _stop_smtp(self, pid: int) -> None:
        self._interrupt(self.site.smtp_server.stop, self.site.smtp_server.start)

    def _disrupt_messengers(self, pid: int) -> None:
        """Stop both messengers. They return with no valid token, and then time out and are busy."""
        server = self.site.messenger_server
        server.tokens.clear()
        server.faults += ["timeout", -1]
        self._interrupt(server.stop, server.start)

    def _interrupt(self, stop: Callable[[], None], start: Callable[[], None]) -> None:
        stop()
        try:
            time.sleep(self.random.uniform(0, _MAX_OUTAGE))
        finally:
            start()


def _get_pid(job: Job) -> int:
    return int(job.worker.rpartition(":")[2])
