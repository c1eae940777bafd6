"""Reactions to approvals and sending in the outbox, and to merges in the roster."""

from typing import Any

from django.db.models import Model
from django.dispatch import receiver

from core.accounts.signals import StudentSection, student_home_requested
from core.campus.models import Student, TeachingClass, User
from core.campus.signals import (
    enrolments_changed,
    merging,
    student_majors_changed,
    student_statuses_changed,
)
from core.outbox.models import Notification
from core.outbox.signals import batch_starting, notifications_approved
from predictor import tasks
from predictor.models import CaseNote, CreditWarning, TermForecast, TranscriptBatch, TranscriptPart
from predictor.queries.own_forecasts import list_own_forecasts
from predictor.services import cases, confirmation, credit_warnings, holds
from predictor.services.merging import merge_gradebook_rows


@receiver(notifications_approved)
def confirm_approved_classes(user: User, notification_ids: list[int], **_kwargs: Any) -> None:
    """Confirm each class whose mail the office or the course's college approved."""
    class_ids = Notification.objects.filter(pk__in=notification_ids).values("teaching_class")
    in_scope = TeachingClass.objects.filter(user.get_scope_filter("course__college"))
    for teaching_class in in_scope.filter(pk__in=class_ids).select_related("course"):
        confirmation.confirm_class(teaching_class, user)


@receiver(batch_starting)
def hold_alerts_before_sending(**_kwargs: Any) -> None:
    holds.hold_unconfirmed_alerts()


@receiver(merging, sender=Student)
def merge_student_data(source: Student, target: Student, **_kwargs: Any) -> None:
    merge_gradebook_rows(source, target)
    cases.merge_cases(source, target)
    confirmation.merge_addresses(source, target)


@receiver(merging, sender=User)
def keep_notes_with_author(source: User, target: User, **_kwargs: Any) -> list[type[Model]]:
    """Move only the letters of `source`: a merge is no proof that `target` is the same person."""
    CaseNote.objects.filter(author=source).exclude(notification=None).update(author=target)
    return [CaseNote]


@receiver(student_home_requested)
def build_forecast_section(student: Student, **_kwargs: Any) -> StudentSection | None:
    if forecasts := list_own_forecasts(student):
        return StudentSection(30, "predictor/own_forecasts.html", {"forecasts": forecasts})
    return None


@receiver(merging, sender=Student)
def merge_credit_data(source: Student, target: Student, **_kwargs: Any) -> None:
    credit_warnings.merge_credit_data(source, target)


@receiver([student_majors_changed, student_statuses_changed])
def update_credit_results(**_kwargs: Any) -> None:
    tasks.enqueue_credit_updates()


@receiver(enrolments_changed)
def update_term_forecasts(class_ids: set[int], **_kwargs: Any) -> None:
    if TranscriptBatch.objects.exists():
        class_terms = TeachingClass.objects.order_by().values_list("pk", "term")
        for term_id in sorted({term_id for pk, term_id in class_terms if pk in class_ids}):
            tasks.forecast_term.enqueue(term_id=term_id)


@receiver(student_home_requested)
def build_credit_section(student: Student, **_kwargs: Any) -> StudentSection | None:
    """Return a link to the student's credits, first on the page if a warning awaits receipt."""
    models = TranscriptPart, TermForecast
    if not any(model.objects.filter(student=student).exists() for model in models):
        return None
    warning = CreditWarning.objects.filter_in_force().filter(student=student).first()
    position = 5 if warning and not warning.received else 25
    return StudentSection(position, "predictor/credits/my_section.html", {"warning": warning})
