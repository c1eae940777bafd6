"""Passing unsent deliveries to their next channel when their own is out of service."""

from django.db import transaction

from core.i18n import N_, TranslatableText
from core.lookups import match_subquery
from core.outbox.channels import get_enabled_channels
from core.outbox.models import (
    RELEASED_STATUSES,
    Channel,
    Delivery,
    DeliveryQuerySet,
    DeliveryStatus,
    Notification,
)
from core.outbox.routing import ChannelRouter
from core.outbox.services import attempts

MIN_FAILURE_COUNT = 4
"""This many consecutive pauses, which take about two minutes, put a channel out of service."""

_SWITCHED_OFF_MESSAGE = TranslatableText(N_("This channel has been switched off."))
_NO_MAIL_SERVER_MESSAGE = TranslatableText(N_("No mail server is set."))


def fail_over_unavailable_channels() -> None:
    """Fail a batch of the waiting deliveries of each channel that is switched off or keeps failing.

    A waiting delivery has certainly not been sent. If its channel keeps failing and it has no next
    one, it keeps waiting.
    """
    enabled = get_enabled_channels()
    waiting = Delivery.objects.filter(
        status=DeliveryStatus.WAITING, notification__status__in=RELEASED_STATUSES
    )
    # With `Exists`, SQLite reads every standby delivery for each waiting one: 70 s for 36,000.
    standby = Delivery.objects.filter(status=DeliveryStatus.STANDBY).values("notification")
    for channel in Channel:
        deliveries, state = waiting.filter(channel=channel), enabled.get(channel)
        if state is None and channel != Channel.EMAIL:
            _fail_batch(deliveries, _SWITCHED_OFF_MESSAGE)
        elif state is None:
            if enabled:
                _pass_to_messengers(deliveries)
        elif state.is_paused and state.failure_count >= MIN_FAILURE_COUNT and state.last_error:
            error = TranslatableText.from_json(state.last_error)
            _fail_batch(deliveries.filter(match_subquery("notification", standby)), error)


def _fail_batch(deliveries: DeliveryQuerySet, error: TranslatableText) -> None:
    for delivery in deliveries[: attempts.BATCH_SIZE]:
        attempts.fail_waiting_delivery(delivery, error)


def _pass_to_messengers(emails: DeliveryQuerySet) -> None:
    """Fail a batch of `emails`, adding the messengers that were set up after they were written."""
    # A letter to a parent has no other channel, so it waits for a mail server.
    emails = emails.exclude(notification__author__isnull=False, notification__addressee=None)
    batch = list(emails.select_related("notification")[: attempts.BATCH_SIZE])
    router = ChannelRouter([email.notification for email in batch])
    for email in batch:
        with transaction.atomic():
            released = Notification.objects.filter(
                pk=email.notification_id, status__in=RELEASED_STATUSES
            )
            if not released.select_for_update(no_key=True).values_list("pk"):
                continue
            stored = set(email.notification.deliveries.values_list("channel", flat=True))
            for delivery in router.build_deliveries(email.notification):
                if delivery.channel not in stored:
                    delivery.position += len(stored)
                    if not delivery.error:
                        delivery.status = DeliveryStatus.STANDBY
                    delivery.save()
            attempts.fail_waiting_delivery(email, _NO_MAIL_SERVER_MESSAGE)
