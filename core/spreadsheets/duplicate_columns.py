"""Combines columns that share a role: cells merged sideways, and the branches of a survey."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from core.i18n import N_, TranslatableText
from core.spreadsheets import cells
from core.spreadsheets.book import BoolArray
from core.spreadsheets.column_specs import ColumnSpec, ColumnType
from core.spreadsheets.parse_report import IGNORE
from core.spreadsheets.table import Column, Table
from core.spreadsheets.validation import raise_on_errors

_OPTION_NUMBER = re.compile(r"[1-9]\d?")


def combine_duplicate_columns(table: Table) -> Table:
    """Return `table`, which must have data rows only, with one column for each unique role.

    Raise TableError if two columns of such a role have different values in one row.
    """
    groups = defaultdict(list)
    for column in table.columns:
        groups[column.get_key(table.schema)].append(column)
    has_conflicts = False
    for (role, _), columns in groups.items():
        spec = table.schema.get_spec(role)
        if spec is None or len(columns) == 1:
            continue
        if spec.repeatable:
            table = _ignore_merged_copies(table, columns)
        elif (combined := _coalesce_columns(table, columns, spec)) is not None:
            table = combined
        else:
            has_conflicts = True
            text = N_("Several columns could be “%(role)s”.")
            message = TranslatableText(text, {"role": spec.label})
            remedy = TranslatableText(N_("Say which column to use, or delete the others."))
            table = table.with_diagnostics(
                [table.make_header_problem(column, message, remedy) for column in columns]
            )
    if has_conflicts:
        raise_on_errors(table)
    return table


def _ignore_merged_copies(table: Table, columns: Sequence[Column]) -> Table:
    """Ignore all but the first of adjacent `columns` if each of them is blank or a copy of it."""
    first, *rest = columns
    is_merged = columns[-1].index - first.index == len(rest) and all(
        not column.is_user_assigned
        and (not codes.any() or np.array_equal(codes, table.get_codes(first)))
        for column, codes in zip(rest, map(table.get_codes, rest), strict=True)
    )
    for column in rest if is_merged else ():
        table = table.replace_column(column, role=IGNORE)
    return table


def _coalesce_columns(table: Table, columns: Sequence[Column], spec: ColumnSpec) -> Table | None:
    """Return `table` with each row's value in the first of `columns`, or None on a conflict."""
    first, *rest = columns
    codes, is_filled = table.get_codes(first), _find_filled_rows(table, first)
    has_branches = False
    for column in rest:
        other_codes, is_other_filled = table.get_codes(column), _find_filled_rows(table, column)
        if (is_filled & is_other_filled & (codes != other_codes)).any():
            return None
        is_added = is_other_filled & ~is_filled
        # An export by option number restarts at 1 in each branch, for different teachers.
        shared = np.intersect1d(codes[is_filled & ~is_other_filled], other_codes[is_added])
        if spec.column_type != ColumnType.VALUE and any(
            _OPTION_NUMBER.fullmatch(table.book.texts[code]) for code in shared.tolist()
        ):
            return None
        has_branches |= bool(is_added.any())
        codes, is_filled = np.where(is_added, other_codes, codes), is_filled | is_added
        table = table.replace_column(column, role=IGNORE)
    if not has_branches:
        return table
    source_indexes = [
        {**sources, first: [sources[column][0] for column in columns if column in sources]}
        if any(column in sources for column in columns)
        else sources
        for sources in table.source_indexes
    ]
    text = N_("Columns %(letters)s were combined as “%(role)s”, since each row fills only one.")
    letters = tuple(column.letter for column in columns)
    note = TranslatableText(text, {"letters": letters, "role": spec.label})
    table = replace(table, source_indexes=source_indexes)
    return table.replace_codes(first, codes).with_diagnostics([note])


def _find_filled_rows(table: Table, column: Column) -> BoolArray:
    return table.match_rows([column], lambda text: text.isdigit() or not cells.is_blank(text))
