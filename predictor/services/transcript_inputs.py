"""Keeping the start-of-term forecasts in gradebook rows in step with the transcripts."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from core.campus.locks import yield_write_lock
from core.i18n import N_, TranslatableText
from predictor.models import GradebookRow, GradebookSnapshot, lock_course
from predictor.models.gradebooks import GradebookSnapshotQuerySet
from predictor.queries.transcript_inputs import find_outdated_history, load_term_forecasts
from predictor.queries.transcripts import load_transcript
from predictor.services import invalidation
lazy from predictor.calculation.past_term_forecasts import forecast_past_term

type CourseCallback = Callable[[int], object]
"""Queues a course's forecasts, in the transaction that invalidated them."""

MIN_INPUT_CHANGE = 1.0  # points; any change of enrolments moves every forecast a little
_COURSES_PER_PAUSE = 20
_REASON_INPUT_CHANGED = TranslatableText(N_("The start-of-term forecasts have changed."))


def update_history_inputs(enqueue_forecasts: CourseCallback) -> None:
    """Give finished gradebooks the forecasts that the terms before their own would have given."""
    if not (outdated := find_outdated_history()):
        return
    attempts = load_transcript().attempts
    course = "snapshot__teaching_class__course"
    for term_code, (digest, snapshots) in outdated.items():
        ids_by_course = _group_ids_by_course(snapshots)
        rows = GradebookRow.objects.filter(snapshot__in=snapshots)
        values = rows.values_list("pk", "student", f"{course}__code", f"{course}__name")
        forecasts = forecast_past_term(attempts, term_code, values) if digest else {}
        for index, (course_id, snapshot_ids) in enumerate(ids_by_course.items(), start=1):
            with transaction.atomic():
                lock_course(course_id)
                if _store_inputs(snapshot_ids, digest, forecasts):
                    invalidation.invalidate_history(course_id)
                    enqueue_forecasts(course_id)
            if index % _COURSES_PER_PAUSE == 0:
                yield_write_lock()


def invalidate_changed_classes(enqueue_forecasts: CourseCallback) -> None:
    """Redo the running classes whose start-of-term forecasts changed, if a model may read them."""
    history = GradebookRow.objects.filter(
        snapshot__teaching_class__course=OuterRef("teaching_class__course"),
        snapshot__finished=True,
        transcript_forecast__isnull=False,
    )
    running = GradebookSnapshot.objects.in_progress().filter(
        Exists(history), teaching_class__term__ends__gte=timezone.localdate()
    )
    for course_id, snapshot_ids in _group_ids_by_course(running).items():
        snapshots = GradebookSnapshot.objects.filter(pk__in=snapshot_ids)
        forecasts = load_term_forecasts(list(snapshots.select_related("teaching_class")))
        rows = GradebookRow.objects.filter(snapshot__in=snapshot_ids).values_list(
            "snapshot", "snapshot__teaching_class", "student", "transcript_forecast"
        )
        if changed_ids := {
            snapshot_id
            for snapshot_id, class_id, student_id, stored in rows
            if _has_changed(stored, forecasts.get((class_id, student_id)))
        }:
            with transaction.atomic():
                lock_course(course_id)
                changed = snapshots.filter(pk__in=changed_ids)
                invalidation.invalidate_forecasts(changed, _REASON_INPUT_CHANGED)
                enqueue_forecasts(course_id)


def _store_inputs(snapshot_ids: Sequence[int], digest: str, forecasts: Mapping[int, float]) -> bool:
    """Store the `forecasts` of the snapshots' rows, and return whether any differed."""
    GradebookSnapshot.objects.filter(pk__in=snapshot_ids).update(transcript_digest=digest)
    rows = GradebookRow.objects.filter(snapshot__in=snapshot_ids)
    changed = [row for row in rows if row.transcript_forecast != forecasts.get(row.pk)]
    for row in changed:
        row.transcript_forecast = forecasts.get(row.pk)
    GradebookRow.objects.bulk_create(
        changed, update_conflicts=True, unique_fields=["pk"], update_fields=["transcript_forecast"]
    )
    return bool(changed)


def _group_ids_by_course(snapshots: GradebookSnapshotQuerySet) -> dict[int, list[int]]:
    ids_by_course = defaultdict(list)
    for pk, course_id in snapshots.values_list("pk", "teaching_class__course"):
        ids_by_course[course_id].append(pk)
    return ids_by_course


def _has_changed(old: float | None, new: float | None) -> bool:
    if old is None or new is None:
        return old != new
    return abs(old - new) >= MIN_INPUT_CHANGE
