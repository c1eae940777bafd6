"""Sending due deliveries through any transport, and reading the results that arrive later.

Each delivery is claimed in a committed transaction before it is sent.
"""

from datetime import timedelta
from functools import partial
from typing import Any

from django.db.models import F, Q
from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobAttempt
from core.jobs.clock import get_database_time
from core.jobs.models import JobStatus
from core.outbox.channels import create_channel_transport, get_enabled_channels
from core.outbox.config import get_site_url
from core.outbox.messengers.transport import NO_RESULT
from core.outbox.models import (
    RELEASED_STATUSES,
    UNSENT_STATUSES,
    ChannelSettings,
    Delivery,
    DeliveryQuerySet,
    DeliveryStatus,
    MailSettings,
    Notification,
    NotificationStatus,
)
from core.outbox.routing import create_address_lookup
from core.outbox.services import attempts
from core.outbox.services.staff import use_mail_language
from core.outbox.services.transitions import update_delivery
from core.outbox.signals import batch_starting
from core.outbox.transport import TransportError, TransportFailure

MAX_SENDING_TIME = timedelta(minutes=1)
"""How long one job claims the deliveries of one channel, before it serves the next channel."""
FIRST_RESULT_DELAY = timedelta(seconds=5)
RESULT_LIFETIME = timedelta(hours=24)  # 钉钉 reports no older result

_STATUSES_BY_FAILURE = {
    TransportFailure.RECIPIENT: DeliveryStatus.FAILED,
    TransportFailure.UNKNOWN: DeliveryStatus.UNKNOWN,
}
_EXPIRED_MESSAGE = TranslatableText(N_("It was not sent in time."))
_WORKER_LOST_MESSAGE = TranslatableText(
    N_("The worker stopped while sending this, so it may or may not have gone.")
)


def get_due_deliveries(
    channel_settings: ChannelSettings, *, ignore_sending_hours: bool = False
) -> DeliveryQuerySet:
    """Return the deliveries of an enabled channel that may be attempted now, rate limits apart."""
    deliveries = Delivery.objects.filter(channel=channel_settings.channel).filter_sendable()
    if channel_settings.is_paused:
        return deliveries.none()
    if ignore_sending_hours:
        return deliveries
    return deliveries.filter_sending_hours(MailSettings.load())


def get_due_receipts(channel_settings: ChannelSettings) -> DeliveryQuerySet:
    """Return the deliveries of an enabled channel whose result should be requested now."""
    if channel_settings.is_paused:
        return Delivery.objects.none()
    receipts = Delivery.objects.filter_awaiting_result().filter(channel=channel_settings.channel)
    return receipts.filter(next_attempt_at__lte=timezone.now()).order_by("next_attempt_at")


def has_due_work(channel_settings: ChannelSettings, *, ignore_sending_hours: bool = False) -> bool:
    due = get_due_deliveries(channel_settings, ignore_sending_hours=ignore_sending_hours)
    can_send = due.exists() and not channel_settings.has_reached_rate_limit
    return can_send or get_due_receipts(channel_settings).exists()


def send_due_deliveries(attempt: JobAttempt, *, ignore_sending_hours: bool) -> None:
    """Serve each channel in turn. A failure of one pauses only that channel."""
    with use_mail_language():
        for channel_settings in get_enabled_channels().values():
            if has_due_work(channel_settings, ignore_sending_hours=ignore_sending_hours):
                ChannelSender(attempt, channel_settings, ignore_sending_hours).send_all()


def resolve_stale_deliveries() -> None:
    """Expire overdue notifications, and mark deliveries that will have no outcome as unknown."""
    overdue = Notification.objects.filter(status__in=UNSENT_STATUSES, expires__lte=timezone.now())
    if overdue.exists():  # an UPDATE would wait for SQLite's write lock even with no rows
        overdue.close_unsent(NotificationStatus.EXPIRED, _EXPIRED_MESSAGE)
    has_live_worker = Q(
        job__status=JobStatus.RUNNING,
        job__attempt=F("job_attempt"),
        job__lease_until__gt=get_database_time(),
    )
    sending = Delivery.objects.filter(status=DeliveryStatus.SENDING)
    orphaned = sending.filter(receipt="").exclude(has_live_worker)
    unreported = sending.filter_awaiting_result().filter(
        attempted_at__lt=timezone.now() - RESULT_LIFETIME
    )
    for deliveries, error in ((orphaned, _WORKER_LOST_MESSAGE), (unreported, NO_RESULT)):
        for delivery in deliveries:
            changes = {"status": DeliveryStatus.UNKNOWN, "error": error.to_json()}
            update_delivery(delivery, changes, expected_status=DeliveryStatus.SENDING)


class ChannelSender:
    """One job's use of one channel."""

    def __init__(
        self, attempt: JobAttempt, channel_settings: ChannelSettings, ignore_sending_hours: bool
    ) -> None:
        self._attempt, self._settings = attempt, channel_settings
        self._ignore_sending_hours = ignore_sending_hours
        self._transport = create_channel_transport(channel_settings)
        self._site_url = get_site_url()
        self._deadline = timezone.now() + MAX_SENDING_TIME

    def send_all(self) -> None:
        """Send until nothing is due, a limit is reached, or a failure pauses the channel."""
        while True:
            try:
                with self._transport.connect():  # before any claim, which a crash leaves unknown
                    while self._send_batch():
                        pass
            except TransportError as error:
                if error.failure == TransportFailure.RECONNECT:
                    continue
                self._settings.refresh_from_db(fields=["failure_count"])
                delay = attempts.get_backoff(self._settings.failure_count + 1)
                self._settings.pause_sending(error.reason, delay)
            return

    def _read_results(self) -> None:
        for delivery in get_due_receipts(self._settings)[: attempts.BATCH_SIZE]:
            self._attempt.report_progress(0)
            if timezone.now() > self._deadline:
                return
            assert delivery.attempted_at, f"delivery {delivery.pk} has a receipt but no attempt"
            # Doubling the age keeps the metered calls few. It is stored first, so that a receipt
            # whose query fails cannot block the others.
            delay = min(timezone.now() - delivery.attempted_at, attempts.MAX_BACKOFF)
            Delivery.objects.filter_awaiting_result().filter(pk=delivery.pk).update(
                next_attempt_at=timezone.now() + max(delay, FIRST_RESULT_DELAY)
            )
            try:
                if not self._transport.is_delivered(delivery.receipt):
                    continue
                changes: dict[str, object] = {"status": DeliveryStatus.SENT, "error": None}
            except TransportError as error:
                if error.failure != TransportFailure.RECIPIENT:
                    raise
                changes = {"status": DeliveryStatus.FAILED, "error": error.reason.to_json()}
            update_delivery(delivery, changes, expected_status=DeliveryStatus.SENDING)
            self._clear_failures()

    def _send_batch(self) -> bool:
        """Read due results and attempt the next deliveries. Return False to leave the channel."""
        batch_starting.send(Notification)
        current = get_enabled_channels().get(self._settings.channel)
        if not current or create_channel_transport(current).config != self._transport.config:
            return False
        self._settings = current
        self._read_results()
        batch = attempts.select_batch(
            get_due_deliveries(current, ignore_sending_hours=self._ignore_sending_hours)
        )
        get_address = create_address_lookup(current, [delivery.notification for delivery in batch])
        for delivery in batch:
            self._attempt.report_progress(0)
            serialize = partial(
                self._transport.serialize, address=delivery.address, site_url=self._site_url
            )
            address = get_address(delivery.notification)
            if (content := attempts.prepare_content(delivery, address, serialize)) is None:
                continue
            with current.lock_for_claim() as can_claim:
                if not can_claim or timezone.now() > self._deadline:
                    return False
                is_claimed = self._claim_within_limits(delivery)
            if is_claimed:
                self._send_delivery(delivery, content)
        return bool(batch)

    def _claim_within_limits(self, delivery: Delivery) -> bool:
        """Claim `delivery`, or postpone it if the service would drop it without saying so."""
        for window, limit in self._transport.recipient_limits.items():
            now = timezone.now()
            same_recipient = Delivery.objects.filter(
                channel=delivery.channel, address=delivery.address
            )
            # Half of the limit, because an attempt may make two requests.
            if same_recipient.filter(attempted_at__gt=now - window).count() >= limit // 2:
                waiting = same_recipient.filter(pk=delivery.pk, status=DeliveryStatus.WAITING)
                waiting.update(next_attempt_at=now + timedelta(minutes=1))
                return False
        return attempts.claim_delivery(delivery, self._attempt)

    def _send_delivery(self, delivery: Delivery, content: Any) -> None:
        """Send and record the outcome. Raise `TransportError` if the connection must be closed."""
        try:
            is_retry = delivery.attempt_count > 1
            receipt = self._transport.send(delivery.address, content, is_retry=is_retry)
        except TransportError as error:
            _record_failure(delivery, error)
            if error.failure not in {TransportFailure.RECIPIENT, TransportFailure.TEMPORARY}:
                raise
            return
        changes: dict[str, object] = {"status": DeliveryStatus.SENT, "error": None}
        if receipt:
            changes |= {
                "status": DeliveryStatus.SENDING,
                "receipt": receipt,
                "next_attempt_at": timezone.now() + FIRST_RESULT_DELAY,
            }
        # No expected status: a slow worker corrects a delivery that was marked as unknown.
        update_delivery(delivery, changes)
        self._clear_failures()

    def _clear_failures(self) -> None:
        if self._settings.failure_count:
            self._settings.resume_sending()


def _record_failure(delivery: Delivery, error: TransportError) -> None:
    status = _STATUSES_BY_FAILURE.get(error.failure, DeliveryStatus.WAITING)
    changes: dict[str, object] = {"status": status, "error": error.reason.to_json()}
    if error.failure in {TransportFailure.TEMPORARY, TransportFailure.CHANNEL}:
        changes["next_attempt_at"] = timezone.now() + attempts.get_backoff(delivery.attempt_count)
    update_delivery(delivery, changes, notification_filter={"status__in": RELEASED_STATUSES})
