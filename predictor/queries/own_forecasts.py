"""The gradebook forecasts that a student may read under /my/."""

from typing import NamedTuple

from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from core.campus.models import Student
from core.outbox.models import (
    DISPATCHED_STATUSES,
    DeliveryStatus,
    Exclusion,
    Notification,
    NotificationStatus,
)
from core.outbox.recipient_checks import are_names_different
from core.outbox.services.queueing import is_student_inactive
from predictor.calculation.mailed_text import find_suspicious_text
from predictor.models import AlertKind, AlertRecord, AlertRules, GradebookRow
from predictor.queries.alert_history import are_alerts_enabled
from predictor.queries.confirmation import build_unenrolled_filter
from predictor.queries.lists import filter_running_rows


class OwnForecast(NamedTuple):
    row: GradebookRow
    target: str
    """The header of the forecast column, or "" if it must not be quoted."""
    is_weighted: bool


def list_own_forecasts(student: Student) -> list[OwnForecast]:
    """Return the forecasts that were released for their class or approved in mail to `student`."""
    if is_student_inactive(student):
        return []
    is_excluded = Exclusion.objects.filter(
        student=student, teaching_class=OuterRef("snapshot__teaching_class")
    )
    rows = (
        filter_running_rows(GradebookRow.objects.filter(student=student))
        .filter(
            ~Exists(is_excluded),
            Q(predicted__isnull=False) | Q(alert=AlertKind.MISSING_WORK),
            Q(result=None) | Q(result=0),  # platforms export 0 for an exam that is yet to be held
            exempt=False,
            snapshot__pending=False,
            snapshot__teaching_class__is_confirmed=True,
        )
        .annotate(is_unenrolled=build_unenrolled_filter("snapshot__teaching_class"))
        .select_related(
            "snapshot__teaching_class__course",
            "snapshot__teaching_class__term",
            "snapshot__input_set",
            "snapshot__pooled_model",
        )
        .defer("snapshot__pooled_model__parameters")
    )
    records = AlertRecord.objects.filter(student=student).select_related("notification")
    last_records = {record.teaching_class_id: record for record in records}
    forecasts = []
    for row in rows:
        teaching_class, target = row.snapshot.teaching_class, row.snapshot.forecast_target
        rules = AlertRules.get_effective(teaching_class.course_id)
        may_be_misaddressed = row.is_unenrolled or are_names_different(row.name, student.name)
        if are_alerts_enabled(row.snapshot, rules) and _is_released(
            row, last_records.get(teaching_class.pk), may_be_misaddressed=may_be_misaddressed
        ):
            is_weighted = rules.thresholds.for_target(target).is_weighted
            forecasts.append(
                OwnForecast(row, "" if find_suspicious_text([target]) else target, is_weighted)
            )
    return forecasts


def _is_released(
    row: GradebookRow, record: AlertRecord | None, *, may_be_misaddressed: bool
) -> bool:
    notification = record.notification if record else None
    if record and notification and notification.status != NotificationStatus.WITHDRAWN:
        if not _is_approved(notification):
            if not _is_unaddressed(notification):
                return False
        elif (record.alert, record.forecast) == (row.alert, row.total):
            return True
    release_after = row.snapshot.release_after
    return not may_be_misaddressed and release_after is not None and release_after <= timezone.now()


def _is_approved(notification: Notification) -> bool:
    """Return whether `notification` has passed every hold and the time for cancelling it."""
    if notification.status in DISPATCHED_STATUSES:
        return True
    is_stopped = notification.status in {NotificationStatus.HELD, NotificationStatus.CANCELLED}
    is_held = notification.hold_reason or notification.needs_manager
    return not (is_stopped or is_held) and notification.due <= timezone.now()


def _is_unaddressed(notification: Notification) -> bool:
    """Return whether `notification` has only its class's holds, and failed for lack of an address.

    Nobody can approve such a notification, so the release of its class decides.
    """
    return not (
        notification.status == NotificationStatus.CANCELLED
        or notification.needs_review
        or notification.needs_manager
        or notification.deliveries.exclude(status=DeliveryStatus.FAILED).exists()
    )
