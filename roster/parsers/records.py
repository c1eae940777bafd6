"""The parser that the roster files share: one record per row, identified by its first columns."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, cells
from core.spreadsheets.column_specs import ColumnSpec, TableSchema
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.non_data_rows import FILL_IN, REPEATS, drop_non_data_rows, require_rows
from core.spreadsheets.person_names import FAMILY_NAME, GIVEN_NAME, join_names
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import ColumnValues, Table
from core.spreadsheets.validation import validate_table

ROWS_DISAGREE = TranslatableText(
    N_("These rows are about the same person or class, but disagree here.")
)
KEEP_ONE_ROW = TranslatableText(N_("Keep one of the rows."))

_HALF_NAME = TranslatableText(N_("This column holds only a part of each name."))
_ADD_NAME = TranslatableText(N_("Head the two parts 姓 and 名, or say which column holds which."))
_EMAIL_ADDRESS = re.compile(r"[^@\s]+@[^@\s]+\.[^@\s]+")

type ValuesByField = Mapping[str, ColumnValues[Any]]


@dataclass(frozen=True)
class RecordField:
    """A column, and the record attribute `name` that it fills."""

    name: str
    spec: ColumnSpec
    parse: Callable[[str], Any]
    collection_type: Callable[[Iterable[str]], Collection[str]] | None = None
    """For a cell that lists several items: the type that pools those of all the record's rows."""
    is_often_merged: bool = False
    """Whether lists are usually sorted by this column, with its equal cells merged."""


@dataclass(frozen=True)
class ParsedRecords[Row]:
    rows: list[Row]
    report: ParseReport


def read_records[Row](
    book: Book,
    options: ParseOptions,
    row_type: Callable[..., Row],
    fields: Sequence[RecordField],
    *,
    key_length: int,
) -> ParsedRecords[Row]:
    """Return one `row_type` per record. The first `key_length` of `fields` identify a record.

    The first two fields are required. If the second is called "name", it is a person's name, and
    may be split into a given-name and a family-name column.
    """
    id_field, required_field = fields[:2]
    name_part_specs = [GIVEN_NAME, FAMILY_NAME] if required_field.name == "name" else []
    required_roles = tuple(spec.key for spec in (required_field.spec, *name_part_specs))
    schema = TableSchema(
        [*(field.spec for field in fields), *name_part_specs],
        [[(id_field.spec.key,), required_roles]],
    )

    table = read_table(book, schema, options)
    table = drop_non_data_rows(table, table.match_rows(table.get_columns(*required_roles), bool))
    require_rows(table)
    required_columns = table.get_columns(*required_roles)

    fields = [
        field for field in fields if field is required_field or table.get_column(field.spec.key)
    ]
    values, diagnostics = _parse_fields(table, fields)
    blank_rows = np.flatnonzero(~table.match_rows(required_columns, _is_filled))
    message = TranslatableText(N_("“%(role)s” is required."), {"role": required_field.spec.label})
    diagnostics.append(table.make_cell_errors(blank_rows, required_columns[0], message, FILL_IN))

    if not table.get_column(required_field.spec.key) and len(required_columns) == 1:
        diagnostics.append(table.make_header_problem(required_columns[0], _HALF_NAME, _ADD_NAME))

    records = []
    for rows in _group_rows(values, fields[:key_length], len(table)):
        record, conflicts = _combine_rows(table, fields, values, rows)
        sheet, cell = table.locate_cell(rows[0], table.get_column(id_field.spec.key))
        records.append(row_type(**record, sheet=sheet, cell=cell))
        diagnostics += conflicts
    diagnostics.append(SkippedRows(REPEATS, len(table) - len(records)))
    diagnostics += _check_addresses(table, fields, values)
    diagnostics += _check_lost_merges(table, fields, values)
    return ParsedRecords(records, validate_table(table, diagnostics))


def split_list(text: str) -> list[str]:
    """Return the items of a cell that lists several."""
    items = (item.strip() for item in re.split(r"[,，、;；/|&\n]", text))
    return [item for item in items if not cells.is_missing(item)]


def _is_filled(text: str) -> bool:
    return not cells.is_blank(text)


def _parse_fields(
    table: Table, fields: Sequence[RecordField]
) -> tuple[ValuesByField, list[Diagnostic]]:
    values, diagnostics = {}, []
    for field in fields:
        values[field.name], errors = table.parse_role(field.spec.key, field.parse)
        diagnostics += errors
    if table.get_columns(GIVEN_NAME.key, FAMILY_NAME.key):
        given_names, given_errors = table.parse_role(GIVEN_NAME.key, cells.parse_label)
        family_names, family_errors = table.parse_role(FAMILY_NAME.key, cells.parse_label)
        rows = range(len(table))
        parts = [(values["name"][row], given_names[row], family_names[row]) for row in rows]
        full_names = join_names(parts, has_given_names=bool(table.get_column(GIVEN_NAME.key)))
        values["name"] = ColumnValues(full_names, np.arange(len(table)))
        diagnostics += [*given_errors, *family_errors]
    return values, diagnostics


def _group_rows(
    values: ValuesByField, key_fields: Sequence[RecordField], row_count: int
) -> Iterable[list[int]]:
    """Return the row indexes of each record. A row with a blank key is a record of its own."""
    rows_by_key = defaultdict(list)
    for row in range(row_count):
        rows_by_key[tuple(values[field.name][row] or row for field in key_fields)].append(row)
    return rows_by_key.values()


def _combine_rows(
    table: Table, fields: Sequence[RecordField], values: ValuesByField, rows: Sequence[int]
) -> tuple[dict[str, object], list[Diagnostic]]:
    """Return the values of one record's `rows`, and an error for each field where they differ."""
    record: dict[str, object] = {}
    conflicts: list[Diagnostic] = []
    for field in fields:
        row_values = [values[field.name][row] for row in rows]
        if field.collection_type:
            items = dict.fromkeys(item for value in row_values for item in value)
            record[field.name] = field.collection_type(items)
            continue
        filled = [value for value in dict.fromkeys(row_values) if value not in ("", None)]
        record[field.name] = (filled or row_values)[0]
        if len(filled) > 1:
            column = table.get_column(field.spec.key) or table.get_column(GIVEN_NAME.key)
            conflicts.append(table.make_cell_errors(rows, column, ROWS_DISAGREE, KEEP_ONE_ROW))
    return record, conflicts


def _check_addresses(
    table: Table, fields: Sequence[RecordField], values: ValuesByField
) -> Iterator[TranslatableText]:
    """Yield a note for each email column that has malformed addresses."""
    for field in (field for field in fields if field.parse is cells.parse_email):
        is_malformed = values[field.name].match_rows(
            lambda address: address and not _EMAIL_ADDRESS.fullmatch(address)
        )
        if len(rows := np.flatnonzero(is_malformed)):
            text = N_("Email addresses that look wrong: %(count)s. The first is in %(cell)s.")
            _sheet, cell = table.locate_cell(int(rows[0]), table.get_column(field.spec.key))
            yield TranslatableText(text, {"count": len(rows), "cell": cell})


def _check_lost_merges(
    table: Table, fields: Sequence[RecordField], values: ValuesByField
) -> Iterator[TranslatableText]:
    """Yield a note for each column that is filled only at the top of each run of rows.

    It is not filled down, since a guessed counsellor or college would see a student's marks.
    """
    for field in (field for field in fields if field.is_often_merged):
        is_filled = values[field.name].match_rows(bool)
        filled = [values[field.name][row] for row in np.flatnonzero(is_filled)]
        has_no_repeats = all(above != below for above, below in pairwise(filled))
        if is_filled[0] and 2 * len(filled) < len(table) and has_no_repeats:
            text = N_(
                "“%(role)s” is blank in %(count)s rows, and they are left so. If its cells were "
                "merged, saving as CSV has lost that: upload the workbook itself."
            )
            blank_count = len(table) - len(filled)
            yield TranslatableText(text, {"role": field.spec.label, "count": blank_count})
