"""Pipeline stage: turns a table's diagnostics into a ParseReport, or raises TableError."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.book import get_column_letter
from core.spreadsheets.diagnostics import (
    MAX_LISTED_PROBLEMS,
    MAX_PROBLEMS_PER_CAUSE,
    CellErrors,
    CellFormatter,
    Diagnostic,
    SkippedRows,
)
from core.spreadsheets.masking import MASK
from core.spreadsheets.parse_report import ParseReport, PreviewSample, ReportedColumn, TableError
from core.spreadsheets.table import Column, Table

SAMPLE_ROW_COUNT = 10


def validate_table(table: Table, diagnostics: Iterable[Diagnostic] = ()) -> ParseReport:
    """Return the report of `table`. Raise TableError if it or `diagnostics` has any error."""
    table = table.with_diagnostics(diagnostics)
    raise_on_errors(table)
    return _build_report(table)


def raise_on_errors(table: Table) -> None:
    """Raise TableError with the errors among the diagnostics of `table`, if it has any."""
    errors = [
        CellErrors((diagnostic,), 1) if isinstance(diagnostic, Problem) else diagnostic
        for diagnostic in table.diagnostics
        if isinstance(diagnostic, Problem | CellErrors)
    ]
    count = sum(error.count for error in errors)
    if not count:
        return
    listed: list[Problem] = []
    counts_by_cause = Counter[TranslatableText]()
    for problem in (problem for error in errors for problem in error.problems):
        counts_by_cause[problem.message] += 1
        is_within_limits = (
            counts_by_cause[problem.message] <= MAX_PROBLEMS_PER_CAUSE
            and len(listed) < MAX_LISTED_PROBLEMS
        )
        if is_within_limits or not problem.cell:
            listed.append(problem)
    raise TableError(listed, _build_report(table), count)


def _build_report(table: Table) -> ParseReport:
    headings: dict[str, dict[str, str]] = {}
    public: dict[str, list[str]] = {}
    for part, sources in zip(table.parts, table.source_indexes, strict=True):
        for column in (column for column in table.columns if column in sources):
            letter = get_column_letter(int(part.sheet.columns[sources[column][0]]))
            headings.setdefault(part.sheet.name, {})[letter] = column.header
            if table.is_public(column):
                public.setdefault(part.sheet.name, []).append(letter)
    skipped = Counter[TranslatableText]()
    for diagnostic in table.diagnostics:
        if isinstance(diagnostic, SkippedRows) and diagnostic.count:
            skipped[diagnostic.reason] += diagnostic.count
    notes = [note for note in table.diagnostics if isinstance(note, TranslatableText)]
    return ParseReport(
        sheets=tuple(filter(None, headings)),
        other_sheets=tuple(sheet.name for sheet in table.book.sheets if sheet.name not in headings),
        layout=table.parts[0].layout,
        columns=tuple(
            ReportedColumn(column.header, column.letter, column.role) for column in table.columns
        ),
        roles={spec.key: spec.label for spec in table.schema.roles},
        sample=_build_sample(table),
        rows=len(table),
        skipped=tuple(skipped.items()),
        notes=tuple(dict.fromkeys([*_note_hidden_rows(table), *notes])),
        headings=headings,
        public=public if table.schema.private else None,
    )


def _build_sample(table: Table) -> PreviewSample:
    formatters: dict[object, Callable[[str], str]] = {
        formatter.column: formatter.format_cell
        for formatter in table.diagnostics
        if isinstance(formatter, CellFormatter)
    }

    def format_cell(row: int, column: Column) -> str:
        text = table.quote_cell(row, column)
        try:
            return text if text == MASK else formatters.get(column, str)(text)
        except InvalidValueError:
            return text

    rows = range(min(len(table), SAMPLE_ROW_COUNT))
    return PreviewSample(
        tuple(column.header for column in table.columns),
        tuple(tuple(format_cell(row, column) for column in table.columns) for row in rows),
    )


def _note_hidden_rows(table: Table) -> Iterator[TranslatableText]:
    is_hidden = np.zeros(len(table), bool)
    for index, part in enumerate(table.parts):
        if part.sheet.hidden_rows:
            in_part = table.part_indexes == index
            row_numbers = part.sheet.rows[table.sheet_rows[in_part]]
            is_hidden[in_part] = np.isin(row_numbers, part.sheet.hidden_rows)
    if is_hidden.any():
        text = N_(
            "Rows that are hidden or filtered out in the file were read too: %(count)s. The "
            "first is at %(cell)s. Delete them if they should not count."
        )
        cell = "!".join(filter(None, table.locate_cell(int(is_hidden.argmax()), None)))
        yield TranslatableText(text, {"count": int(is_hidden.sum()), "cell": cell})
