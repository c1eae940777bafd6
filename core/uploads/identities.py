"""Resolving an uploaded file's staff or student numbers, and asking about the doubtful ones."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

from django import forms
from django.utils.translation import gettext as _

from core.campus.models import Student, User
from core.campus.staff_numbers import get_merged_staff_numbers
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.identifiers import resolve_identifiers
from core.uploads.importers import UploadOptionsForm
from core.uploads.models import Upload

MAX_OPEN_QUESTIONS = 100  # per preview: the rest are asked once these are answered
_MAX_EXAMPLES = 3

_AMBIGUOUS_ID = TranslatableText(
    N_("This id is not stored, but a person with a very similar one is.")
)
_ANSWER_ON_PAGE = TranslatableText(
    N_("Say below who is meant and preview again, or correct the id.")
)
_ANSWER_BY_OPTION = N_(
    "Correct the id, or add --match %(id)s=%(stored_id)s for the same person, or "
    "--match %(id)s=%(id)s for another."
)
_RESPELLED_IDS = N_("Ids that were read as another spelling: %(count)s, such as %(examples)s.")
_RESPELLED_STUDENT_IDS = N_("Student numbers that were read as another spelling: %(count)s.")


class PersonReference(NamedTuple):
    """A person as a file names them, and the cell to report."""

    identifier: str
    name: str
    sheet: str = ""
    cell: str = ""


def resolve_upload_ids(
    upload: Upload,
    model: type[User | Student],
    rows: Iterable[PersonReference],
    notes: list[TranslatableText],
    *,
    one_row_per_person: bool = False,
) -> dict[str, str]:
    """Return the id to use for each non-blank id in `rows`. One that is not stored is a new person.

    Appends to `notes` if an id is read as another. Puts questions in `upload.options`, for
    `IdentityQuestionsForm`, and raises `InputError` while any is unanswered. The rules are those
    of `core.identifiers.resolve_identifiers`.
    """
    identities: dict[str, PersonReference] = {}
    for row in rows:
        if row.identifier and not (
            row.identifier in identities and identities[row.identifier].name
        ):
            identities[row.identifier] = row
    stored_names = (
        User.objects.unmerged().values_list("username", "name")
        if model is User
        else Student.objects.values_list("number", "name")
    )
    resolution = resolve_identifiers(
        {file_id: row.name for file_id, row in identities.items()},
        dict(stored_names.order_by()),
        upload.options.get("id_answers", {}),
        one_row_per_person=one_row_per_person,
        former_ids=get_merged_staff_numbers() if model is User else None,
    )

    unanswered = [file_id for file_id in resolution.questions if file_id not in resolution.resolved]
    deferred = set(unanswered[MAX_OPEN_QUESTIONS:])
    for file_id, candidates in resolution.questions.items():
        if file_id not in deferred:
            upload.options.setdefault("id_questions", {})[file_id] = candidates
    if unanswered:
        problems = (
            _build_problem(upload, identities[file_id], resolution.questions[file_id])
            for file_id in unanswered[:MAX_OPEN_QUESTIONS]
        )
        raise InputError(problems, count=len(unanswered))

    respelled = {old: new for old, new in resolution.resolved.items() if old != new}
    if respelled and model is Student:  # the note is stored, and would outlive their erasure
        notes.append(TranslatableText(_RESPELLED_STUDENT_IDS, {"count": len(respelled)}))
    elif respelled:
        examples = tuple(f"{old} → {new}" for old, new in islice(respelled.items(), _MAX_EXAMPLES))
        notes.append(
            TranslatableText(_RESPELLED_IDS, {"count": len(respelled), "examples": examples})
        )
    return resolution.resolved


def _build_problem(upload: Upload, row: PersonReference, candidates: list[str]) -> Problem:
    example = {"id": row.identifier, "stored_id": candidates[0]}
    remedy = _ANSWER_ON_PAGE if upload.owner else TranslatableText(_ANSWER_BY_OPTION, example)
    return Problem(_AMBIGUOUS_ID, remedy, row.sheet, row.cell, row.identifier)


class IdentityQuestionsForm(UploadOptionsForm):
    """Adds a select for each question that `resolve_upload_ids` has put in the upload's options.

    It shows no stored name, so that nobody can read the roster by uploading guessed ids.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        options = self.upload.options if self.upload else {}
        self._file_ids_by_field = {}
        for file_id, candidates in sorted(options.get("id_questions", {}).items()):
            choices = [
                (candidate, _("The same person as %(id)s") % {"id": candidate})
                for candidate in candidates
            ]
            self.fields[field_name := f"id-answer-{file_id}"] = forms.ChoiceField(
                label=_("Who is %(id)s?") % {"id": file_id},
                choices=[("", "—"), *choices, (file_id, _("Another person"))],
                initial=options.get("id_answers", {}).get(file_id, ""),
                required=False,
            )
            self._file_ids_by_field[field_name] = file_id

    def get_options(self) -> dict[str, Any]:
        options = super().get_options()
        answers = {file_id: options.pop(name) for name, file_id in self._file_ids_by_field.items()}
        return options | ({"id_answers": answers} if answers else {})
