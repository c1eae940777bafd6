"""Users' decisions: approving, cancelling, resending and suppressing notifications.

A function that takes a queryset skips the rows outside the user's scope. One that takes a single
object raises PermissionDenied.
"""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F
from django.utils import timezone

from core.campus.models import AuditEvent, Student, TeachingClass, User
from core.i18n import N_, TranslatableText
from core.outbox import permissions
from core.outbox.models import (
    Channel,
    DeliveryStatus,
    Exclusion,
    Notification,
    NotificationQuerySet,
    NotificationStatus,
    OptOut,
)
from core.outbox.recipient_checks import find_recipient_mismatch, get_students_by_address
from core.outbox.routing import ChannelRouter
from core.outbox.services.queueing import hold_notification, withdraw_notifications
from core.outbox.signals import notifications_approved

_NEEDS_MANAGER_MESSAGE = TranslatableText(N_("The office or the college must approve this."))
_UNCONFIRMED_ADDRESS_MESSAGE = TranslatableText(
    N_("The new address is from the gradebook, not from the roster.")
)


@transaction.atomic
def approve_notifications(notifications: NotificationQuerySet, user: User) -> int:
    """Release the held notifications that `user` may approve, and return their count."""
    now = timezone.now()
    held = notifications.approvable_by(user).filter_for_update(NotificationStatus.HELD)
    unexpired = held.filter(expires__gt=now).select_for_update(no_key=True)
    if notification_ids := list(unexpired.values_list("pk", flat=True)):
        Notification.objects.filter(pk__in=notification_ids).update(
            status=NotificationStatus.WAITING,
            due=now,
            reason=None,
            hold_reason=None,
            needs_manager=False,
        )
        AuditEvent.record(user, N_("Approved messages: %(count)s."), count=len(notification_ids))
        notifications_approved.send(Notification, user=user, notification_ids=notification_ids)
    return len(notification_ids)


@transaction.atomic
def release_manager_hold(notifications: NotificationQuerySet) -> None:
    """Clear `needs_manager` and keep any other hold. The caller has checked the permission."""
    restricted = notifications.filter(needs_manager=True)
    held = restricted.filter_for_update(NotificationStatus.HELD)
    held.filter(hold_reason__isnull=False).update(reason=F("hold_reason"))
    held.filter(hold_reason__isnull=True).update(
        status=NotificationStatus.WAITING, reason=None, needs_manager=False
    )
    restricted.update(needs_manager=False)


@transaction.atomic
def cancel_notifications(notifications: NotificationQuerySet, user: User) -> int:
    """Cancel the unsent notifications that `user` manages, and return their count."""
    reason = TranslatableText(N_("Cancelled by %(name)s."), {"name": str(user)})
    if count := notifications.managed_by(user).close_unsent(NotificationStatus.CANCELLED, reason):
        AuditEvent.record(user, N_("Cancelled messages: %(count)s."), count=count)
    return count


@transaction.atomic
def resend_notification(
    notification: Notification, user: User, expected_attempt_count: int | None = None
) -> bool:
    """Queue a failed or unknown notification for its current address. Return False if refused.

    `expected_attempt_count` is the count that the user saw, so a repeated request sends nothing.
    """
    if not Notification.objects.managed_by(user).filter(pk=notification.pk).exists():
        raise PermissionDenied
    if is_queued := _requeue_notification(notification.pk, expected_attempt_count):
        AuditEvent.record(user, N_("Queued message %(number)s again."), number=notification.pk)
    return is_queued


@transaction.atomic
def resend_failed_notifications(notifications: NotificationQuerySet, user: User) -> int:
    """Queue the failed notifications that `user` manages again, and return their count.

    Unknown ones may have arrived, so they can only be resent individually.
    """
    failed = notifications.managed_by(user).filter_for_update(NotificationStatus.FAILED)
    unexpired = failed.filter(expires__gt=timezone.now()).select_for_update(no_key=True)
    if count := sum(map(_requeue_notification, unexpired.values_list("pk", flat=True))):
        AuditEvent.record(user, N_("Failed messages queued again: %(count)s."), count=count)
    return count


@transaction.atomic
def exclude_student(student: Student, teaching_class: TeachingClass, user: User) -> None:
    if not permissions.can_exclude_student(user, student, teaching_class):
        raise PermissionDenied
    lookup = {"student": student, "teaching_class": teaching_class}
    _exclusion, is_new = Exclusion.objects.get_or_create(**lookup, defaults={"by": user})
    if is_new:
        action = N_("Excluded a student from the mail of %(class)s.")
        AuditEvent.record(user, action, **{"class": str(teaching_class)})
    reason = TranslatableText(N_("The student is excluded from this class's mail."))
    withdraw_notifications(Notification.objects.filter(**lookup), reason)


@transaction.atomic
def remove_exclusion(exclusion: Exclusion, user: User) -> None:
    if not permissions.can_exclude_student(user, exclusion.student, exclusion.teaching_class):
        raise PermissionDenied
    exclusion.delete()
    action = N_("Ended an exclusion from the mail of %(class)s.")
    AuditEvent.record(user, action, **{"class": str(exclusion.teaching_class)})


@transaction.atomic
def record_opt_out(student: Student, topic: str, user: User | None) -> None:
    """Suppress `topic` in every class. `user` is None if the student used the opt-out link."""
    if user and not permissions.can_record_opt_out(user, student):
        raise PermissionDenied
    # The student's own request replaces one recorded by staff, which staff could remove.
    _opt_out, is_new = OptOut.objects.update_or_create(
        student=student,
        topic=topic,
        create_defaults={"by": user},
        defaults={} if user else {"by": None},
    )
    if is_new and user:
        AuditEvent.record(user, N_("Recorded a student's opt-out from mail."))
    reason = TranslatableText(N_("The student has opted out of this kind of mail."))
    withdraw_notifications(Notification.objects.filter(student=student, topic=topic), reason)


@transaction.atomic
def remove_opt_out(opt_out: OptOut, user: User | None) -> None:
    """Delete `opt_out`. `user` is None if the student used the opt-out link."""
    if user:
        if not permissions.can_remove_opt_out(user, opt_out):
            raise PermissionDenied
        AuditEvent.record(user, N_("Removed a student's opt-out from mail."))
    opt_out.delete()


def _requeue_notification(notification_id: int, expected_attempt_count: int | None = None) -> bool:
    """Start again at the first channel, under every hold that has not been approved."""
    unsuppressed = Notification.objects.filter(pk=notification_id).exclude_suppressed()
    notification = unsuppressed.select_for_update(no_key=True).first()
    if notification is None or not notification.can_be_resent:
        return False
    stored = {delivery.channel: delivery for delivery in notification.deliveries.all()}
    attempt_count = sum(delivery.attempt_count for delivery in stored.values())
    router = ChannelRouter([notification])
    if not router.can_reach(notification) or expected_attempt_count not in {None, attempt_count}:
        return False
    planned = {delivery.channel: delivery for delivery in router.build_deliveries(notification)}
    notification.status = NotificationStatus.WAITING
    if notification.teaching_class_id and (email := planned.get(Channel.EMAIL)):
        previous_address = stored[Channel.EMAIL].address if Channel.EMAIL in stored else ""
        if not email.error and email.address != previous_address:
            _check_new_address(notification, email.address)
    if notification.hold_reason:
        hold_notification(notification, TranslatableText.from_json(notification.hold_reason))
    if notification.needs_manager:
        hold_notification(notification, _NEEDS_MANAGER_MESSAGE, needs_manager=True)
    notification.deliveries.exclude(channel__in=planned).update(status=DeliveryStatus.CANCELLED)
    for channel, delivery in planned.items():
        names = ("position", "address", "status", "error", "next_attempt_at", "receipt")
        values = {name: getattr(delivery, name) for name in names}
        notification.deliveries.update_or_create(channel=channel, defaults=values)
    notification.due, notification.sent_at = timezone.now(), None
    if notification.status == NotificationStatus.WAITING:
        notification.reason = None
    hold_fields = ["status", "reason", "hold_reason", "needs_review", "needs_manager"]
    notification.save(update_fields=["due", "sent_at", *hold_fields])
    return True


def _check_new_address(notification: Notification, address: str) -> None:
    """Hold `notification` if `address` may belong to someone other than its student."""
    owner_ids = get_students_by_address([address.lower()])[address.lower()]
    if mismatch := find_recipient_mismatch(notification, owner_ids):
        hold_notification(notification, mismatch, needs_review=True)
    if notification.student_id not in owner_ids:
        hold_notification(notification, _UNCONFIRMED_ADDRESS_MESSAGE, needs_manager=True)
