"""The workbook that shows users the rows of their file, with the invalid cells highlighted."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from core.exceptions import InputError, Problem
from core.i18n import N_, Translate
from core.spreadsheets.book import Book, Sheet, get_column_letter
from core.spreadsheets.masking import MASK, is_misplaced_id
from core.spreadsheets.parse_report import ParseReport, get_error_report
from core.spreadsheets.writer import HighlightedText, Rows, write_sheets

_ADDRESS = re.compile(r"([A-Z]+)(\d+)")

type ProblemsByCell = Mapping[int, Mapping[str, Sequence[Problem]]]
"""Keyed by the zero-based row index, and then by the column letter."""


def write_error_report(book: Book, error: InputError, translate: Translate = N_) -> bytes:
    """Return an xlsx with each sheet's rows that have a problem, and a list of all problems."""
    # Without a report any column could identify students, so none is public.
    report = get_error_report(error) or ParseReport(public={})
    sheets = [
        _build_highlighted_sheet(book, sheet, problems, report, translate)
        for sheet in book.sheets
        if (problems := _group_by_cell(error, sheet.name))
    ]
    return write_sheets([*sheets, _build_problem_sheet(error, translate)])


def _group_by_cell(error: InputError, sheet_name: str) -> ProblemsByCell:
    groups: dict[int, dict[str, list[Problem]]] = defaultdict(lambda: defaultdict(list))
    for problem in error.problems:
        if problem.sheet == sheet_name and (address := _ADDRESS.fullmatch(problem.cell)):
            groups[int(address[2]) - 1][address[1]].append(problem)
    return groups


def _build_highlighted_sheet(
    book: Book, sheet: Sheet, problems: ProblemsByCell, report: ParseReport, translate: Translate
) -> tuple[str, list[str], Rows]:
    letters = [get_column_letter(column) for column in sheet.columns.tolist()]
    headings = report.headings.get(sheet.name, {})
    public_letters = letters if report.public is None else report.public.get(sheet.name, [])

    def build_cells(row: int, row_problems: Mapping[str, Sequence[Problem]]) -> Iterator[object]:
        for letter, codes in zip(letters, sheet.codes.T, strict=True):
            text = book.texts[codes[row]]
            is_misplaced = report.public is not None and is_misplaced_id(text, codes, row)
            if text and (letter not in public_letters or is_misplaced):
                text = MASK
            if letter in row_problems:
                # The problem's value is already masked if it is an id in the wrong column.
                yield HighlightedText(row_problems[letter][0].value or text)
            else:
                yield text

    rows = []
    for row in np.flatnonzero(np.isin(sheet.rows, list(problems))).tolist():
        real_row = int(sheet.rows[row])
        explanations = [
            f"{problem.cell}: {problem.explain(translate)}"
            for cell_problems in problems[real_row].values()
            for problem in cell_problems
        ]
        rows.append([real_row + 1, *build_cells(row, problems[real_row]), "\n".join(explanations)])
    headers = [headings.get(letter, letter) for letter in letters]
    title = sheet.name or translate(N_("Rows to correct"))
    return title, [translate(N_("Row")), *headers, translate(N_("Problem"))], rows


def _build_problem_sheet(error: InputError, translate: Translate) -> tuple[str, list[str], Rows]:
    headers = [N_("Sheet"), N_("Cell"), N_("Value"), N_("Problem"), N_("Remedy")]
    rows = [
        [
            problem.sheet,
            problem.cell,
            problem.value,
            problem.message.render(translate),
            problem.remedy.render(translate) if problem.remedy else None,
        ]
        for problem in error.problems
    ]
    return translate(N_("All problems")), [translate(header) for header in headers], rows
