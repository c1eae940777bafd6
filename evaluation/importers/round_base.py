"""The base class and option forms of the importers that store into a round."""

from abc import abstractmethod
from typing import Any

from django import forms
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.forms import build_term_field
from core.campus.models import MANAGER_ROLES, Role, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.identities import IdentityQuestionsForm
from core.uploads.importers import (
    Importer,
    ImportResult,
    ParsedFile,
    UploadOptionsForm,
    build_undo_scope_error,
)
from core.uploads.models import Upload
from evaluation import permissions, signals
from evaluation.importers import teachers, undo
from evaluation.models import Round
from evaluation.services import rounds

# These limits keep a file's transaction under 2 s on SQLite.
MAX_CLASSES = 12_000
MAX_COMMENTS = 100_000


class RoundTargetForm(UploadOptionsForm):
    def configure_fields(self) -> None:
        self.fields["term"] = build_term_field()
        if names := sorted(set(Round.objects.exclude(name="").values_list("name", flat=True))):
            self.fields["round"] = forms.ChoiceField(
                label=_("Round"),
                choices=[("", _("The term's main or only round")), *zip(names, names, strict=True)],
                required=False,
            )

    def clean(self) -> None:
        if term := self.cleaned_data.get("term"):
            try:
                rounds.find_round(term, self.cleaned_data.get("round", ""))
            except InputError as error:
                self.add_error("round", error.problems[0].explain(_))


class TeacherMatchForm(IdentityQuestionsForm):
    """Adds a select for each class whose teacher has no id and a name that several staff share."""

    def configure_fields(self) -> None:
        options = self.upload.options if self.upload else {}
        namesakes = sorted(options.get("namesakes", {}).items())
        numbers = {number for _label, candidates in namesakes for number in candidates}
        staff = User.objects.select_related("college").in_bulk(numbers, field_name="username")
        self._labels_by_field = {}
        for index, (label, candidates) in enumerate(namesakes):
            choices = [
                (number, f"{number} {staff[number].college or ''}")
                for number in candidates
                if number in staff
            ]
            self.fields[field_name := f"namesake-{index}"] = forms.ChoiceField(
                label=label,
                choices=[("", "—"), *choices],
                initial=options.get("namesake_answers", {}).get(label, ""),
                required=False,
            )
            self._labels_by_field[field_name] = label

    def get_options(self) -> dict[str, Any]:
        options = super().get_options()
        answers = {label: options.pop(name) for name, label in self._labels_by_field.items()}
        return options | {"namesake_answers": answers}


class RoundImporter[C: ParsedFile](Importer[C]):
    roles: tuple[Role, ...] = MANAGER_ROLES
    target_form: type[UploadOptionsForm] = RoundTargetForm
    settings_form: type[UploadOptionsForm] = TeacherMatchForm

    @abstractmethod
    def get_stored_rows(self, upload: Upload) -> QuerySet[Any]:
        """Return the rows that `upload` stored. Their model has a `teacher` field."""

    def delete_rows(self, upload: Upload) -> None:
        self.get_stored_rows(upload).delete()

    def lock_target_round(self, upload: Upload, result: ImportResult) -> Round:
        """Get or open the upload's round, and increment its revision, which locks it."""
        term, name = upload.options["term"], upload.options.get("round", "")
        if round_ := rounds.find_round(term, name):
            round_.increment_revision()
        elif not permissions.has_full_scope(upload.owner):
            message = TranslatableText(N_("The office has not opened this round yet."))
            raise InputError([Problem(message)])
        else:
            round_ = rounds.open_round(term, name)
            round_.increment_revision()
            result.undo_data["opened_revision"] = round_.revision
            result.changes.append(TranslatableText(N_("A new round for %(term)s."), {"term": term}))
        upload.options["round"] = round_.name  # a blank name is ambiguous once the term has more
        result.subject = f"{round_.term} {round_.name}".strip()
        return round_

    def find_target_round(self, upload: Upload) -> Round | None:
        """Return the round that `upload` was stored in, or None if its undo deleted the round."""
        term, name = upload.options["term"], upload.options.get("round", "")
        return Round.objects.filter(term__code=term, name=name).select_related("term").first()

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        colleges = dict(self.get_stored_rows(upload).values_list("teacher", "teacher__college"))
        if user.pk in colleges:
            raise InputError([Problem(teachers.OWN_RESULT)])
        is_managed = all(permissions.can_manage_college(user, pk) for pk in colleges.values())
        if not (is_managed and undo.can_revert_side_effects(upload, user)):
            raise build_undo_scope_error()

    def undo_import(self, upload: Upload) -> None:
        if round_ := self.find_target_round(upload):
            rounds.lock_round(round_)
            self.delete_rows(upload)
            undo.revert_side_effects(upload, round_)

    def enqueue_follow_up(self, upload: Upload) -> None:
        if round_ := self.find_target_round(upload):
            signals.round_changed.send(Round, round_=round_)

    def get_result_url(self, upload: Upload) -> str:
        round_ = None if upload.is_open else self.find_target_round(upload)
        return reverse("grading:results", args=[round_.pk]) if round_ else reverse("grading:rounds")


def check_limit(count: int, limit: int, text: str) -> None:
    """Raise `InputError` with the message `text` if `count` exceeds `limit`."""
    if count > limit:
        message = TranslatableText(text, {"count": f"{count:,}", "limit": f"{limit:,}"})
        remedy = TranslatableText(N_("Split it into smaller files, for example one per college."))
        raise InputError([Problem(message, remedy)])
