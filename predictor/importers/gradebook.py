"""The importer for gradebook uploads."""

from collections.abc import Mapping
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.models import Course, TeachingClass, User
from core.i18n import TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.english_templates import ENGLISH_CELLS
from core.uploads.importers import (
    Importer,
    ImportResult,
    TemplateTable,
    build_undo_scope_error,
    register_importer,
)
from core.uploads.models import Upload, UploadStatus
from predictor.importers import storage
from predictor.importers.forms import GradebookOptionsForm, GradebookTargetForm
from predictor.importers.limits import check_gradebook_size
from predictor.models import AlertRules, GradebookSnapshot
from predictor.parsers.gradebook import ParsedGradebook, build_template, read_gradebook
from predictor.permissions import TEACHING_ROLES, can_edit_marks, oversees_course
from predictor.queries.forecast_summary import describe_forecasts
from predictor.tasks import forecast_course


@register_importer
class GradebookImporter(Importer[ParsedGradebook]):
    name = "gradebook"
    title = _("Gradebook")
    description = _(
        "A row for each student and a column for each piece of work. Upload a past term's, with "
        "its exam marks, to learn from; then this term's, again whenever it has grown."
    )
    roles = TEACHING_ROLES
    is_primary = True
    target_form = GradebookTargetForm
    settings_form = GradebookOptionsForm
    # These are not shared, because an indicator in another template may have such a name.
    english_cells = ENGLISH_CELLS | {
        "考勤": "Attendance",
        "课堂表现": "Participation",
        "作业1": "Homework 1",
        "作业2(满分20)": "Homework 2 (out of 20)",
        "期中": "Midterm",
        "期末": "Final exam",
    }

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return build_template()

    def parse_file(self, book: Book, choices: ParseOptions, upload: Upload) -> ParsedGradebook:
        options = {
            name: upload.options[name]
            for name in ("target", "full_marks", "weighted")
            if upload.options.get(name)
        }
        gradebook = read_gradebook(book, choices, **options)
        check_gradebook_size(gradebook, upload)
        rules = AlertRules.objects.filter(course__code=upload.options["course"].strip())
        if grade_points := rules.values_list("grade_points", flat=True).first():
            return read_gradebook(book, choices, grade_points=grade_points, **options)
        return gradebook

    def store_contents(self, contents: ParsedGradebook, upload: Upload) -> ImportResult:
        return storage.store_gradebook(contents, upload)

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        created = TeachingClass.objects.filter(pk__in=upload.undo_data.get("classes", []))
        class_ids = _get_class_ids(upload) | set(created.values_list("pk", flat=True))
        changed_roster = any(
            upload.undo_data.get(key) for key in ("confirmed_students", "confirmed_classes")
        )
        if not can_edit_marks(user, class_ids) or (
            changed_roster
            and not all(oversees_course(user, course) for course in _find_courses(upload))
        ):
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        for course in _find_courses(upload):
            storage.undo_gradebook(course, upload)

    def enqueue_follow_up(self, upload: Upload) -> None:
        for course in _find_courses(upload):
            forecast_course.enqueue(course_id=course.pk)

    def describe_follow_up(self, upload: Upload) -> list[TranslatableText]:
        snapshots = GradebookSnapshot.objects.in_progress()
        if upload.status == UploadStatus.STORED and (own := snapshots.filter(upload=upload)):
            return describe_forecasts(own)
        # The file was history, or was stored already: either way the whole course was updated.
        return describe_forecasts(
            snapshots.filter(teaching_class__course__in=_find_courses(upload))
        )

    def get_result_url(self, upload: Upload) -> str:
        class_ids = _get_class_ids(upload)
        if len(class_ids) == 1:
            return reverse("predictor:class", args=[class_ids.pop()])
        return reverse("predictor:classes")


def _find_courses(upload: Upload) -> list[Course]:
    """Return the upload's course, or nothing if it has been deleted. Its code may have changed."""
    by_marks = Course.objects.filter(teachingclass__in=_get_class_ids(upload)).distinct()
    return list(by_marks or Course.objects.filter(code=upload.options["course"].strip()))


def _get_class_ids(upload: Upload) -> set[int]:
    snapshots = GradebookSnapshot.objects.filter(upload=upload.pk)
    return set(snapshots.values_list("teaching_class", flat=True))
