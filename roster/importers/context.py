"""One import's state: its changeset, its id matching, and the college that limits its owner."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import Q

from core.campus.models import College, Role, Student, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.parse_report import AddressedRecord
from core.uploads.identities import PersonReference, resolve_upload_ids
from core.uploads.importers import ImportResult
from core.uploads.models import Upload, UploadStatus
from roster.importers.bulk import COLLEGES, STUDENTS, BulkTable
from roster.importers.changeset import Changeset, drop_blank_values
from roster.parsers.classes import ClassRow
from roster.parsers.records import KEEP_ONE_ROW, ROWS_DISAGREE
from roster.parsers.staff import StaffRow
from roster.parsers.students import StudentRow
from roster.permissions import get_writable_college

_MAX_LISTED_PROBLEMS = 1000  # more would only slow the page that lists them

_OUT_OF_SCOPE = TranslatableText(
    N_("This row is for another college, or is stored already outside yours.")
)
_ASK_OFFICE = TranslatableText(N_("Delete the row, or ask the office to upload it."))


class ImportContext:
    def __init__(self, upload: Upload) -> None:
        self.upload = upload
        self.result = ImportResult()
        self.changeset = Changeset(self.result)
        self.college = get_writable_college(upload.owner)
        """The only college that the owner may write to, or None if they may write to all."""

    def resolve_staff_ids(self, identities: Iterable[PersonReference]) -> dict[str, str]:
        """Return the staff number to use for each teacher or counsellor whom the rows refer to."""
        return resolve_upload_ids(self.upload, User, identities, self.result.notes)

    def resolve_people[R: (StaffRow, StudentRow)](
        self, model: type[User | Student], rows: Sequence[R], id_field: str
    ) -> list[R]:
        """Return `rows` with resolved ids, combining the rows that turn out to be one person."""
        identities = (
            PersonReference(getattr(row, id_field), row.name, row.sheet, row.cell) for row in rows
        )
        ids = resolve_upload_ids(
            self.upload, model, identities, self.result.notes, one_row_per_person=True
        )
        rows_by_id: dict[str, R] = {}
        conflicts = []
        for row in rows:
            file_id = getattr(row, id_field)
            resolved_id = ids[file_id]
            new_id: dict[str, Any] = {id_field: resolved_id}
            resolved = row if resolved_id == file_id else replace(row, **new_id)
            if earlier := rows_by_id.get(resolved_id):
                combined = _fill_blanks(earlier, resolved)
                if combined != _fill_blanks(resolved, earlier):
                    conflicts += [(earlier, resolved_id), (row, file_id)]
                resolved = combined
            rows_by_id[resolved_id] = resolved
        reject_rows(conflicts, ROWS_DISAGREE, KEEP_ONE_ROW)
        return list(rows_by_id.values())

    def resolve_colleges(
        self, table: BulkTable, rows: Sequence[tuple[StaffRow | StudentRow | ClassRow, str]]
    ) -> list[int | None]:
        """Return the college id for each (row, its key in `table`).

        For the office this creates new colleges. For college staff it is always their own, and a
        row of any other college raises `InputError`.
        """
        if not (college := self.college):
            names = dict.fromkeys(row.college for row, _key in rows if row.college)
            pks = self.changeset.merge_rows(COLLEGES, ({"name": name} for name in names))
            return [pks.get(row.college) for row, _key in rows]
        writable = Q(college=college)
        if table is STUDENTS:  # a teacher's gradebook must not keep a college from its students
            writable |= Q(college=None, is_confirmed=False)
        outside = table.model._default_manager.exclude(writable).order_by()
        outside_keys = set(outside.values_list(*table.key_fields, flat=True))
        if table is STUDENTS:
            outside_keys -= _find_gradebook_students(college)
        rejected = [
            (row, key)
            for row, key in rows
            if key in outside_keys or (row.college or college.name) != college.name
        ]
        reject_rows(rejected, _OUT_OF_SCOPE, _ASK_OFFICE)
        return [college.pk] * len(rows)


def reject_rows(
    rows: Sequence[tuple[AddressedRecord, str]], message: TranslatableText, remedy: TranslatableText
) -> None:
    """Raise `InputError` unless `rows` is empty. Each row comes with the value to show for it."""
    if rows:
        problems = (
            Problem(message, remedy, row.sheet, row.cell, value)
            for row, value in rows[:_MAX_LISTED_PROBLEMS]
        )
        raise InputError(problems, count=len(rows))


def _find_gradebook_students(college: College) -> set[str]:
    """Return the numbers of the students with no college whom staff added in its gradebooks."""
    gradebooks = Upload.objects.filter(
        kind="gradebook", status=UploadStatus.STORED, owner__grants__role=Role.COLLEGE
    )
    course_codes = set(college.course_set.values_list("code", flat=True))
    pks = {
        pk
        for options, undo_data in gradebooks.values_list("options", "undo_data").iterator()
        if options["course"].strip() in course_codes
        for key in ("students", "confirmed_students")
        for pk in undo_data.get(key, [])
    }
    students = Student.objects.filter(college=None).order_by().values_list("pk", "number")
    return {number for pk, number in students if pk in pks}


def _fill_blanks[R: (StaffRow, StudentRow)](row: R, other: R) -> R:
    return replace(row, **(drop_blank_values(vars(other)) | drop_blank_values(vars(row))))
