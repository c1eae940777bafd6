"""Merging the gradebook rows of a duplicate student into those of the real one."""

from django.utils.translation import gettext as _

from core.campus.models import Student
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from predictor.models import GradebookRow, GradebookSnapshot, lock_course
from predictor.services import invalidation
from predictor.tasks import forecast_course

_REASON_STUDENTS_MERGED = TranslatableText(N_("Two records of one student were merged."))


def merge_gradebook_rows(source: Student, target: Student) -> None:
    """Delete the rows of `source` in snapshots that list `target` too, and redo their forecasts.

    Raises `ActionNotAllowedError` if a class's latest snapshot gives the two different marks.
    """
    rows = GradebookRow.objects.filter(student=source)
    snapshots = GradebookSnapshot.objects.filter(
        pk__in=list(rows.values_list("snapshot", flat=True))
    )
    course_ids = sorted(set(snapshots.values_list("teaching_class__course", flat=True)))
    for course_id in course_ids:
        lock_course(course_id)
    for kept in GradebookRow.objects.filter(student=target, snapshot__in=snapshots):
        snapshot, duplicate = kept.snapshot, rows.get(snapshot=kept.snapshot_id)
        pairs = zip([*duplicate.marks, duplicate.result], [*kept.marks, kept.result], strict=True)
        if snapshot.is_latest and any(mark not in {None, kept_mark} for mark, kept_mark in pairs):
            message = _(
                "Both have marks in %(class)s. Upload its gradebook with one row for the student, "
                "and then merge them."
            )
            raise ActionNotAllowedError(message % {"class": snapshot.teaching_class})
        duplicate.delete()
        snapshot.update_counts(snapshot.rows.only("snapshot", "alert"))
        snapshot.save(update_fields=["student_count", "warned_count", "watched_count"])
    invalidation.invalidate_forecasts(snapshots, _REASON_STUDENTS_MERGED)
    for course_id in course_ids:
        forecast_course.enqueue(course_id=course_id)
