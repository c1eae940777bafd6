"""Telling staff by mail that alerts await their approval."""

from collections.abc import Sequence

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import Role, TeachingClass, User
from core.campus.queries import get_active_users
from core.outbox.config import get_site_url, has_enabled_channel
from core.outbox.models import Notification, NotificationStatus
from core.outbox.services.queueing import collapse_whitespace
from core.outbox.services.staff import notify_staff
from predictor.emails.alerts import get_active_teachers
from predictor.emails.kinds import APPROVAL
from predictor.services.holds import NotificationsByClass

type Reminder = tuple[User, str, str]
"""Recipient, subject and text."""


def build_reminders(by_class: NotificationsByClass) -> list[Reminder]:
    """Return reminders for those who can release the held notifications of one course."""
    held = [
        (context.teaching_class, notification.needs_manager)
        for context, by_row in by_class
        for notification in by_row.values()
        if notification.status == NotificationStatus.HELD
    ]
    if not held or not has_enabled_channel():
        return []
    outbox_url = get_site_url() + reverse("outbox:messages")
    subject = _("%(class)s: mail to students awaits your approval")
    text = _("Some messages to your students will not go until you have approved them:")
    reminders = [
        (
            teacher,
            collapse_whitespace(subject % {"class": teaching_class}),
            f"{text}\n{outbox_url}?teaching_class={teaching_class.pk}",
        )
        for teaching_class, needs_manager in dict.fromkeys(held)
        if not needs_manager
        for teacher in get_active_teachers(teaching_class)
    ]
    unconfirmed = [teaching_class for teaching_class, needs_manager in held if needs_manager]
    return reminders + (_build_manager_reminders(unconfirmed[0]) if unconfirmed else [])


def send_reminders(reminders: Sequence[Reminder]) -> None:
    """Queue `reminders`, except those whose recipient already had the same subject today."""
    if not reminders:
        return
    today = Notification.objects.filter(
        kind=APPROVAL,
        addressee__in={user for user, _subject, _text in reminders},
        created__date=timezone.localdate(),
    )
    queued = set(today.values_list("addressee", "subject"))
    notify_staff(
        APPROVAL,
        [
            (user, subject, text)
            for user, subject, text in reminders
            if (user.pk, subject) not in queued
        ],
    )


def _build_manager_reminders(teaching_class: TeachingClass) -> list[Reminder]:
    """Address the course's college staff, or else the office, without quoting a teacher's text."""
    college_id = teaching_class.course.college_id
    college_staff = get_active_users(Role.COLLEGE).filter(college=college_id) if college_id else []
    subject = _("Classes await your confirmation")
    text = _(
        "Teachers have added classes or addresses of their own. Their alerts are not mailed until "
        "you confirm them. Your home page lists them:"
    )
    return [
        (user, subject, f"{text}\n{get_site_url()}{reverse('home')}")
        for user in college_staff or get_active_users(Role.OFFICE)
    ]
