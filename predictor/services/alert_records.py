"""Updating alert records when the gradebooks that they came from are undone or replaced."""

from collections.abc import Collection

from django.db.models import Min, Q, QuerySet

from core.outbox.models import DISPATCHED_STATUSES
from predictor.models import AlertKind, AlertRecord, GradebookSnapshot, HistoryChange
from predictor.services import escalation
from predictor.services.invalidation import get_guest_filter


def detach_records(course_id: int, undone: QuerySet[GradebookSnapshot]) -> None:
    """Update the records that depend on the `undone` snapshots. Call it before deleting those.

    Their own records are deleted, except sent ones, which stay so that they can be corrected.
    """
    _mark_history_change(course_id, undone.filter(finished=True), HistoryChange.UNDONE)
    records = AlertRecord.objects.filter(snapshot__in=undone)
    class_ids = set(undone.values_list("teaching_class", flat=True))
    escalation.retract_cases(class_ids, set(records.values_list("pk", flat=True)))
    records.exclude(notification__status__in=DISPATCHED_STATUSES).delete()


def mark_history_replaced(course_id: int, class_ids: Collection[int]) -> None:
    """Mark the forecasts made from the finished gradebooks that `class_ids` have had so far."""
    if class_ids:
        replaced = GradebookSnapshot.objects.filter(teaching_class__in=class_ids, finished=True)
        _mark_history_change(course_id, replaced, HistoryChange.REPLACED)


def _mark_history_change(
    course_id: int, history: QuerySet[GradebookSnapshot], change: HistoryChange
) -> None:
    if not (since := history.aggregate(since=Min("created"))["since"]):
        return
    guest_filter = get_guest_filter(set(history.values_list("teaching_class", flat=True)))
    pooled = GradebookSnapshot.objects.filter(pooled_model__sources__in=history)
    for affected in (
        guest_filter & Q(teaching_class__course=course_id),
        Q(teaching_class__in=pooled.values("teaching_class")),
    ):
        _mark_records(AlertRecord.objects.filter(affected, evaluated__gte=since), change)


def _mark_records(records: QuerySet[AlertRecord], change: HistoryChange) -> None:
    forecasts = records.filter(alert__in=(AlertKind.WARNING, AlertKind.ENCOURAGEMENT))
    forecasts.exclude(history_change=HistoryChange.UNDONE).update(history_change=change)
    if change == HistoryChange.UNDONE:
        records.filter(alert="").delete()  # the wrong history may have hidden an alert
