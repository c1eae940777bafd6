"""Uploading the visits that a college has arranged."""

import contextlib
import datetime
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus.forms import build_term_field
from core.campus.models import MANAGER_ROLES, Term, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.identifiers import match_identifier, names_conflict, normalize_identifier
from core.spreadsheets import Book, ParseOptions, cells
from core.spreadsheets.terms import check_term
from core.uploads.importers import (
    Importer,
    ImportResult,
    TemplateTable,
    UploadOptionsForm,
    build_undo_scope_error,
    register_importer,
)
from core.uploads.models import Upload, UploadStatus
from evaluation import emails, permissions
from evaluation.models import Observation
from evaluation.parsers import visit_assignments as parsers
from evaluation.parsers.visit_assignments import ParsedVisitAssignments, VisitAssignmentRow
from evaluation.queries.visits import get_eligible_observers, get_taught_classes
from evaluation.services.visit_planning import store_assigned_visits

_SHARED_IDS_KEY = "shared_visit_ids"


class VisitTermForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        self.fields["term"] = build_term_field()


@register_importer
class VisitAssignmentsImporter(Importer[ParsedVisitAssignments]):
    name = "visit-assignments"
    title = _("Visit assignments")
    description = _(
        "A row for each classroom visit, with its observer and teacher. The class, date, periods "
        "and room are optional."
    )
    roles = MANAGER_ROLES
    target_form = VisitTermForm

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return parsers.build_template()

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedVisitAssignments:
        return parsers.read_visit_assignments(book, options)

    def store_contents(self, contents: ParsedVisitAssignments, upload: Upload) -> ImportResult:
        check_term([contents.term], upload.options["term"])
        term = Term.objects.get_or_create_by_code(upload.options["term"])
        resolver = _VisitResolver(term, upload)
        visits = []
        problems: list[Problem] = []
        for row in contents.rows:
            try:
                visits.append(resolver.build_visit(row))
            except InputError as error:
                problems += error.problems
        if problems:
            raise InputError(problems)
        result = ImportResult(subject=term.code)
        pending = Observation.objects.filter_pending().filter(term=term, upload__isnull=False)
        earlier_pairs = {pk: pair for pk, *pair in pending.values_list("pk", "rater", "teacher")}
        created, existing_ids = store_assigned_visits(
            term, resolver.drop_completed(visits), upload.owner
        )
        result.undo_data = {_SHARED_IDS_KEY: existing_ids}
        for visit in created:
            result.record_change(visit.rater_id, visit.teacher_id, visit.teaching_class_id)
        if created:
            text = N_("Visits to assign: %(count)s. Observers: %(observers)s.")
            counts = {
                "count": len(created),
                "observers": len({visit.rater_id for visit in created}),
            }
            result.changes.append(TranslatableText(text, counts))
        if skipped_count := len(visits) - len(created):
            text = N_("Rows whose visit is assigned already: %(count)s.")
            result.notes.append(TranslatableText(text, {"count": skipped_count}))
        omitted_pairs = {tuple(earlier_pairs[pk]) for pk in earlier_pairs.keys() - existing_ids}
        if count := sum((visit.rater_id, visit.teacher_id) in omitted_pairs for visit in created):
            text = N_(
                "Rows whose observer already has another pending visit to that teacher: %(count)s. "
                "If this file corrects an earlier one, undo the earlier upload too. The visits "
                "that are in both files stay."
            )
            result.notes.append(TranslatableText(text, {"count": count}))
        return result

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        teachers = _get_pending_visits(upload).values_list("teacher", "teacher__college")
        if not all(permissions.can_change_ratings(user, *teacher) for teacher in teachers):
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        """Delete the pending visits that no other upload lists. Logged ones stay."""
        others = Upload.objects.filter(
            kind=self.name, status=UploadStatus.STORED, options__term=upload.options["term"]
        )
        for other in others.exclude(pk=upload.pk).order_by("pk"):
            shared_ids = other.undo_data.get(_SHARED_IDS_KEY, [])
            _get_pending_visits(upload).filter(pk__in=shared_ids).update(upload=other)
        _get_pending_visits(upload).delete()

    def enqueue_follow_up(self, upload: Upload) -> None:
        observer_ids = _get_pending_visits(upload).values("rater")
        emails.send_visit_assignments(list(User.objects.filter(pk__in=observer_ids)))

    def get_result_url(self, upload: Upload) -> str:
        return reverse("evaluation:visits", query={"term": upload.options.get("term", "")})


def _get_pending_visits(upload: Upload) -> QuerySet[Observation]:
    return Observation.objects.filter(upload=upload, answered=None)


def _build_error(row: VisitAssignmentRow, field: str, value: str, text: str) -> InputError:
    return InputError([Problem(TranslatableText(text), None, *row.addresses[field], value)])


class _VisitResolver:
    """Matches rows to stored staff and classes, within the scope of the upload's owner."""

    def __init__(self, term: Term, upload: Upload) -> None:
        self._term, self._upload = term, upload
        self._staff_by_key: dict[str, dict[str, User]] = defaultdict(dict)
        self._staff_by_name: dict[str, list[User]] = defaultdict(list)
        for user in User.objects.unmerged().only("username", "name", "college"):
            self._staff_by_key[normalize_identifier(user.username)][user.username] = user
            self._staff_by_name[cells.parse_label(user.name)].append(user)
        self._classes_by_teacher: dict[int, dict[int, tuple[str, ...]]] = defaultdict(dict)
        fields = [f"teachingclass__{name}" for name in ("course__code", "course__name", "name")]
        taught_classes = get_taught_classes(term).values_list("user", "teachingclass", *fields)
        for teacher_id, class_id, *labels in taught_classes:
            self._classes_by_teacher[teacher_id][class_id] = tuple(labels)
        self._observer_ids_by_college: dict[int | None, set[int]] = {}

    def build_visit(self, row: VisitAssignmentRow) -> Observation:
        """Return the unsaved visit of `row`, or raise `InputError` for its first fault."""
        owner = self._upload.owner
        teacher = self._resolve_person(row, "teacher", row.teacher_id, row.teacher_name)
        observer = self._resolve_person(row, "observer", row.observer_id, row.observer_name)
        if teacher == owner:
            text = N_("Nobody may arrange visits to their own classes. Ask a colleague.")
            raise _build_error(row, "teacher", str(teacher), text)
        if not permissions.can_manage_college(owner, teacher.college_id):
            text = N_("This teacher is not in your college.")
            raise _build_error(row, "teacher", str(teacher), text)
        class_id = self._resolve_class(row, teacher)
        if observer == teacher or class_id in self._classes_by_teacher[observer.pk]:
            text = N_("Nobody may visit their own class.")
            raise _build_error(row, "observer", str(observer), text)
        if observer.pk not in self._get_observer_ids(teacher.college_id):
            text = N_(
                "This person may not visit this teacher's college. The office can give them an "
                "observer's role, or a quota for every college."
            )
            raise _build_error(row, "observer", str(observer), text)
        first_period, last_period = row.periods or (None, None)
        return Observation(
            term=self._term,
            teacher=teacher,
            rater=observer,
            teaching_class_id=class_id,
            date=self._resolve_date(row),
            first_period=first_period,
            last_period=last_period,
            room=row.room,
            upload=self._upload,
        )

    def drop_completed(self, visits: list[Observation]) -> list[Observation]:
        """Drop the undated `visits` that an earlier upload assigned and that are logged."""
        logged = Observation.objects.filter_logged().filter(term=self._term, upload__isnull=False)
        keys: set[tuple[int, int, int | None]] = set(
            logged.values_list("rater", "teacher", "teaching_class")
        )
        keys |= {(rater_id, teacher_id, None) for rater_id, teacher_id, _class_id in keys}
        return [
            visit
            for visit in visits
            if visit.date or (visit.rater_id, visit.teacher_id, visit.teaching_class_id) not in keys
        ]

    def _resolve_person(self, row: VisitAssignmentRow, field: str, number: str, name: str) -> User:
        if number:
            candidates = self._staff_by_key[normalize_identifier(number)]
            username = match_identifier(number, candidates)
            matches = [candidates[username]] if username else []
        else:
            matches = self._staff_by_name[name]
        if not matches:
            text = N_("The staff list has no such person. Give one person in each row.")
        elif len(matches) > 1:
            text = N_("Several members of staff have this name. Give the staff number.")
        elif names_conflict(name, cells.parse_label(matches[0].name)):
            text = N_("The staff list has another name for this staff number.")
        else:
            return matches[0]
        raise _build_error(row, field, number or name, text)

    def _resolve_class(self, row: VisitAssignmentRow, teacher: User) -> int | None:
        """Return the id of the one class that `row` names, or None if the observer is to choose."""
        if not (row.course or row.course_name or row.class_name):
            return None
        matches = [
            class_id
            for class_id, (code, course_name, name) in self._classes_by_teacher[teacher.pk].items()
            if (row.course or row.course_name) in {"", code, cells.parse_label(course_name)}
            and row.class_name in {"", name}
        ]
        if not matches:
            label = " ".join(filter(None, [row.course, row.course_name, row.class_name]))
            text = N_("The roster has no such class for this teacher in this term.")
            raise _build_error(row, "class", label, text)
        return matches[0] if len(matches) == 1 else None

    def _resolve_date(self, row: VisitAssignmentRow) -> datetime.date | None:
        if row.date is None:
            return None
        term, (year, month, day) = self._term, row.date
        for candidate_year in [year] if year else [term.starts.year, term.ends.year]:
            with contextlib.suppress(ValueError):
                if term.starts <= (date := datetime.date(candidate_year, month, day)) <= term.ends:
                    return date
        value = "-".join(str(part) for part in row.date if part is not None)
        raise _build_error(row, "date", value, N_("The term has no such date."))

    def _get_observer_ids(self, college_id: int | None) -> set[int]:
        if college_id not in self._observer_ids_by_college:
            observer_ids = get_eligible_observers(college_id).values_list("pk", flat=True)
            self._observer_ids_by_college[college_id] = set(observer_ids)
        return self._observer_ids_by_college[college_id]
