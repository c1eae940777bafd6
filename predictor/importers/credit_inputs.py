"""Storing and undoing planned credits and disciplinary records.

Every row of a file is stored, even an unchanged one, so uploads can be undone in any order.
"""

from collections.abc import Mapping
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.bulk import insert_rows
from core.campus.models import Role, Student
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.identities import IdentityQuestionsForm, PersonReference, resolve_upload_ids
from core.uploads.importers import (
    Importer,
    ImportResult,
    ParsedFile,
    TemplateTable,
    register_importer,
)
from core.uploads.models import Upload
from predictor import tasks
from predictor.models import DisciplinaryStatus, PlannedCredits
from predictor.queries.transcripts import load_plans, load_student_facts
lazy from predictor.parsers.credit_inputs import (
    ParsedDisciplinaryRecords,
    ParsedPlans,
    read_disciplinary_records,
    read_plans,
)

_UNKNOWN_MAJORS = N_("No student on the roster has these majors: %(majors)s.")
_UNKNOWN_STUDENT = TranslatableText(N_("No student has this number."))
_UPLOAD_STUDENTS = TranslatableText(N_("Correct the number, or upload the list of students first."))


class CreditInputImporter[C: ParsedFile](Importer[C]):
    model: type[PlannedCredits | DisciplinaryStatus]
    roles = (Role.OFFICE,)

    def undo_import(self, upload: Upload) -> None:
        self.model._default_manager.filter(upload=upload).delete()

    def enqueue_follow_up(self, upload: Upload) -> None:
        tasks.enqueue_credit_updates()

    def get_result_url(self, upload: Upload) -> str:
        return reverse("predictor:credit-warnings")


@register_importer
class PlannedCreditsImporter(CreditInputImporter["ParsedPlans"]):
    name = "planned-credits"
    title = _("Planned credits")
    description = _(
        "A row for each major and semester, with that semester's planned credits. Only a credit "
        "rule that compares with the plan needs it."
    )
    model = PlannedCredits

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        rows = [["示例专业", 2026, 1, 22], ["示例专业", 2026, 2, 24.5]]
        return ["专业", "入学年份", "学期", "计划学分"], rows

    def parse_file(self, book: Book, options: ParseOptions, upload: Upload) -> ParsedPlans:
        return read_plans(book, options)

    def store_contents(self, contents: ParsedPlans, upload: Upload) -> ImportResult:
        plans, result = load_plans(), ImportResult()
        rows, changed_count = [], 0
        for key, value in contents.credits.items():
            rows.append(key._asdict() | {"credits": value, "upload_id": upload.pk})
            changed_count += plans.get((key.major, key.entry_year), {}).get(key.semester) != value
        insert_rows(PlannedCredits, rows)
        if changed_count:
            text = N_("Semesters whose planned credits are new or changed: %(count)s.")
            result.changes.append(TranslatableText(text, {"count": changed_count}))
        roster_majors = Student.objects.order_by().values_list("major", flat=True).distinct()
        if majors := {key.major for key in contents.credits}.difference(roster_majors):
            result.notes.append(
                TranslatableText(_UNKNOWN_MAJORS, {"majors": tuple(sorted(majors))})
            )
        return result


@register_importer
class DisciplinaryRecordImporter(CreditInputImporter["ParsedDisciplinaryRecords"]):
    name = "disciplinary-records"
    title = _("Disciplinary records")
    description = _(
        "A row for each record: student number, the sanction, and whether it was revoked. Only "
        "whether a student has one in force is stored."
    )
    model = DisciplinaryStatus
    settings_form = IdentityQuestionsForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return ["学号", "姓名", "处分", "是否解除"], [["S0000001", "示例学生", "警告", "否"]]

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedDisciplinaryRecords:
        return read_disciplinary_records(book, options)

    def store_contents(self, contents: ParsedDisciplinaryRecords, upload: Upload) -> ImportResult:
        result = ImportResult()
        references = (
            PersonReference(row.student_id, row.student_name, row.sheet, row.cell)
            for row in contents.rows
        )
        numbers = resolve_upload_ids(upload, Student, references, result.notes)
        ids = dict(Student.objects.order_by().values_list("number", "pk"))
        if unknown_rows := [row for row in contents.rows if numbers[row.student_id] not in ids]:
            raise InputError(
                Problem(_UNKNOWN_STUDENT, _UPLOAD_STUDENTS, row.sheet, row.cell, row.student_id)
                for row in unknown_rows
            )
        listed_ids = {ids[number] for number in numbers.values()}
        in_force_ids = {ids[numbers[row.student_id]] for row in contents.rows if row.is_in_force}
        _plans, stored_ids = load_student_facts()
        counts = {
            N_("Students who now have a disciplinary record: %(count)s."): len(
                in_force_ids - stored_ids
            ),
            N_("Students who no longer have a disciplinary record: %(count)s."): len(
                (listed_ids & stored_ids) - in_force_ids
            ),
        }
        result.changes = [
            TranslatableText(text, {"count": count}) for text, count in counts.items() if count
        ]
        rows = [
            {"upload_id": upload.pk, "student_id": pk, "is_in_force": pk in in_force_ids}
            for pk in listed_ids
        ]
        insert_rows(DisciplinaryStatus, rows)
        return result
