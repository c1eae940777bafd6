"""The base class and registry of importers. Each app subclasses it in its own `importers`."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any, Protocol

from django import forms
from django.db.models import Model
from django.utils.translation import get_language
from django_stubs_ext import StrOrPromise

from core.campus.models import Role, User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport
from core.uploads.english_templates import ENGLISH_CELLS
from core.uploads.models import Upload

type TemplateTable = tuple[Sequence[str], Sequence[Sequence[Any]]]

_encode_change = json.JSONEncoder(sort_keys=True, default=str).encode


class ParsedFile(Protocol):
    @property
    def report(self) -> ParseReport: ...


@dataclass
class ImportResult:
    subject: str = ""
    """The term, class or scheme that the file is about, shown in the upload history."""
    changes: list[TranslatableText] = field(default_factory=list)
    """What was created, changed or replaced. An empty list means that the file has nothing new."""
    notes: list[TranslatableText] = field(default_factory=list)
    expectations: list[TranslatableText] = field(default_factory=list)
    """Statements about what will follow the import. Only a preview or a dry run shows them."""
    overlaps: bool = False
    """Whether the file overlaps stored data, so that the user must choose to replace or add."""
    undo_data: dict[str, Any] = field(default_factory=dict)
    """The JSON that `Importer.undo_import` needs."""
    _recorded_changes: list[tuple[object, ...]] = field(default_factory=list, init=False)

    def record_change(self, *values: object) -> None:
        """Add the key, old value and new value of an overwritten row to the fingerprint.

        `values` must be equal in the preview and the import, so they include no timestamp and no
        primary key of a new row.
        """
        self._recorded_changes.append(values)

    def compute_fingerprint(self) -> str:
        """Return a hash of `changes` and, in any order, of the recorded changes."""
        summary = _encode_change([change.to_json() for change in self.changes])
        lines = [summary, *sorted(map(_encode_change, self._recorded_changes))]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()


class UploadOptionsForm(forms.Form):
    """A form whose cleaned data becomes part of `Upload.options`."""

    def __init__(self, *args: Any, user: User, upload: Upload | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        self.upload = upload
        self.configure_fields()

    def configure_fields(self) -> None:
        """Add or restrict the fields that depend on `self.user` or `self.upload`."""

    def get_options(self) -> dict[str, Any]:
        return {
            name: value.pk if isinstance(value, Model) else value
            for name, value in self.cleaned_data.items()
        }


class Importer[C: ParsedFile](ABC):
    name: str
    """The value of `Upload.kind`. Changing it needs a migration."""
    title: StrOrPromise
    description: StrOrPromise
    roles: tuple[Role, ...]
    is_primary = False
    """Whether the uploads page lists it first."""
    target_form: type[UploadOptionsForm] = UploadOptionsForm
    """Submitted with the file, to choose its term, round or class."""
    settings_form: type[UploadOptionsForm] = UploadOptionsForm
    """Shown in the preview, to change how the file is parsed or stored."""

    english_cells: Mapping[str, str] = ENGLISH_CELLS
    """The English for each Chinese cell of the template."""

    def build_localized_template(self, options: Mapping[str, Any]) -> TemplateTable:
        """Return the template in the active language."""
        headers, rows = self.build_template(options)
        if get_language() == "en":
            headers, *rows = (
                [self.english_cells.get(cell, cell) for cell in row] for row in (headers, *rows)
            )
        return headers, rows

    @abstractmethod
    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        """Return the headers and example rows of a downloadable template."""

    def list_warm_up_tasks(self) -> list[Callable[[], object]]:
        """Return calls that load what storing needs, for `xuejian load` to run while it waits."""
        return [partial(import_module, "pypinyin")]

    @abstractmethod
    def parse_file(self, book: Book, options: ParseOptions, upload: Upload) -> C:
        """Parse `book`, or raise `InputError`. It runs outside a transaction and must not write."""

    @abstractmethod
    def store_contents(self, contents: C, upload: Upload) -> ImportResult:
        """Store `contents` within the scope of `upload.owner`, or raise `InputError`.

        A preview calls this too and rolls it back. Both hold SQLite's write lock, so slow work
        belongs in `parse_file`.
        """

    def check_undo_permission(self, upload: Upload, user: User) -> None:
        """Raise `InputError` unless every row that the undo changes is in `user`'s current scope.

        The caller has checked that `user` has one of `roles` and is the owner or the office.
        """
        if not user.is_office:
            raise build_undo_scope_error()

    @abstractmethod
    def undo_import(self, upload: Upload) -> None:
        """Restore the data that `upload` changed, or raise `InputError`."""

    def enqueue_follow_up(self, upload: Upload) -> None:  # noqa: B027 - optional
        """Queue the jobs that depend on the stored data, after an import or an undo."""

    def describe_follow_up(self, upload: Upload) -> list[TranslatableText]:
        """Return what the follow-up jobs did. `xuejian load` prints it once they have ended."""
        return []

    @abstractmethod
    def get_result_url(self, upload: Upload) -> str:
        """Return the URL of the page that shows the stored data."""


IMPORTERS: dict[str, Importer[Any]] = {}


def register_importer[T: type[Importer[Any]]](importer_class: T) -> T:
    IMPORTERS[importer_class.name] = importer_class()
    return importer_class


def build_undo_scope_error() -> InputError:
    message = TranslatableText(N_("This upload changed data that you may no longer change."))
    remedy = TranslatableText(N_("Ask the academic affairs office to undo it."))
    return InputError([Problem(message, remedy)])
