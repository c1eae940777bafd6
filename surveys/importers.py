"""A closed survey enters its round as an upload, so it is stored, listed and scored like one."""

from collections.abc import Mapping
from typing import Any, NoReturn

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.importers import ImportResult, register_importer
from core.uploads.models import Upload
from evaluation.importers import rating_batches
from evaluation.importers.overlap import RatingOverlap
from evaluation.importers.round_base import RoundImporter
from evaluation.importers.teachers import TeacherMatch
from evaluation.models import ClassRatings
from surveys.services.closing import UPLOAD_KIND, SurveyBatch

_REPLACED = N_(
    "These responses replace uploaded class means or ratings by another scheme, to which they "
    "cannot be added."
)


@register_importer
class SurveyImporter(RoundImporter[SurveyBatch]):
    name = UPLOAD_KIND
    title = description = _("Online survey")
    # No role may upload or undo one: the batch is the only copy of the responses.
    roles = ()

    def build_template(self, options: Mapping[str, Any]) -> NoReturn:
        raise TypeError("An upload of kind 'survey' has no file, and so no template.")

    def parse_file(self, book: Book, choices: ParseOptions, upload: Upload) -> NoReturn:
        raise TypeError("An upload of kind 'survey' has no file to parse.")

    def store_contents(self, contents: SurveyBatch, upload: Upload) -> ImportResult:
        result = ImportResult()
        self.lock_target_round(upload, result)
        # The teachers are known by id, and a response that equals a stored one is still new.
        rating_batches.store_batch(
            contents.ratings,
            TeacherMatch(rows=(), numbers=(), names={}, staff={}, notes=()),
            contents.teacher_ids,
            RatingOverlap(),
            contents.assignment,
            upload,
            result,
        )
        if upload.options["mode"] == rating_batches.REPLACE:
            result.notes.append(TranslatableText(_REPLACED))
        return result

    def get_stored_rows(self, upload: Upload) -> QuerySet[ClassRatings]:
        return ClassRatings.objects.filter(batch__upload=upload)
