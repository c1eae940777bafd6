"""The steps of an attempt at a delivery that are the same in every channel."""

from collections.abc import Callable
from datetime import timedelta

from django.utils import timezone

from core.encryption import DecryptionError
from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobAttempt
from core.outbox.models import (
    RELEASED_STATUSES,
    Delivery,
    DeliveryQuerySet,
    DeliveryStatus,
    Notification,
    NotificationStatus,
)
from core.outbox.services.queueing import is_student_inactive
from core.outbox.services.transitions import update_delivery

INITIAL_BACKOFF = timedelta(seconds=15)
MAX_BACKOFF = timedelta(minutes=30)
BATCH_SIZE = 100  # the settings and the queue are read again after this many deliveries

_INACTIVE_STUDENT_MESSAGE = TranslatableText(N_("The student is no longer taking classes."))
_DEACTIVATED_MESSAGE = TranslatableText(N_("The recipient's account is deactivated."))
_ADDRESS_CHANGED_MESSAGE = TranslatableText(
    N_("The address on record has changed. Send this again to use the new one.")
)
_UNDECRYPTABLE_TEXT_MESSAGE = TranslatableText(
    N_("Its private link cannot be decrypted with this installation's key. Send a new link.")
)


def get_backoff(failure_count: int) -> timedelta:
    return min(INITIAL_BACKOFF * (1 << min(failure_count - 1, 16)), MAX_BACKOFF)


def select_batch(due: DeliveryQuerySet) -> list[Delivery]:
    # Retries go last, so that one message which pauses its channel cannot block the rest.
    due = due.select_related("notification__student", "notification__addressee")
    return list(
        due.prefetch_related("notification__deliveries").order_by(
            "attempt_count", "-notification__ignores_sending_hours", "notification__due", "pk"
        )[:BATCH_SIZE]
    )


def prepare_content[Content](
    delivery: Delivery, current_address: str, serialize: Callable[[Notification], Content]
) -> Content | None:
    """Return the serialized message, or end the delivery and return None if it is stale."""
    notification = delivery.notification
    if reason := _get_withdrawal_reason(notification):
        Notification.objects.filter(pk=notification.pk).close_unsent(
            NotificationStatus.WITHDRAWN, reason
        )
        error = reason  # applies if another channel has already sent it
    elif delivery.address != current_address:
        error = _ADDRESS_CHANGED_MESSAGE
    else:
        try:
            return serialize(notification)
        except DecryptionError:
            error = _UNDECRYPTABLE_TEXT_MESSAGE
    fail_waiting_delivery(delivery, error)
    return None


def _get_withdrawal_reason(notification: Notification) -> TranslatableText | None:
    if notification.addressee and not notification.addressee.is_active:
        return _DEACTIVATED_MESSAGE
    student = notification.student
    if student and notification.teaching_class_id and is_student_inactive(student):
        return _INACTIVE_STUDENT_MESSAGE
    return None


def fail_waiting_delivery(delivery: Delivery, error: TranslatableText) -> None:
    """Fail `delivery`, unless a worker has claimed it or a user has held its notification."""
    update_delivery(
        delivery,
        {"status": DeliveryStatus.FAILED, "error": error.to_json()},
        expected_status=DeliveryStatus.WAITING,
        notification_filter={"status__in": RELEASED_STATUSES},
    )


def claim_delivery(delivery: Delivery, attempt: JobAttempt) -> bool:
    """Mark `delivery` as being sent. Return False if another worker or a user changed it."""
    now, job = timezone.now(), attempt.job
    changes = {
        "status": DeliveryStatus.SENDING,
        "attempt_count": delivery.attempt_count + 1,
        "attempted_at": now,
        "job_id": job.pk,
        "job_attempt": job.attempt,
        "receipt": "",
    }
    return update_delivery(
        delivery,
        changes,
        expected_status=DeliveryStatus.WAITING,
        notification_filter={"status__in": RELEASED_STATUSES, "expires__gt": now},
    )
