"""Merging a file's rows into the roster, and recording the changes for the preview and for undo.

`Upload.undo_data` has an entry for each table, with these keys:

- "named": the primary keys of the rows that the file listed, changed or not;
- "entries": a `RowChange` for each row that was written;
- "confirmed", if any: the primary keys of the rows whose `is_confirmed` was set.

Its "numbered" entry, if any, has the primary key and new number of each user who had only a name.
"""

from collections.abc import Iterable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.importers import ImportResult
from roster.importers.bulk import CLASSES, COURSES, STAFF, BulkTable, Row

MAX_TEXT_LENGTH = 500  # a PostgreSQL index entry takes 2,700 bytes: 675 four-byte characters

type UndoData = Mapping[str, Any]


class RowChange(NamedTuple):
    pk: int
    row_hash: str
    """The hash of the row as written, to detect a later change."""
    old_values: Row | None
    """The values that were overwritten, or None for a new row."""


class Changeset:
    def __init__(self, result: ImportResult) -> None:
        self.result = result

    def merge_rows(
        self, table: BulkTable, rows: Iterable[Row], defaults: Row | None = None, **lookups: Any
    ) -> dict[Any, int]:
        """Store the non-blank values of `rows`, and return the primary key for each key.

        `defaults` applies to new rows only. All of `rows` must match `lookups`.
        """
        stored = table.read_rows(**lookups)
        pks = {table.get_key(row): pk for pk, row in stored.items()}
        default_row = table.build_default_row() | (defaults or {})
        listed_keys, old_rows, new_rows = [], [], []
        for row in rows:
            listed_keys.append(key := table.get_key(row))
            old = stored[pks[key]] if key in pks else None
            new = (old or default_row) | drop_blank_values(row)
            if new != old:
                old_rows.append(old)
                new_rows.append(new)
        _check_lengths(table, new_rows)

        changes = []
        written_pks = table.write_rows(new_rows, **lookups)
        for pk, old, new in zip(written_pks, old_rows, new_rows, strict=True):
            pks[table.get_key(new)] = pk
            old_values = old and {name: value for name, value in old.items() if value != new[name]}
            changes.append(RowChange(pk, hash_row(new), old_values))
            if old_values:
                # The file determines the new values, and they may hold primary keys of new rows.
                self.result.record_change(table.name, pk, old_values)
        self.result.undo_data[table.name] = {
            "named": [pks[key] for key in listed_keys],
            "entries": changes,
        }
        created_count = old_rows.count(None)
        self._add_change(table.created_text, created_count)
        self._add_change(table.changed_text, len(changes) - created_count)
        return pks

    def confirm_listed_rows(self, table: BulkTable, text: str) -> None:
        """Set `is_confirmed` on the rows that `merge_rows` was given. `text` counts them."""
        unconfirmed = table.model._default_manager.filter(is_confirmed=False)
        listed_pks = set(get_listed_pks(self.result.undo_data, table))
        if pks := sorted(listed_pks.intersection(unconfirmed.values_list("pk", flat=True))):
            table.set_confirmed(pks, True)
            self.result.undo_data[table.name]["confirmed"] = pks
            self._add_change(text, len(pks))

    def add_note(self, text: str, count: int) -> None:
        """Add the note `text` with its `count`, unless that is 0."""
        if count:
            self.result.notes.append(TranslatableText(text, {"count": count}))

    def _add_change(self, text: str, count: int) -> None:
        if count:
            self.result.changes.append(TranslatableText(text, {"count": count}))


def drop_blank_values(row: Row) -> Row:
    return {name: value for name, value in row.items() if value or value == 0}


def hash_row(row: Mapping[str, Any]) -> str:
    return blake2b(ascii(sorted(row.items())).encode(), digest_size=8).hexdigest()


def get_row_changes(undo_data: UndoData, table: BulkTable) -> list[RowChange]:
    return [RowChange(*entry) for entry in undo_data.get(table.name, {}).get("entries", [])]


def get_listed_pks(undo_data: UndoData, table: BulkTable) -> list[int]:
    return list(undo_data.get(table.name, {}).get("named", []))


def get_confirmed_pks(undo_data: UndoData, table: BulkTable) -> list[int]:
    return list(undo_data.get(table.name, {}).get("confirmed", []))


def affects_results(undo_data: UndoData) -> bool:
    """Return True if the upload wrote a course or a class, or moved a member of staff."""
    staff_changes = get_row_changes(undo_data, STAFF)
    return any("college_id" in (change.old_values or {}) for change in staff_changes) or any(
        get_row_changes(undo_data, table) for table in (COURSES, CLASSES)
    )


def _check_lengths(table: BulkTable, rows: list[Row]) -> None:
    text = N_("This is longer than %(limit)s characters, so it cannot be stored: %(start)s…")
    problems = [
        Problem(TranslatableText(text, {"limit": limit, "start": row[name][:40]}))
        for name, field in table.model_fields.items()
        for limit in [field.max_length or MAX_TEXT_LENGTH]
        for row in rows
        if isinstance(row[name], str) and len(row[name]) > limit
    ]
    if problems:
        raise InputError(dict.fromkeys(problems))
