"""Runs the worker processes and the additional web processes, and restarts any that exits.

They are processes because threads share one core, so training would starve the pages.
"""

import multiprocessing
import os
import signal
import socket
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from importlib import import_module
from multiprocessing.process import BaseProcess

lazy from django.conf import settings

lazy from core.jobs.models import Queue
lazy from core.jobs.worker import run_worker
lazy from xuejian.web_server import create_server

_PRELOAD_MODULE = "xuejian.preload"
_POLL_INTERVAL_SECONDS = 1.0  # also the delay before a dead process is restarted
_TRAINING_NICENESS = 10  # where they share a core, a page gets nine times a training run's share


type ProcessTarget = Callable[[], None]


@contextmanager
def supervise_workers(queues: Iterable[str]) -> Iterator[None]:
    """Run the workers during the block, then kill them. An interrupted job is run again later."""
    with _supervise_processes([partial(_run_queue_worker, queue) for queue in queues]):
        yield


@contextmanager
def supervise_web_servers(listener: socket.socket, count: int) -> Iterator[None]:
    """Run `count` processes that accept connections from `listener` during the block."""
    with _supervise_processes([partial(_run_web_server, listener) for _ in range(count)]):
        yield


@contextmanager
def _supervise_processes(targets: Iterable[ProcessTarget]) -> Iterator[None]:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    processes = {target: _start_process(target) for target in targets}
    stop_event = threading.Event()
    monitor = threading.Thread(target=_restart_dead_processes, args=[processes, stop_event])
    monitor.start()
    try:
        yield
    finally:
        stop_event.set()
        monitor.join()
        for process in processes.values():
            process.kill()
        for process in processes.values():
            process.join()


def _restart_dead_processes(
    processes: dict[ProcessTarget, BaseProcess], stop_event: threading.Event
) -> None:
    while not stop_event.wait(_POLL_INTERVAL_SECONDS):
        for target, process in processes.items():
            if not process.is_alive():
                with suppress(OSError):  # such as no free memory; the next poll tries again
                    processes[target] = _start_process(target)


def _start_process(target: ProcessTarget) -> BaseProcess:
    if multiprocessing.get_start_method() == "forkserver":  # on Linux; other systems spawn
        multiprocessing.set_forkserver_preload([_PRELOAD_MODULE])
    process = multiprocessing.Process(target=_run_child, args=[target])
    process.start()
    return process


def _run_child(target: ProcessTarget) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the supervisor handles Ctrl-C
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    import_module(_PRELOAD_MODULE)
    target()


def _run_web_server(listener: socket.socket) -> None:
    create_server(listener).run()


def _run_queue_worker(queue: str) -> None:
    # A worker whose key differs from the site's would sign links that the site rejects. Without a
    # key, a task that signs anything fails in every set-up, and so in the tests.
    settings.SECRET_KEY = ""
    if queue == Queue.TRAINING and sys.platform != "win32":
        os.nice(_TRAINING_NICENESS)
    run_worker(Queue(queue))


def _exit_with_parent() -> None:
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        os._exit(0)
