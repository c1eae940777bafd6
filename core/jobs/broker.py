"""Publishing job ids to Celery, through Redis or an in-memory broker."""

import logging
import os
import ssl
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.db import transaction
lazy from celery import Celery  # most commands never reach a broker
lazy from kombu.exceptions import OperationalError

from core.jobs.clock import get_database_time
from core.jobs.models import Job, Queue

logger = logging.getLogger(__name__)

RUN_JOB_TASK_NAME = "xuejian.run_job"
REPUBLISH_DELAY = timedelta(seconds=2)  # an idle worker receives a message within this time
_REPUBLISH_BATCH_SIZE = 10  # avoids publishing a whole backlog between every two jobs

_REDIS_OPTIONS = {
    "global_keyprefix": "xuejian:",  # other applications may share the Redis database
    # A request that queues a job waits for these timeouts while Redis is down.
    "socket_connect_timeout": 2,
    "socket_timeout": 5,
    "max_retries": 0,
}
# Without explicit options, kombu does not verify the certificate of a rediss:// server.
_REDIS_TLS_OPTIONS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


@cache
def get_celery_app() -> Any:
    # Celery prefers variables such as CELERY_BROKER_URL to any configuration given in code.
    for name in [name for name in os.environ if name.startswith("CELERY_")]:
        del os.environ[name]
    app = Celery("xuejian", broker=settings.REDIS_URL or "memory://localhost", fixups=[])
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,  # republish_unclaimed_jobs retries instead
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_transport_options=(
            _REDIS_OPTIONS if settings.REDIS_URL else {"polling_interval": 0.05}
        ),
        broker_use_ssl=settings.REDIS_URL.startswith("rediss:") and _REDIS_TLS_OPTIONS,
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    return app


def is_reachable() -> bool:
    try:
        with get_celery_app().connection_for_write() as connection:
            connection.ensure_connection(max_retries=0)
    except OperationalError:
        return False
    return True


def publish_job(job: Job) -> None:
    """Publish `job` to Redis. Without Redis, the worker's own polling finds it."""
    if settings.REDIS_URL:
        try:
            _send_job_id(job)
        except Exception as error:  # the job is stored, and a worker will republish it
            logger.warning("Could not publish %s to Redis: %s", job, error)


def republish_unclaimed_jobs(queue: Queue) -> None:
    """Publish the jobs that the broker never received or lost, or whose worker died."""
    unclaimed = Job.objects.filter_unclaimed().filter(queue=queue).order_by("is_manual", "pk")
    if not unclaimed.exists():  # a transaction would wait for SQLite's write lock
        return
    with transaction.atomic():
        # A job that is storing its results has its row locked, and cannot renew its lease.
        jobs = list(unclaimed.select_for_update(skip_locked=True)[:_REPUBLISH_BATCH_SIZE])
        Job.objects.filter(pk__in=[job.pk for job in jobs]).update(
            resend_at=get_database_time() + REPUBLISH_DELAY
        )
    for job in jobs:
        _send_job_id(job)


def _send_job_id(job: Job) -> None:
    get_celery_app().send_task(RUN_JOB_TASK_NAME, [job.pk], queue=job.queue)
