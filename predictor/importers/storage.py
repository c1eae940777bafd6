"""Storing a parsed gradebook as a snapshot of each of its classes, and undoing that."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from django.utils import timezone

from core.campus.models import Course, TeachingClass
from core.i18n import N_, TextParameter, TranslatableText
from core.outbox.services import queueing
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from predictor.calculation.history import get_headers
from predictor.calculation.mailed_text import find_suspicious_text
from predictor.calculation.marks import ClassMarks
from predictor.calculation.plausibility import describe_scales
from predictor.importers.classes import TeachingClassResolver, build_error, delete_created_classes
from predictor.importers.students import remove_added_students, resolve_students
from predictor.models import AlertMailMode, AlertRules, GradebookRow, GradebookSnapshot
from predictor.parsers.gradebook import ParsedGradebook
from predictor.permissions import get_guest_ids, oversees_course
from predictor.queries import training_data
from predictor.queries.pooling import list_pool, select_sources
from predictor.services import snapshots
from predictor.services.snapshots import NewSnapshot

FINISHED_QUESTION = N_(
    "This gradebook has its exam marks, so it is finished, but the term %(term)s has not ended. "
    "If it is a past term's, upload it to that term. If the exam has been held, confirm that "
    "(on the command line, --finished)."
)
_MAX_EMAIL_LENGTH = 254
_COMPARED_SNAPSHOT_FIELDS = ("columns", "target", "target_full_marks", "student_count")


def store_gradebook(gradebook: ParsedGradebook, upload: Upload) -> ImportResult:
    resolver = TeachingClassResolver(upload.options, upload.owner)
    indexes_by_class = resolver.group_rows_by_class(gradebook.students)
    class_names = " ".join(teaching_class.name for teaching_class in indexes_by_class)
    result = ImportResult(f"{resolver.term} {resolver.course} {class_names}".strip())
    result.changes += resolver.changes
    result.undo_data |= {
        "classes": resolver.created_ids,
        "confirmed_classes": resolver.confirmed_ids,
    }
    indexes = [index for class_indexes in indexes_by_class.values() for index in class_indexes]
    if omitted_count := len(gradebook.students) - len(indexes):
        text = N_("Rows of other classes, which were left out: %(count)s")
        result.notes.append(TranslatableText(text, {"count": omitted_count}))
    marks = ClassMarks.from_gradebook(gradebook).select_rows(indexes)
    result.notes += describe_scales(marks, gradebook.full_marks_sources)

    students = [gradebook.students[index] for index in indexes]
    is_past_term = resolver.term.ends < timezone.localdate()
    student_ids = resolve_students(
        students, upload, result, is_overseer=resolver.is_overseer, is_past_term=is_past_term
    )
    built = _build_snapshots(gradebook, indexes_by_class, student_ids, upload, resolver.is_overseer)
    if changed := _select_changed(built, upload.options, result):
        snapshots.add_snapshots(resolver.course.pk, changed)
        stored = [new.snapshot for new in changed]
        result.notes += _describe_snapshots(stored, marks)
        result.expectations += _describe_expectations(stored)
    return result


def undo_gradebook(course: Course, upload: Upload) -> None:
    snapshots.remove_upload_snapshots(course.pk, upload)
    undo_data = upload.undo_data
    remove_added_students(undo_data, is_overseer=oversees_course(upload.owner, course))
    confirmed = TeachingClass.objects.filter(pk__in=undo_data.get("confirmed_classes", []))
    confirmed.filter(enrolment=None).update(is_confirmed=False)
    delete_created_classes(undo_data.get("classes", []), course, upload.owner)


def _build_snapshots(
    gradebook: ParsedGradebook,
    indexes_by_class: Mapping[TeachingClass, list[int]],
    student_ids: Mapping[str, int],
    upload: Upload,
    is_overseer: bool,
) -> list[NewSnapshot]:
    marks = ClassMarks.from_gradebook(gradebook)
    rows = [
        GradebookRow(
            student_id=student_ids.get(student.student_id),
            name=student.name,
            email=student.email[:_MAX_EMAIL_LENGTH],
            email_confirmed=is_overseer and bool(student.email),
        )
        for student in gradebook.students
    ]
    snapshots.write_marks(marks, rows)
    fields = {
        "upload": upload,
        "uploaded_by": upload.owner,
        "predates_mail_server": queueing.is_server_missing(),
    }
    target = upload.options.get("target", "")
    return [
        NewSnapshot(
            snapshots.build_snapshot(
                marks.select_rows(indexes), target, teaching_class=teaching_class, **fields
            ),
            [rows[index] for index in indexes],
        )
        for teaching_class, indexes in indexes_by_class.items()
    ]


def _select_changed(
    built: Sequence[NewSnapshot], options: Mapping[str, Any], result: ImportResult
) -> list[NewSnapshot]:
    """Return the snapshots that differ from their class's latest, and record them in `result`."""
    classes = [new.snapshot.teaching_class for new in built]
    stored = GradebookSnapshot.objects.latest_per_class().filter(teaching_class__in=classes)
    latest_by_class = {snapshot.teaching_class_id: snapshot for snapshot in stored}
    changed = []
    for teaching_class, new in zip(classes, built, strict=True):
        latest = latest_by_class.get(teaching_class.pk)
        stored_rows = _load_rows(latest, new.rows) if latest else {}
        _fill_contact_details(new.rows, stored_rows)
        if latest and _is_unchanged(new, latest, stored_rows):
            continue
        is_newly_finished = new.snapshot.finished and not (latest and latest.finished)
        is_term_running = teaching_class.term.ends >= timezone.localdate()
        if is_newly_finished and is_term_running and not options.get("finished"):
            raise build_error(FINISHED_QUESTION, term=teaching_class.term.code)
        changed.append(new)
        name = {"class": str(teaching_class)}
        text = N_("Students with marks in %(class)s: %(count)s")
        result.changes.append(TranslatableText(text, {**name, "count": len(new.rows)}))
        if latest:
            result.record_change("snapshot", teaching_class.name, latest.pk)
        if latest and (dropped_count := latest.student_count - len(stored_rows)):
            text = N_("Students of %(class)s who are no longer listed: %(count)s")
            result.changes.append(TranslatableText(text, {**name, "count": dropped_count}))
    return changed


def _load_rows(snapshot: GradebookSnapshot, rows: Sequence[GradebookRow]) -> dict[int, Any]:
    """Return, by student, the values that `snapshot` has for the students of `rows`."""
    stored = snapshot.rows.filter(student__in=[row.student_id for row in rows])
    return {
        row.student_id: row for row in stored.values_list(*GradebookRow.FILE_FIELDS, named=True)
    }


def _fill_contact_details(rows: Sequence[GradebookRow], stored_rows: Mapping[int, Any]) -> None:
    """Keep the name and address from the previous file wherever this one gives none."""
    for row in rows:
        if stored := stored_rows.get(row.student_id):
            # An overseer's file is mailed unchecked, so no file inherits a suspicious name.
            if not row.name and not find_suspicious_text([stored.name]):
                row.name = stored.name
            row.email = row.email or stored.email
            row.email_confirmed |= stored.email_confirmed and row.email == stored.email


def _is_unchanged(
    new: NewSnapshot, latest: GradebookSnapshot, stored_rows: Mapping[int, Any]
) -> bool:
    return all(
        getattr(new.snapshot, name) == getattr(latest, name) for name in _COMPARED_SNAPSHOT_FIELDS
    ) and all(
        tuple(getattr(row, name) for name in GradebookRow.FILE_FIELDS)
        == stored_rows.get(row.student_id)
        for row in new.rows
    )


def _describe_snapshots(
    stored: Sequence[GradebookSnapshot], marks: ClassMarks
) -> Iterator[TranslatableText]:
    if any(snapshot.finished for snapshot in stored):
        yield TranslatableText(
            N_(
                "This gradebook is finished, so it becomes history to learn from and nobody is "
                "mailed."
            )
        )
        if count := int(np.isnan(marks.results).sum()):
            text = N_("Students left out for having no result: %(count)s")
            yield TranslatableText(text, {"count": count})
    if not all(snapshot.finished for snapshot in stored):
        headers = get_headers(marks.select_due_columns()) or "—"
        yield TranslatableText(N_("Columns that are due: %(columns)s"), {"columns": headers})
    for snapshot in stored:
        if snapshot.implausible_reason:
            reason = TranslatableText.from_json(snapshot.implausible_reason)
            parameters: dict[str, TextParameter] = {
                "class": str(snapshot.teaching_class),
                "reason": reason,
            }
            yield TranslatableText(N_("%(class)s: %(reason)s"), parameters)


def _describe_expectations(stored: Sequence[GradebookSnapshot]) -> Iterator[TranslatableText]:
    """Yield what will follow for the classes that are in progress."""
    classes = [snapshot.teaching_class for snapshot in stored if not snapshot.finished]
    if not classes:
        return
    course_id, class_id = classes[0].course_id, classes[0].pk
    guest_id = get_guest_ids([class_id]).get(class_id)
    has_history = training_data.get_finished_snapshots(course_id, guest_id).exists()
    if not has_history and select_sources(list_pool(), course_id, stored[0].target):
        yield TranslatableText(
            N_("This course has no history, so any forecasts will come from other courses.")
        )
    elif not has_history:
        yield TranslatableText(
            N_("There is no forecast until a past term's gradebook is uploaded too.")
        )
    rules = AlertRules.get_effective(course_id)
    if not classes[0].term.includes_today:
        yield TranslatableText(N_("This term does not include today, so nobody is mailed."))
    elif rules.mode == AlertMailMode.OFF:
        yield TranslatableText(N_("This course sends no mail to students."))
    elif not all(teaching_class.is_confirmed for teaching_class in classes):
        text = N_("Mail to this class waits until the office or the college has approved it.")
        yield TranslatableText(text)
    elif (
        rules.mode == AlertMailMode.APPROVE
        or not has_history
        or any(snapshot.implausible_reason or snapshot.predates_mail_server for snapshot in stored)
    ):
        yield TranslatableText(N_("Any mail to these students waits for approval."))
    else:
        text = N_(
            "If a forecast can be made, alerts that need no approval are mailed automatically. "
            "Minutes to cancel them: %(count)s"
        )
        yield TranslatableText(text, {"count": rules.wait_minutes or 0})
