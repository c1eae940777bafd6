"""Storing a list of students."""

from collections.abc import Mapping
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student
from core.campus.signals import student_majors_changed, student_statuses_changed
from core.i18n import N_
from core.spreadsheets import Book, ParseOptions
from core.spreadsheets.terms import parse_entry_year
from core.uploads.importers import TemplateTable, register_importer
from core.uploads.models import Upload
from roster.importers.base import RosterImporter
from roster.importers.bulk import STUDENTS
from roster.importers.changeset import get_row_changes
from roster.importers.context import ImportContext
from roster.importers.counsellors import resolve_counsellors
from roster.parsers.records import ParsedRecords
from roster.parsers.students import StudentRow, build_template, read_students

_CONFIRMED = N_("Students from teachers' gradebooks who are now confirmed: %(count)s.")

_INVALID_YEARS = N_("Years of entry that are not a year such as 2026, and are ignored: %(count)s.")


@register_importer
class StudentImporter(RosterImporter[StudentRow]):
    name = "students"
    title = _("Students")
    description = _(
        "A row for each student: student number and name, and if you like email, home class, "
        "college, major, year of entry, counsellor, parent's email and phone, and enrolment "
        "status. A blank cell changes nothing."
    )

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return build_template()

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedRecords[StudentRow]:
        return read_students(book, options)

    def store_rows(self, rows: list[StudentRow], context: ImportContext) -> None:
        rows = context.resolve_people(Student, rows, "student_id")
        college_ids = context.resolve_colleges(STUDENTS, [(row, row.student_id) for row in rows])
        counsellor_ids = resolve_counsellors(rows, context)
        entry_years = {
            text: parse_entry_year(text) for text in {row.entry_year for row in rows} if text
        }
        invalid_count = sum(entry_years[row.entry_year] is None for row in rows if row.entry_year)
        context.changeset.add_note(_INVALID_YEARS, invalid_count)
        students = (
            {
                "number": row.student_id,
                "name": row.name,
                "email": row.email,
                "cohort": row.class_name,
                "college_id": college_id,
                "counsellor_id": counsellor_id,
                "parent_email": row.parent_email,
                "status": row.status,
                "major": row.major,
                "entry_year": entry_years.get(row.entry_year or ""),
                "parent_phone": row.parent_phone,
            }
            for row, college_id, counsellor_id in zip(
                rows, college_ids, counsellor_ids, strict=True
            )
        )
        context.changeset.merge_rows(STUDENTS, students)
        context.changeset.confirm_listed_rows(STUDENTS, _CONFIRMED)

    def enqueue_follow_up(self, upload: Upload) -> None:
        super().enqueue_follow_up(upload)
        changes = get_row_changes(upload.undo_data, STUDENTS)
        changed_fields = {name for change in changes for name in change.old_values or ()}
        if "status" in changed_fields:
            student_statuses_changed.send(Student)
        if changed_fields & {"major", "entry_year"}:
            student_majors_changed.send(Student)

    def get_result_url(self, upload: Upload) -> str:
        return reverse("roster:students")
