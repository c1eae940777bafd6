"""A periodic task detects due deliveries and queues the job that sends them."""

import time
from datetime import datetime

from django.db.models import Q
from django.utils import timezone

from core.exceptions import InputError, Problem
from core.i18n import TranslatableText
from core.jobs.attempts import JobAttempt
from core.jobs.models import JobStatus, Queue
from core.jobs.registry import run_jobs_in_foreground, task
from core.jobs.worker import periodic_task
from core.outbox.channels import get_enabled_channels
from core.outbox.models import (
    ChannelSettings,
    Delivery,
    DeliveryStatus,
    Notification,
    NotificationStatus,
)
from core.outbox.services import attempts, delivery, failover


@task("outbox.send_emails", Queue.MAIL, minutes=30)
def send_emails(attempt: JobAttempt, ignore_sending_hours: bool) -> None:
    delivery.send_due_deliveries(attempt, ignore_sending_hours=ignore_sending_hours)


@periodic_task(Queue.MAIL, seconds=1)
def dispatch_due_emails() -> None:
    delivery.resolve_stale_deliveries()
    failover.fail_over_unavailable_channels()
    if not any(map(delivery.has_due_work, get_enabled_channels().values())):
        return
    jobs = send_emails.get_jobs()
    recently_failed = jobs.filter(
        status=JobStatus.FAILED, finished__gt=timezone.now() - attempts.INITIAL_BACKOFF
    )
    if not (jobs.filter_pending() | recently_failed).exists():
        send_emails.enqueue(ignore_sending_hours=False)


def send_emails_now() -> None:
    """Send all waiting mail in this process, ignoring delays, pauses and the sending hours.

    Wait for the per-minute limit, and stop at the daily limit.
    """
    delivery.resolve_stale_deliveries()
    for channel_settings in get_enabled_channels().values():
        channel_settings.resume_sending()
    start = timezone.now()
    Notification.objects.filter(status=NotificationStatus.WAITING, due__gt=start).update(due=start)
    Delivery.objects.filter(status=DeliveryStatus.WAITING, next_attempt_at__gt=start).update(
        next_attempt_at=start
    )
    while True:
        failover.fail_over_unavailable_channels()
        channels = [
            channel_settings
            for channel_settings in get_enabled_channels().values()
            if _has_unattempted_work(channel_settings, start)
        ]
        if not channels:
            return
        if all(channel_settings.has_reached_rate_limit for channel_settings in channels):
            time.sleep(1)
            continue
        with run_jobs_in_foreground():
            job = send_emails.enqueue(ignore_sending_hours=True)
        if job.error:
            raise InputError([Problem(TranslatableText.from_json(job.error))])


def _has_unattempted_work(channel_settings: ChannelSettings, start: datetime) -> bool:
    """Return whether a result is due, or a delivery that was not attempted since `start`."""
    due = delivery.get_due_deliveries(channel_settings, ignore_sending_hours=True)
    # A delivery that a failed channel has passed on is due later than `start`.
    unattempted = due.filter(Q(next_attempt_at__lte=start) | Q(attempt_count=0))
    can_send = unattempted.exists() and not channel_settings.has_reached_daily_limit
    return can_send or delivery.get_due_receipts(channel_settings).exists()
