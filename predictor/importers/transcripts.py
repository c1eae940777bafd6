"""Storing and undoing a registry's transcript. `Upload.undo_data` has the "created_students"."""

from collections.abc import Mapping
from itertools import batched
from typing import Any

from django import forms
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.bulk import MAX_QUERY_PARAMETERS, delete_unreferenced
from core.campus.models import Role, Student
from core.campus.services import lock_roster
from core.i18n import N_
from core.spreadsheets import Book, ParseOptions
from core.uploads.identities import IdentityQuestionsForm
from core.uploads.importers import Importer, ImportResult, TemplateTable, register_importer
from core.uploads.models import Upload
from predictor import tasks
from predictor.importers.classes import build_error
from predictor.models import (
    CreditWarning,
    TermForecast,
    TranscriptBatch,
    lock_transcripts,
)
lazy from predictor.importers.transcript_updates import (
    TranscriptContents,
    read_contents,
    store_update,
)

_LATER_UPLOAD = N_("The later upload of %(file)s lists some of the same rows. Undo that one first.")
_SUPERSEDED = N_(
    "The later upload of %(file)s is stored already, and lists some of the same students and "
    "terms. If this file should override it, upload this file again."
)


class TranscriptSettingsForm(IdentityQuestionsForm):
    def configure_fields(self) -> None:
        if self.upload and self.upload.overlaps:
            self.fields["mode"] = forms.ChoiceField(
                label=_("Stored marks of these students and terms that the file omits"),
                choices={"add": _("Keep them"), "replace": _("Remove them")},
                initial="add",
                widget=forms.RadioSelect,
                required=False,
            )


@register_importer
class TranscriptImporter(Importer["TranscriptContents"]):
    name = "transcripts"
    title = _("Transcripts")
    description = _(
        "The registry's export, with a row for each attempt: student number, term, course, credits "
        "and mark. It may repeat earlier files: only new and corrected marks are stored."
    )
    roles = (Role.OFFICE,)
    settings_form = TranscriptSettingsForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        headers = "学号 姓名 学期 课程代码 课程名称 课程性质 学分 成绩 补考成绩"
        identity = ["S0000001", "示例学生", "2026-2027-1"]
        return headers.split(), [
            [*identity, "C101", "高等数学", "必修", 5, 52, 68],
            [*identity, "C302", "古代文学", "选修", 2, "良好", ""],
        ]

    def parse_file(self, book: Book, options: ParseOptions, upload: Upload) -> TranscriptContents:
        return read_contents(book, options, upload)

    def store_contents(self, contents: TranscriptContents, upload: Upload) -> ImportResult:
        with lock_roster():
            lock_transcripts()
            result = store_update(contents, upload)
            if result.changes:
                _check_no_later_batch(TranscriptBatch.objects.get(upload=upload), _SUPERSEDED)
        return result

    def undo_import(self, upload: Upload) -> None:
        with lock_roster():
            lock_transcripts()
            batch = TranscriptBatch.objects.get(upload=upload)
            _check_no_later_batch(batch, _LATER_UPLOAD)
            batch.parts.all().delete()
            batch.delete()
            created_ids = upload.undo_data["created_students"]
            for ids in batched(created_ids, MAX_QUERY_PARAMETERS, strict=False):
                created = Student.objects.filter(pk__in=ids, is_confirmed=False)
                CreditWarning.objects.filter_proposed().filter(student__in=created).delete()
                delete_unreferenced(created, ignore=[TermForecast])

    def enqueue_follow_up(self, upload: Upload) -> None:
        tasks.enqueue_credit_updates()

    def get_result_url(self, upload: Upload) -> str:
        return reverse("predictor:credit-warnings")


def _check_no_later_batch(batch: TranscriptBatch, text: str) -> None:
    """Raise InputError with `text` if a later upload lists a term and a student of `batch`."""
    later_batches = TranscriptBatch.objects.filter(pk__gt=batch.pk).order_by("-pk")
    for later in later_batches.select_related("upload").defer("courses", "upload__undo_data"):
        shared_parts = later.parts.filter(student__in=batch.parts.values("student"))
        if not set(later.terms).isdisjoint(batch.terms) and shared_parts.exists():
            raise build_error(text, file=later.upload.file_name)
