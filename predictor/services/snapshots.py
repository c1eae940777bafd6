"""Adding snapshots to classes, from a file or a correction, and removing those of an upload."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import NamedTuple

import numpy as np
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import Case, F, Max, Value, When
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from core.uploads.models import Upload
from predictor.calculation.marks import ClassMarks
from predictor.calculation.plausibility import find_implausible_inputs
from predictor.models import GradebookRow, GradebookSnapshot, lock_course
from predictor.models.gradebooks import nan_to_none
from predictor.permissions import can_edit_marks
from predictor.services import alert_records, invalidation
from predictor.tasks import forecast_course

_REASON_NEWER_MARKS = TranslatableText(N_("Newer marks took its place."))
_REASON_UPLOAD_UNDONE = TranslatableText(N_("Its upload was undone."))
_COPIED_SNAPSHOT_FIELDS = (
    "teaching_class",
    "upload_id",
    "uploaded_by_id",
    "restored",
    "predates_mail_server",
)


class NewSnapshot(NamedTuple):
    """An unsaved snapshot with its unsaved rows."""

    snapshot: GradebookSnapshot
    rows: Sequence[GradebookRow]


def write_marks(marks: ClassMarks, rows: Sequence[GradebookRow]) -> None:
    """Copy each student's values from `marks` to the row with the same index."""
    values = np.where(np.isnan(marks.values), None, marks.values).tolist()  # type: ignore[call-overload]
    for index, row in enumerate(rows):
        row.marks, row.excused = values[index], marks.excused[index].tolist()
        row.exempt, row.result = bool(marks.exempt[index]), nan_to_none(marks.results[index])


def build_snapshot(marks: ClassMarks, target: str, **fields: object) -> GradebookSnapshot:
    """Return an unsaved snapshot of a class's `marks`. `target` applies if they have none."""
    implausible_reason = find_implausible_inputs(marks)
    return GradebookSnapshot(
        columns=[asdict(column) for column in marks.columns],
        target=marks.target.header if marks.target else target,
        target_full_marks=marks.target.full_marks if marks.target else None,
        forecast_full_marks=marks.target.full_marks if marks.target else 100,
        finished=marks.is_finished,
        pending=not marks.is_finished,
        implausible_reason=implausible_reason.to_json() if implausible_reason else None,
        student_count=len(marks),
        **fields,
    )


def add_snapshots(course_id: int, new_snapshots: Sequence[NewSnapshot]) -> None:
    """Save each as the latest of its class, and withdraw the class's unsent mail.

    The caller holds the course's lock, and queues `forecast_course` afterwards.
    """
    snapshots = [new.snapshot for new in new_snapshots]
    class_ids = [snapshot.teaching_class_id for snapshot in snapshots]
    latest = GradebookSnapshot.objects.latest_per_class().filter(teaching_class__in=class_ids)
    replaced_history = list(latest.filter(finished=True))
    alert_records.mark_history_replaced(
        course_id, [snapshot.teaching_class_id for snapshot in replaced_history]
    )
    latest.update(is_latest=False, pending=False)
    GradebookSnapshot.objects.bulk_create(snapshots)
    for snapshot, rows in new_snapshots:
        for row in rows:
            row.snapshot_id = snapshot.pk
    GradebookRow.objects.bulk_create(row for new in new_snapshots for row in new.rows)
    invalidation.withdraw_class_mail(class_ids, _REASON_NEWER_MARKS)
    _invalidate_if_history(course_id, [*replaced_history, *snapshots])


def remove_upload_snapshots(course_id: int, upload: Upload) -> None:
    """Delete the snapshots of `upload`, and make each class's previous one its latest again.

    Alerts that were sent from them stay on record, so that they can be corrected.
    """
    lock_course(course_id)
    undone = GradebookSnapshot.objects.filter(upload=upload)
    undone_latest = list(undone.latest_per_class())
    class_ids = [snapshot.teaching_class_id for snapshot in undone_latest]
    invalidation.withdraw_class_mail(class_ids, _REASON_UPLOAD_UNDONE)
    alert_records.detach_records(course_id, undone)
    undone.delete()
    remaining = GradebookSnapshot.objects.filter(teaching_class__in=class_ids)
    previous_ids = remaining.values("teaching_class").annotate(last=Max("pk")).values("last")
    restored = GradebookSnapshot.objects.filter(pk__in=previous_ids)
    restored.update(
        is_latest=True,
        restored=True,
        pending=Case(When(finished=True, then=Value(False)), default=Value(True)),
        revision=F("revision") + 1,
    )
    _invalidate_if_history(course_id, [*undone_latest, *restored])


@transaction.atomic
def correct_marks(shown_row: GradebookRow, corrected: ClassMarks, user: User) -> None:
    """Add a snapshot that copies the latest, with `corrected` as the marks of one student.

    Raises `ActionNotAllowedError` if `shown_row` is no longer in the latest snapshot.
    """
    latest, teaching_class = shown_row.snapshot, shown_row.snapshot.teaching_class
    if not can_edit_marks(user, [teaching_class.pk]):
        raise PermissionDenied
    lock_course(teaching_class.course_id)
    if GradebookSnapshot.objects.get_latest(teaching_class) != latest:
        raise ActionNotAllowedError(
            _("These marks have changed since you opened the page. Look again.")
        )
    rows = [GradebookRow(**values) for values in latest.rows.values(*GradebookRow.FILE_FIELDS)]
    write_marks(corrected, [row for row in rows if row.student_id == shown_row.student_id])
    copied = {name: getattr(latest, name) for name in _COPIED_SNAPSHOT_FIELDS}
    snapshot = build_snapshot(latest.build_marks(rows), latest.target, **copied)
    add_snapshots(teaching_class.course_id, [NewSnapshot(snapshot, rows)])
    action = N_("Corrected a student's marks in %(class)s.")
    AuditEvent.record(user, action, **{"class": str(teaching_class)})
    forecast_course.enqueue(course_id=teaching_class.course_id)


def _invalidate_if_history(course_id: int, changed: Sequence[GradebookSnapshot]) -> None:
    if class_ids := {snapshot.teaching_class_id for snapshot in changed if snapshot.finished}:
        invalidation.invalidate_history(course_id, class_ids)
