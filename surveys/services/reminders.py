"""Queueing reminders: one digest for each student who has not finished, and counsellors' lists."""

from collections import defaultdict

from django.db import transaction
from django.db.models import Count
from django.urls import reverse

from core.accounts.students import tokens
from core.campus.models import Role, Student
from core.campus.queries import get_active_users
from core.i18n import N_, TranslatableText
from core.outbox.config import has_enabled_channel
from core.outbox.models import Notification
from core.outbox.services import queueing
from core.outbox.services.staff import notify_with_link, use_mail_language
from surveys import emails, queries
from surveys.models import Survey

_BATCH_SIZE = 500  # students per transaction, so that submissions do not wait long
_OUTDATED = TranslatableText(N_("The survey has closed, or a newer reminder replaces this one."))


def is_reminder_due(survey: Survey) -> bool:
    if not (survey.round_id and survey.is_accepting and has_enabled_channel()):
        return False
    return survey.reminder_cursor is not None or _is_new_reminder_due(survey)


@transaction.atomic
def queue_next_batch(survey_id: int) -> bool:
    """Queue the due reminder for the next students. Return False if there was nothing to do."""
    survey = Survey.objects.select_for_update(no_key=True).get(pk=survey_id)
    if not is_reminder_due(survey):
        return False
    with use_mail_language():
        if _is_new_reminder_due(survey):
            withdraw_reminders(survey)
            survey.reminder_day, survey.reminder_cursor = survey.due_reminder_day, 0
            if survey.reminder_day > survey.opens:
                _notify_counsellors(survey)
        unfinished = queries.get_unfinished_students(survey)
        remaining = unfinished.filter(pk__gt=survey.reminder_cursor or 0).order_by("pk")
        students = list(remaining[:_BATCH_SIZE])
        active = [student for student in students if not queueing.is_student_inactive(student)]
        _queue_digests(survey, queueing.filter_addressable_students(active, emails.REMINDER_KIND))
    survey.reminder_cursor = students[-1].pk if len(students) == _BATCH_SIZE else None
    survey.save(update_fields=["reminder_day", "reminder_cursor"])
    return True


def withdraw_reminders(survey: Survey) -> None:
    """Withdraw the survey's reminders that are still unsent."""
    queueing.withdraw_notifications(
        Notification.objects.filter(pk__in=survey.reminders.values("pk")), _OUTDATED
    )
    survey.reminders.clear()


def _is_new_reminder_due(survey: Survey) -> bool:
    return survey.reminder_day is None or survey.reminder_day < survey.due_reminder_day


def _queue_digests(survey: Survey, students: list[Student]) -> None:
    pending = queries.get_participations(survey).filter(student__in=students, is_done=False)
    class_names = defaultdict(list)
    course = "survey_class__teaching_class__course"
    for student_id, name, code in pending.order_by("survey_class_id").values_list(
        "student", f"{course}__name", f"{course}__code"
    ):
        class_names[student_id].append(name or code)
    urls = tokens.issue_links(class_names, survey.deadline, survey.link_purpose)
    notifications = queueing.queue_notifications(
        Notification(
            kind=emails.REMINDER_KIND,
            student=student,
            subject=subject,
            text=text,
            is_secret=True,
            expires=survey.deadline,
        )
        for student in students
        if student.pk in urls
        for subject, text in [
            emails.build_reminder(survey, student, class_names[student.pk], urls[student.pk])
        ]
    )
    survey.reminders.add(*notifications)


def _notify_counsellors(survey: Survey) -> None:
    unfinished = queries.get_unfinished_students(survey).order_by()
    counts = dict(unfinished.values_list("counsellor").annotate(Count("pk")))
    path = reverse("surveys:unfinished", args=[survey.pk])
    for counsellor in get_active_users(Role.COUNSELLOR):
        if count := counts.get(counsellor.pk):
            subject, body = emails.build_counsellor_notice(survey, count)
            notify_with_link(emails.COUNSELLOR_KIND, [counsellor], subject, body, path)
