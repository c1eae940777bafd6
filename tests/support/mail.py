"""Fixtures and helpers for tests that send mail: an SMTP server, a clock and the mail worker."""

import threading
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.db import connection

from core.jobs import registry
from core.outbox.tasks import dispatch_due_emails
from tests.support.helpers import run_queued_jobs
from tests.support.smtp_server import LocalSmtpServer

MORNING = datetime(2026, 10, 12, 10, tzinfo=ZoneInfo("Asia/Shanghai"))


@pytest.fixture
def smtp(db, settings):
    with LocalSmtpServer() as server:
        settings.EMAIL_URL, settings.DEFAULT_FROM_EMAIL = server.url, "office@example.edu"
        yield server


@pytest.fixture
def clock():
    with time_machine.travel(MORNING.timestamp()) as traveller:
        yield traveller


def send_due_mail():
    """Run one iteration of the mail worker, and then every queued job."""
    dispatch_due_emails()
    run_queued_jobs()


def run_jobs_concurrently(*jobs):
    """Run each job in its own thread, with its own database connection."""

    def run_job(job):
        registry.run_job(job.pk)
        connection.close()

    threads = [threading.Thread(target=run_job, args=[job]) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
