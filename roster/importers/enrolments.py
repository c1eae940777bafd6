"""Storing and undoing a term's enrolments.

`Upload.undo_data` has the primary keys of the listed "classes" and the "created_students", and the
"added" and "dropped" pairs of class and student.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import batched, chain
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.bulk import MAX_QUERY_PARAMETERS, delete_unreferenced, insert_rows, insert_tuples
from core.campus.models import Enrolment, Student, TeachingClass, User
from core.campus.services import lock_roster
from core.campus.signals import enrolments_changed
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.spreadsheets.terms import check_term
from core.uploads.identities import IdentityQuestionsForm, PersonReference, resolve_upload_ids
from core.uploads.importers import TemplateTable, build_undo_scope_error, register_importer
from core.uploads.models import Upload, UploadStatus
from roster.importers.base import RosterImporter
from roster.importers.changeset import MAX_TEXT_LENGTH
from roster.importers.classes import ClassImportOptionsForm
from roster.importers.context import ImportContext, reject_rows
from roster.parsers.enrolments import EnrolmentRow, build_template, read_enrolments
from roster.parsers.records import ParsedRecords
from roster.parsers.terms import list_term_codes

REPLACE, ADD = "replace", "add"

type EnrolmentKey = tuple[int, int]
"""The primary keys of a class and a student."""

_UNKNOWN_CLASS = TranslatableText(N_("The term has no such class among those that you manage."))
_UPLOAD_CLASSES = TranslatableText(
    N_("Check the course code and the class, or upload the list of classes first.")
)
_TOO_LONG = TranslatableText(N_("This is too long for a student number or a name."))
_CORRECT_CELL = TranslatableText(N_("Correct it, or delete the row."))
_PARTIAL_LIST = N_("The file omits most students of some classes: %(count)s.")
_CHOOSE_MODE = TranslatableText(
    N_("Choose whether to drop or keep the omitted students (--replace or --add).")
)
_LATER_UPLOAD = N_("The later upload of %(file)s lists some of the same rows. Undo that one first.")


class EnrolmentSettingsForm(IdentityQuestionsForm):
    def configure_fields(self) -> None:
        if self.upload and self.upload.overlaps:
            self.fields["mode"] = forms.ChoiceField(
                label=_("Students of these classes whom the file omits"),
                choices={REPLACE: _("Drop them from the class"), ADD: _("Keep them in the class")},
                widget=forms.RadioSelect,
                required=False,
            )


@register_importer
class EnrolmentImporter(RosterImporter[EnrolmentRow]):
    name = "enrolments"
    title = _("Enrolments")
    description = _(
        "A row for each student in each class of a term: student number, course code and class. "
        "A later file updates the classes that it names."
    )
    target_form = ClassImportOptionsForm
    settings_form = EnrolmentSettingsForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return build_template()

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedRecords[EnrolmentRow]:
        return read_enrolments(book, options)

    def store_rows(self, rows: list[EnrolmentRow], context: ImportContext) -> None:
        check_term(list_term_codes(rows), context.upload.options["term"])
        class_ids = _resolve_classes(rows, context)
        # Not a set: the file's order is nearly sorted, which makes sorting several times faster.
        listed = dict.fromkeys(zip(class_ids, _resolve_students(rows, context), strict=True))
        stored = _read_enrolments(set(class_ids))
        added = sorted(key for key in listed if key not in stored)
        dropped = sorted(_select_dropped(listed, stored, context))
        _write_enrolments(added, {key: stored[key] for key in dropped})
        result = context.result
        result.record_change("dropped", dropped)
        result.undo_data |= {
            "classes": sorted(set(class_ids)),
            "added": added,
            "dropped": dropped,
        }
        counts = {
            N_("Students created: %(count)s."): len(result.undo_data["created_students"]),
            N_("Enrolments added: %(count)s."): len(added),
            N_("Enrolments dropped: %(count)s."): len(dropped),
        }
        result.changes += [
            TranslatableText(text, {"count": count}) for text, count in counts.items() if count
        ]

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        managed = TeachingClass.objects.filter(user.get_scope_filter("course__college"))
        if not set(upload.undo_data["classes"]) <= set(managed.values_list("pk", flat=True)):
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        with lock_roster():
            added, dropped = (
                {(class_id, student_id) for class_id, student_id in upload.undo_data[name]}
                for name in ("added", "dropped")
            )
            class_ids = {class_id for class_id, _student_id in added | dropped}
            _check_no_later_upload(upload, class_ids)
            stored = _read_enrolments(class_ids)
            student_ids = set(Student.objects.values_list("pk", flat=True))  # some may be erased
            restored = {key for key in dropped - stored.keys() if key[1] in student_ids}
            _write_enrolments(sorted(restored), {key: stored[key] for key in added & stored.keys()})
            for batch in batched(
                upload.undo_data["created_students"], MAX_QUERY_PARAMETERS, strict=False
            ):
                delete_unreferenced(Student.objects.filter(pk__in=batch, is_confirmed=False))

    def enqueue_follow_up(self, upload: Upload) -> None:
        """Queue nothing: the receivers of `enrolments_changed` ran with the change."""

    def get_result_url(self, upload: Upload) -> str:
        return reverse("roster:classes", query={"term": upload.options["term"]})


def _resolve_classes(rows: Sequence[EnrolmentRow], context: ImportContext) -> list[int]:
    """Return each row's class id. A blank class name means the course's only class."""
    classes = TeachingClass.objects.filter(term__code=context.upload.options["term"]).order_by()
    ids_by_course = defaultdict[str, dict[str, int]](dict)
    managed_codes = set()
    for code, name, pk, college_id in classes.values_list(
        "course__code", "name", "pk", "course__college"
    ):
        ids_by_course[code][name] = pk
        if context.college is None or context.college.pk == college_id:
            managed_codes.add(code)
    class_ids, unknown_rows = [], []
    for row in rows:
        ids = ids_by_course[row.course] if row.course in managed_codes else {}
        if row.class_name in ids:
            class_ids.append(ids[row.class_name])
        elif not row.class_name and len(ids) == 1:
            class_ids += ids.values()
        else:
            unknown_rows.append((row, f"{row.course} {row.class_name}".strip()))
    reject_rows(unknown_rows, _UNKNOWN_CLASS, _UPLOAD_CLASSES)
    return class_ids


def _resolve_students(rows: Sequence[EnrolmentRow], context: ImportContext) -> list[int]:
    """Return each row's student id. A student whom the roster lacks is created, unconfirmed."""
    # A student has a row for each class. Messages name the first.
    distinct_rows = {(row.student_id, row.student_name): row for row in reversed(rows)}
    student_rows = list(reversed(distinct_rows.values()))
    too_long = [
        (row, row.student_id[:40])
        for row in student_rows
        if max(len(row.student_id), len(row.student_name)) > MAX_TEXT_LENGTH
    ]
    reject_rows(too_long, _TOO_LONG, _CORRECT_CELL)
    identities = (
        PersonReference(row.student_id, row.student_name, row.sheet, row.cell)
        for row in student_rows
    )
    numbers = resolve_upload_ids(context.upload, Student, identities, context.result.notes)
    students = Student.objects.order_by().values_list("number", "pk")
    pks = dict(students.all())
    new_names = {
        number: row.student_name
        for row in student_rows
        if (number := numbers[row.student_id]) not in pks
    }
    if new_names:
        new_students = [
            {"number": number, "name": name, "is_confirmed": False}
            for number, name in new_names.items()
        ]
        insert_rows(Student, new_students)
        pks = dict(students.all())
    context.result.undo_data["created_students"] = [pks[number] for number in new_names]
    return [pks[numbers[row.student_id]] for row in rows]


def _select_dropped(
    listed: Collection[EnrolmentKey], stored: Collection[EnrolmentKey], context: ImportContext
) -> set[EnrolmentKey]:
    """Return the stored enrolments to delete. Raise `InputError` if the file may be partial."""
    omitted, mode = {key for key in stored if key not in listed}, context.upload.options.get("mode")
    context.result.overlaps = context.upload.overlaps = bool(omitted)
    omitted_minus_listed = defaultdict[int, int](int)
    for key in stored:
        omitted_minus_listed[key[0]] += 1 if key in omitted else -1
    if not mode and (count := sum(excess > 0 for excess in omitted_minus_listed.values())):
        raise InputError([Problem(TranslatableText(_PARTIAL_LIST, {"count": count}), _CHOOSE_MODE)])
    return set() if mode == ADD else omitted


def _read_enrolments(class_ids: Collection[int]) -> dict[EnrolmentKey, int]:
    return {
        (class_id, student_id): pk
        for batch in batched(class_ids, MAX_QUERY_PARAMETERS, strict=False)
        for class_id, student_id, pk in Enrolment.objects.filter(
            teaching_class__in=batch
        ).values_list("teaching_class", "student", "pk")
    }


def _write_enrolments(added: Sequence[EnrolmentKey], deleted: Mapping[EnrolmentKey, int]) -> None:
    """Insert `added`, and delete the rows whose primary keys are the values of `deleted`."""
    insert_tuples(Enrolment, ["teaching_class_id", "student_id"], added)
    for batch in batched(deleted.values(), MAX_QUERY_PARAMETERS, strict=False):
        Enrolment.objects.filter(pk__in=batch).delete()
    class_ids = {class_id for class_id, _student_id in chain(added, deleted)}
    enrolments_changed.send(Enrolment, class_ids=class_ids)


def _check_no_later_upload(upload: Upload, class_ids: set[int]) -> None:
    later = Upload.objects.filter(kind=upload.kind, status=UploadStatus.STORED, pk__gt=upload.pk)
    for file_name, listed_ids in later.values_list("file_name", "undo_data__classes"):
        if not class_ids.isdisjoint(listed_ids):
            raise InputError([Problem(TranslatableText(_LATER_UPLOAD, {"file": file_name}))])
