"""The one way to change a delivery, which keeps its notification's status consistent."""

from collections.abc import Collection
from copy import copy
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.campus.bulk import update_rows
from core.outbox.models import DISPATCHED_STATUSES, Delivery, DeliveryStatus, Notification

_PENDING_STATUSES = {DeliveryStatus.WAITING, DeliveryStatus.SENDING}
_ENDED_STATUSES = {DeliveryStatus.FAILED, DeliveryStatus.CANCELLED}


@transaction.atomic
def update_delivery(
    delivery: Delivery,
    changes: dict[str, Any],
    *,
    expected_status: str | None = None,
    notification_filter: dict[str, Any] | None = None,
) -> bool:
    """Apply `changes` by compare-and-swap on `attempt_count`, and summarize the notification.

    Return False, and change nothing, if the delivery was attempted since it was read, does not
    have `expected_status`, or belongs to a notification that fails `notification_filter`.
    """
    changed = copy(delivery)
    _set_fields(changed, changes)
    # Only the count is used, so the deliveries may be prefetched: one is added only together
    # with a change to the others, which fails the compare-and-swap.
    has_other_channels = len(delivery.notification.deliveries.all()) > 1
    notification = {"id": delivery.notification_id, **(notification_filter or {})}
    unchanged: dict[str, Any] = {"id": delivery.pk, "attempt_count": delivery.attempt_count}
    if expected_status:
        unchanged["status"] = expected_status
    # With other channels, the first UPDATE only locks the notification. They are read after it.
    summary = (
        {"id": delivery.notification_id} if has_other_channels else _summarize_deliveries([changed])
    )
    if not (
        update_rows(Notification, notification, summary)
        and update_rows(Delivery, unchanged, changes)
    ):
        transaction.set_rollback(True)
        return False
    if has_other_channels:
        deliveries = list(
            Delivery.objects.filter(notification=delivery.notification_id).order_by("position")
        )
        if changed.status == DeliveryStatus.FAILED:
            _start_next_delivery(deliveries)
        update_rows(
            Notification, {"id": delivery.notification_id}, _summarize_deliveries(deliveries)
        )
    _set_fields(delivery, changes)
    return True


def _start_next_delivery(deliveries: list[Delivery]) -> None:
    """Make the first delivery on standby wait, if all that were tried have certainly failed."""
    untried = [delivery for delivery in deliveries if delivery.status not in _ENDED_STATUSES]
    if untried and all(delivery.status == DeliveryStatus.STANDBY for delivery in untried):
        untried[0].status, untried[0].next_attempt_at = DeliveryStatus.WAITING, timezone.now()
        untried[0].save(update_fields=["status", "next_attempt_at"])


def _set_fields(delivery: Delivery, values: dict[str, Any]) -> None:
    for name, value in values.items():
        setattr(delivery, name, value)


def _summarize_deliveries(deliveries: Collection[Delivery]) -> dict[str, Any]:
    """Return the values of the notification's fields that derive from its deliveries."""
    # Of several failures, one that was attempted explains more than a missing address.
    leading = min(
        deliveries,
        key=lambda delivery: (
            DeliveryStatus.values.index(delivery.status),
            not delivery.attempt_count,
        ),
    )
    summary = {
        "status": leading.status,
        "reason": leading.error,
        "sent_at": leading.attempted_at if leading.status in DISPATCHED_STATUSES else None,
    }
    if _PENDING_STATUSES.isdisjoint(delivery.status for delivery in deliveries):
        summary["encrypted_text"] = b""
    return summary
