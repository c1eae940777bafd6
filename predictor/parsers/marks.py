"""Stages that find a gradebook's columns of marks and counts, and read their values."""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, cells
from core.spreadsheets.book import FloatArray
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.marks import (
    ColumnMarks,
    FullMarksSource,
    is_attendance,
    parse_mark,
    read_numbers,
)
from core.spreadsheets.normalization import is_generic, normalize_name
from core.spreadsheets.table import Column, Table
from predictor.parsers.columns import COUNT, MARK, STATUS, TARGET

MIN_NUMBERED_ROWS = 10  # fewer marks may run 1, 2, 3 by chance
MIN_ID_VALUE = 100_000  # no mark or count is this large

_ATTENDANCE_LABEL = re.compile(r"(?:签到|出勤|考勤)?(?:方式|状态|情况)|签到|(?:attendance)?status")


def is_mark(text: str) -> bool:
    return parse_mark(text) is not None or cells.parse_quantity(text) is not None


def is_row_numbering(texts: Sequence[str]) -> bool:
    """Return whether `texts` are consecutive integers, in any order."""
    if not all(text.isascii() and text.isdigit() and len(text) < 10 for text in texts):
        return False
    return bool((np.diff(sorted(map(int, texts))) == 1).all())


def assign_attendance_columns(table: Table) -> Table:
    """Read a session's 签到方式 or 状态 as the session's mark, if it holds attendance words."""
    for column in table.get_columns(MARK, STATUS):
        group = column.path[:-1]
        if not group or not _ATTENDANCE_LABEL.fullmatch(normalize_name(column.path[-1])):
            continue
        is_scored = any(
            other.path[:-1] == group and is_generic(other.path[-1])
            for other in table.get_columns(MARK)
        )
        texts = table.get_texts(column)
        filled_count = (~texts.match_rows(cells.is_missing)).sum()
        if not column.is_user_assigned and 2 * texts.match_rows(is_attendance).sum() > filled_count:
            role, path = (STATUS, column.path) if is_scored else (MARK, group)
            table = table.replace_column(column, role=role, path=path)
    return table


def ignore_column(table: Table, column: Column, reason: str) -> Table:
    """Ignore `column`, with the msgid `reason` as a note. Its parameter is `header`."""
    note = TranslatableText(reason, {"header": column.header})
    return table.replace_column(column, role=IGNORE).with_diagnostics([note])


def ignore_non_mark_columns(table: Table, full_marks: Mapping[Column, FloatArray]) -> Table:
    """Ignore the columns whose cells are not marks. `full_marks` is by row, or NaN."""
    for column in table.columns:
        if (full_marks[column] <= 0).any():
            table = ignore_column(table, column, N_("“%(header)s” was left out: it is worth 0."))
        elif not column.is_user_assigned and (reason := _get_ignore_reason(table, column)):
            table = ignore_column(table, column, reason)
    if table.get_columns(MARK, COUNT, TARGET):
        return table
    return table.with_diagnostics([Problem(TranslatableText(N_("No column holds marks.")))])


def read_counts(
    table: Table, column: Column, default_full_marks: float
) -> tuple[ColumnMarks, list[Diagnostic]]:
    counts, errors = table.parse_column(column, _parse_count)
    excused = table.match_rows([column], cells.is_excused)
    source = FullMarksSource.DEFAULT
    return ColumnMarks(counts.to_floats(float), excused, default_full_marks, source), [*errors]


def get_status_columns(table: Table, column: Column) -> list[Column]:
    """Return the status columns that share a header group with `column`, a bare 成绩 or 得分."""
    group = column.path[:-1]
    if not group or not is_generic(column.path[-1]):
        return []
    return [status for status in table.get_columns(STATUS) if status.path[:-1] == group]


def apply_status(table: Table, column: Column, marks: ColumnMarks) -> ColumnMarks:
    """Apply the status that a platform gives each piece of work, which explains a blank or a 0."""
    status_columns = get_status_columns(table, column)
    is_missing = table.match_rows(status_columns, lambda text: text and cells.is_missing(text))
    return ColumnMarks(
        np.where(is_missing & (marks.values == 0), np.nan, marks.values),
        marks.excused | table.match_rows(status_columns, cells.is_excused),
        marks.full_marks,
        marks.source,
    )


def _get_ignore_reason(table: Table, column: Column) -> str:
    """Return the msgid that says why `column` holds no marks, or "" if it does."""
    if not column.path and table.match_rows([column], is_mark).any():
        return N_("“%(header)s” was left out: it has no header.")
    if column.role not in (MARK, COUNT):
        return ""
    texts = table.get_texts(column)
    filled_count = (~texts.match_rows(cells.is_missing)).sum()
    if 2 * texts.match_rows(is_mark).sum() < filled_count:
        return N_("“%(header)s” was left out: most of its cells are not marks.")
    numbers = read_numbers(table, column)
    is_numbering = len(table) >= MIN_NUMBERED_ROWS and np.array_equal(
        np.sort(numbers), np.arange(len(table)) + 1
    )
    if is_numbering or 2 * (numbers >= MIN_ID_VALUE).sum() > filled_count:
        return N_("“%(header)s” was left out: it holds ids, ranks or row numbers.")
    return ""


def _parse_count(text: str) -> float:
    count = math.nan if cells.is_missing(text) else cells.parse_quantity(text)
    if count is None or count < 0:
        raise InvalidValueError(TranslatableText(N_("A count must be a number, 0 or more.")))
    return count
