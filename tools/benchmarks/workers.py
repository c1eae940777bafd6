"""Real workers, each pinned to its own core as if on its own machine."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from core.jobs.models import Heartbeat, Job, JobStatus
from tools.benchmarks.installation import BenchmarkInstallation
from tools.benchmarks.timing import measure_seconds


def time_queue_drain(site: BenchmarkInstallation, count: int) -> float:
    """Return the seconds from the start of the first job to the end of the last."""
    with site.use_database(), ExitStack() as stack:
        for core in range(count):
            with _pin_to_core(core):
                stack.enter_context(site.run_in_background("worker"))
        while not Job.objects.filter(status=JobStatus.RUNNING).exists():
            time.sleep(0.01)
        return measure_seconds(wait_until_idle)


@contextmanager
def run_idle_workers(site: BenchmarkInstallation) -> Iterator[None]:
    """Use the installation's database, with workers that have finished starting."""
    with site.use_database():
        Heartbeat.objects.all().delete()
        with site.run_in_background("worker"):
            while not Heartbeat.are_all_queues_served():
                time.sleep(0.1)
            yield


def wait_until_idle() -> None:
    while Job.objects.filter_pending().exists():
        time.sleep(0.1)
    assert not (failed := Job.objects.filter(status=JobStatus.FAILED).values("task", "error")), (
        failed
    )


@contextmanager
def _pin_to_core(number: int) -> Iterator[None]:
    """Pin processes started in the block to one core. This needs Linux."""
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, [cores[number % len(cores)]])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
