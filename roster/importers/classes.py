"""Storing a term's list of classes, with their courses and teachers."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.forms import build_term_field
from core.campus.models import Role, Term, User
from core.i18n import N_
from core.spreadsheets import Book, ParseOptions
from core.spreadsheets.terms import check_term
from core.uploads.identities import PersonReference
from core.uploads.importers import TemplateTable, UploadOptionsForm, register_importer
from core.uploads.models import Upload
from roster.importers.base import RosterImporter
from roster.importers.bulk import CLASSES, COURSES, Row
from roster.importers.changeset import drop_blank_values
from roster.importers.context import ImportContext
from roster.importers.staff import ensure_staff
from roster.parsers.classes import ClassRow, build_template, read_classes
from roster.parsers.records import ParsedRecords
from roster.parsers.terms import list_term_codes

_INCONSISTENT_COURSES = N_(
    "Courses whose name, type or college differs between rows: %(count)s. The first row counts."
)
_CONFIRMED = N_("Classes from teachers' gradebooks that are now confirmed: %(count)s.")


class ClassImportOptionsForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        self.fields["term"] = build_term_field()


@register_importer
class ClassImporter(RosterImporter[ClassRow]):
    name = "classes"
    title = _("Classes")
    description = _(
        "A row for each class of a term: course code and class, and if you like the course's name, "
        "type and college, the teachers' staff numbers and the enrolment. A blank cell changes "
        "nothing."
    )
    target_form = ClassImportOptionsForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return build_template()

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedRecords[ClassRow]:
        return read_classes(book, options)

    def store_rows(self, rows: list[ClassRow], context: ImportContext) -> None:
        term = Term.objects.get_or_create_by_code(context.upload.options["term"])
        check_term(list_term_codes(rows), term.code)
        course_pks = _store_courses(rows, context)
        rows = _join_digit_groups(rows)
        teacher_pks = _store_teachers(rows, context)
        classes = (
            {
                "term_id": term.pk,
                "course_id": course_pks[row.course],
                "name": row.class_name,
                "enrolment": row.enrolment,
                "teachers": sorted({teacher_pks[file_id] for file_id in row.teacher_ids or ()}),
            }
            for row in rows
        )
        context.changeset.merge_rows(CLASSES, classes, term=term)
        context.changeset.confirm_listed_rows(CLASSES, _CONFIRMED)

    def get_result_url(self, upload: Upload) -> str:
        return reverse("roster:classes", query={"term": upload.options["term"]})


def _store_courses(rows: Sequence[ClassRow], context: ImportContext) -> dict[str, int]:
    """Store the courses of `rows`, and return primary keys by course code."""
    college_ids = context.resolve_colleges(COURSES, [(row, row.course) for row in rows])
    courses: dict[str, Row] = {}
    inconsistent_codes = set()
    for row, college_id in zip(rows, college_ids, strict=True):
        current = drop_blank_values(
            {"name": row.course_name, "kind": row.course_type, "college_id": college_id}
        )
        earlier = courses.get(row.course, {"code": row.course})
        courses[row.course] = current | earlier
        if courses[row.course] != earlier | current:
            inconsistent_codes.add(row.course)
    context.changeset.add_note(_INCONSISTENT_COURSES, len(inconsistent_codes))
    return context.changeset.merge_rows(COURSES, courses.values())


def _join_digit_groups(rows: Sequence[ClassRow]) -> list[ClassRow]:
    """Read the teachers 101,102 as the one id 101102 if the roster has it, and neither of those."""
    numbers = set(User.objects.values_list("username", flat=True))

    def join_ids(row: ClassRow) -> ClassRow:
        ids = row.teacher_ids or ()
        is_grouped = all(len(part) == 3 and part.isdigit() and part not in numbers for part in ids)
        joined = "".join(ids)
        return replace(row, teacher_ids=(joined,)) if is_grouped and joined in numbers else row

    return list(map(join_ids, rows))


def _store_teachers(rows: Sequence[ClassRow], context: ImportContext) -> dict[str, int]:
    """Store the teachers of `rows`, and return primary keys by id as the file spells it."""
    numbers = context.resolve_staff_ids(
        PersonReference(file_id, "", row.sheet, row.cell)
        for row in rows
        for file_id in row.teacher_ids or ()
    )
    teachers = ({"username": number} for number in dict.fromkeys(numbers.values()))
    pks = ensure_staff(teachers, Role.TEACHER, context)
    return {file_id: pks[number] for file_id, number in numbers.items()}
