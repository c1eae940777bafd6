"""Uploading the overall grades that supervisors gave."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.bulk import insert_rows
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.spreadsheets.terms import check_term
from core.uploads.importers import ImportResult, TemplateTable, register_importer
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.importers import teachers
from evaluation.importers.round_base import MAX_CLASSES, RoundImporter, check_limit
from evaluation.models import SupervisorGrade
from evaluation.parsers import supervisor_grades as parsers
from evaluation.queries.observations import get_effective_grades


@register_importer
class SupervisorGradesImporter(RoundImporter[parsers.ParsedSupervisorGrades]):
    name = "supervisor-grades"
    title = _("Supervisors' grades")
    description = _(
        "A row for each teacher, with the overall grade that supervisors gave. A network can "
        "learn from these; they enter no score."
    )

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return parsers.build_template()

    def parse_file(
        self, book: Book, choices: ParseOptions, upload: Upload
    ) -> parsers.ParsedSupervisorGrades:
        return parsers.read_supervisor_grades(book, choices)

    def store_contents(
        self, contents: parsers.ParsedSupervisorGrades, upload: Upload
    ) -> ImportResult:
        text = N_("The file has %(count)s teachers. One file may have at most %(limit)s.")
        check_limit(len(contents.grades), MAX_CLASSES, text)
        check_term((row.term for row in contents.grades), upload.options["term"])
        result = ImportResult()
        round_ = self.lock_target_round(upload, result)
        stored = dict(get_effective_grades(round_).values_list("teacher", "grade"))
        match = teachers.match_teachers(contents.grades, upload)
        teacher_ids = teachers.store_teachers(match, upload.owner, result)
        grades: dict[int, str] = {}
        for row, teacher_id in zip(contents.grades, teacher_ids, strict=True):
            if teacher_id == upload.owner_id:
                if stored.get(teacher_id) != row.grade:
                    teachers.reject_rows([row], teachers.OWN_RESULT)
            # One teacher may have a name in one row and a staff number in another.
            elif grades.setdefault(teacher_id, row.grade) != row.grade:
                text = N_("This teacher is listed more than once, with different grades.")
                teachers.reject_rows([row], TranslatableText(text))
        if grades.items() <= stored.items():
            return result
        # Unchanged grades are stored too, so that they survive the undo of an earlier upload.
        common = {"round_id": round_.pk, "upload_id": upload.pk}
        insert_rows(
            SupervisorGrade,
            [common | {"teacher_id": pk, "grade": grade} for pk, grade in grades.items()],
        )
        changed_ids = [pk for pk, grade in grades.items() if stored.get(pk, grade) != grade]
        for pk in changed_ids:
            result.record_change("grade", pk, stored[pk], grades[pk])
        counts = {"new": len(grades.keys() - stored.keys()), "changed": len(changed_ids)}
        text = N_("Supervisors' grades that are new: %(new)s. Changed: %(changed)s.")
        result.changes.append(TranslatableText(text, counts))
        return result

    def get_stored_rows(self, upload: Upload) -> QuerySet[SupervisorGrade]:
        return SupervisorGrade.objects.filter(upload=upload)

    def get_result_url(self, upload: Upload) -> str:
        is_office = permissions.has_full_scope(upload.owner)
        if is_office and not upload.is_open and (round_ := self.find_target_round(upload)):
            return reverse("evaluation:round-grades", args=[round_.pk])
        return super().get_result_url(upload)
