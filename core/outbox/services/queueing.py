"""Adding notifications to the outbox, holding them, and withdrawing them."""

from collections.abc import Collection, Iterable
from functools import cache
from itertools import compress

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from core.campus.models import Student, User
from core.encryption import encrypt_bytes
from core.i18n import N_, TranslatableText
from core.outbox.config import get_smtp_config, has_enabled_channel
from core.outbox.enrollment_status import is_inactive_status
from core.outbox.models import (
    UNSENT_STATUSES,
    Delivery,
    DeliveryStatus,
    MailSettings,
    Notification,
    NotificationQuerySet,
    NotificationStatus,
)
from core.outbox.routing import ChannelRouter

_INSERT_BATCH_SIZE = 500
_NO_SERVER_MESSAGE = TranslatableText(N_("It was written while no mail server was set."))


def queue_notifications(notifications: Iterable[Notification]) -> list[Notification]:
    """Store notifications to students or parents, and return them.

    They are held if no server is set, so that setting one does not release a backlog unchecked.
    """
    notifications = list(notifications)
    is_missing = cache(is_server_missing)
    for notification in notifications:
        if is_missing(mail_only=notification.is_for_parent):
            hold_notification(notification, _NO_SERVER_MESSAGE)
    return store_notifications(notifications)


def hold_notification(
    notification: Notification,
    reason: TranslatableText,
    *,
    needs_review: bool = False,
    needs_manager: bool = False,
) -> None:
    """Make an unsaved notification wait for approval. The first `reason` given is displayed."""
    if notification.status == NotificationStatus.WAITING:
        notification.status, notification.reason = NotificationStatus.HELD, reason.to_json()
    notification.needs_review |= needs_review
    notification.needs_manager |= needs_manager
    if needs_review or not needs_manager:
        notification.hold_reason = notification.hold_reason or reason.to_json()


@transaction.atomic(savepoint=False)
def store_notifications(notifications: Iterable[Notification]) -> list[Notification]:
    """Save each notification with its deliveries. One with no valid address fails at once."""
    notifications = list(notifications)
    router, deliveries = ChannelRouter(notifications), []
    for notification in notifications:
        notification.subject = collapse_whitespace(notification.subject)
        own_deliveries = router.build_deliveries(notification)
        if has_failed := all(delivery.error for delivery in own_deliveries):
            notification.status = NotificationStatus.FAILED
            notification.reason = own_deliveries[0].error
        if notification.is_secret:
            notification.encrypted_text = (
                b"" if has_failed else encrypt_bytes(notification.text.encode())
            )
            notification.text = ""
        deliveries += own_deliveries
    Notification.objects.bulk_create(notifications, batch_size=_INSERT_BATCH_SIZE)
    Delivery.objects.bulk_create(deliveries, batch_size=_INSERT_BATCH_SIZE)
    return notifications


@transaction.atomic(savepoint=False)
def withdraw_notifications(notifications: NotificationQuerySet, reason: TranslatableText) -> None:
    # Expiring them prevents a retry of one that is being sent, and a resend of an unknown one.
    notifications.filter_for_update(
        *UNSENT_STATUSES, NotificationStatus.SENDING, NotificationStatus.UNKNOWN
    ).update(expires=timezone.now())
    notifications.close_unsent(NotificationStatus.WITHDRAWN, reason)


@transaction.atomic
def suspend_restored_notifications(reason: TranslatableText) -> int:
    """Leave each notification that was unsent at backup time to a person. Return their count.

    The installation that made the backup may have sent any of them since.
    """
    undecided = Notification.objects.filter(
        status__in=[NotificationStatus.HELD, NotificationStatus.FAILED]
    )
    outgoing = Notification.objects.filter(
        status__in=[NotificationStatus.WAITING, NotificationStatus.SENDING]
    )
    stored_reason = reason.to_json()
    Delivery.objects.filter(
        notification__in=outgoing, status__in=[DeliveryStatus.WAITING, DeliveryStatus.SENDING]
    ).update(status=DeliveryStatus.UNKNOWN, error=stored_reason)
    return undecided.update(
        needs_review=True, reason=stored_reason, hold_reason=stored_reason
    ) + outgoing.update(status=NotificationStatus.UNKNOWN, reason=stored_reason, encrypted_text=b"")


def is_server_missing(*, mail_only: bool = False) -> bool:
    """Return True if there is no mail server nor, unless `mail_only`, a messenger.

    The demo behaves as if there were.
    """
    is_set_up = get_smtp_config(MailSettings.load()) if mail_only else has_enabled_channel()
    return not (settings.DEMO or is_set_up)


def can_notify_user(user: User) -> bool:
    return count_reachable_users([user]) == 1


def count_reachable_users(users: Iterable[User], kind: str = "results") -> int:
    """Count those of `users` whom a notification of `kind` can reach, through any channel."""
    if not has_enabled_channel():
        return 0
    active_users = [user for user in users if user.is_active]
    return len(active_users) - len(ChannelRouter([]).filter_unreachable_users(active_users, kind))


def filter_addressable_students(students: Collection[Student], kind: str) -> list[Student]:
    """Return those of `students` who have an address in a channel of `kind`."""
    notifications = [Notification(kind=kind, student=student) for student in students]
    router = ChannelRouter(notifications)
    return list(compress(students, map(router.has_address, notifications)))


def is_student_inactive(student: Student) -> bool:
    return is_inactive_status(student.status)


def collapse_whitespace(text: str) -> str:
    return " ".join(text.split())
