"""Pipeline stage: drops the header and the titles, which a report repeats on every page."""

import re
from collections.abc import Iterator

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import cells
from core.spreadsheets.book import Book, BoolArray, IntArray
from core.spreadsheets.diagnostics import Diagnostic, SkippedRows
from core.spreadsheets.non_data_rows import is_id, is_note, states_full_marks
from core.spreadsheets.parse_report import IGNORE
from core.spreadsheets.table import Table, TablePart

SHIFTED_ROW = TranslatableText(
    N_("This row has more cells than the header, so they may be out of place.")
)

_JSON_OBJECT = re.compile(r'\{\s*".*\}', re.DOTALL)


def drop_repeated_headers(table: Table) -> Table:
    """Return `table`, which has all rows of its parts, without headers, titles and blank rows."""
    page_masks, uncounted_masks, offset = [], [], 0
    diagnostics: list[Diagnostic] = []
    for part in table.parts:
        codes = part.codes
        is_uncounted = ~codes.any(axis=1)
        is_uncounted[part.header.top : part.header.end] = True
        is_repeat = _find_repeated_rows(table.book, part, codes)
        later_headers, problems = _find_later_headers(table.book, part, codes, is_repeat)
        is_page_row = is_repeat | later_headers | _find_banner_rows(table.book, part, codes)
        diagnostics += _check_rows_above_header(table.book, part, codes)
        diagnostics += problems
        diagnostics += _check_field_counts(table, part, ~is_page_row, offset)
        page_masks.append(is_page_row)
        uncounted_masks.append(is_uncounted)
        offset += len(codes)
    is_page_row, is_uncounted = np.concatenate(page_masks), np.concatenate(uncounted_masks)
    page_row_count = int((is_page_row & ~is_uncounted).sum())
    diagnostics += [
        SkippedRows(TranslatableText(N_("Titles and repeated headers")), page_row_count),
        SkippedRows(TranslatableText(N_("Blank rows")), _count_blank_rows(table)),
    ]
    return table.with_diagnostics(diagnostics).drop_rows(is_page_row | is_uncounted, None)


def _count_blank_rows(table: Table) -> int:
    bodies = {part.sheet: part.sheet.rows[part.header.end - 1 :] for part in table.parts}
    return sum(int(rows[-1] - rows[0]) + 1 - len(rows) for rows in bodies.values())


def _find_repeated_rows(book: Book, part: TablePart, codes: IntArray) -> BoolArray:
    """Return the mask of the header, the titles above it, and all rows equal to one of those."""
    mask = np.zeros(len(codes), bool)
    for row in codes[: part.header.end]:
        if row.any() and not any(states_full_marks(book.texts[code]) for code in row[:3].tolist()):
            candidates = np.flatnonzero(codes[:, row.argmax()] == row.max())
            mask[candidates[(codes[candidates] == row).all(axis=1)]] = True
    mask[part.header.top : part.header.end] = True
    return mask


def _find_banner_rows(book: Book, part: TablePart, codes: IntArray) -> BoolArray:
    """Return the mask of rows merged across the table, and of a metadata row under the header."""
    mask = np.zeros(len(codes), bool)
    largest, filled_counts = codes.max(axis=1), np.count_nonzero(codes, axis=1)
    is_uniform = np.count_nonzero(codes == largest[:, None], axis=1) == filled_counts
    for row in np.flatnonzero(is_uniform & (filled_counts > 1)).tolist():
        mask[row] = not book.texts[largest[row]].isdigit()
    # Survey tools put each column's import settings there, as JSON.
    for row in codes[part.header.end : part.header.end + 1].tolist():
        if all(_JSON_OBJECT.fullmatch(book.texts[code]) for code in row if code):
            mask[part.header.end] = True
    return mask


def _check_rows_above_header(book: Book, part: TablePart, codes: IntArray) -> Iterator[Problem]:
    """Yield a problem for each data row above the header, where sorting a sheet can move it."""
    keys = [index for index, column in enumerate(part.columns) if column.role in part.shape[0]]
    message = TranslatableText(N_("This row of data stands above the header."))
    remedy = TranslatableText(N_("Move the header to the top."))
    for row, row_codes in enumerate(codes[: part.header.top].tolist()):
        texts = [book.texts[code] for code in row_codes]
        number_count = sum(cells.parse_number(text) is not None for text in texts)
        if 2 * number_count >= len(texts) and any(is_id(texts[index]) for index in keys):
            yield Problem(message, remedy, part.sheet.name, part.sheet.get_address(row, 0))


def _find_later_headers(
    book: Book, part: TablePart, codes: IntArray, is_repeat: BoolArray
) -> tuple[BoolArray, list[Problem]]:
    """Return the mask of inexact repeats of the header, and problems where the columns differ."""
    anchor = codes[part.header.anchor]
    is_used = np.array([column.role != IGNORE for column in part.columns])
    is_key = np.array([column.role in part.shape[0] for column in part.columns])
    is_header_code = np.zeros(len(book.texts), bool)
    for code in anchor[is_used].tolist():
        is_header_code[code] = code != 0 and not book.texts[code].isdigit()
    header_cell_counts = np.count_nonzero(is_header_code[codes], axis=1)
    mask, problems = np.zeros(len(codes), bool), []
    message = TranslatableText(N_("A second table with different columns begins here."))
    remedy = TranslatableText(N_("Put it on a sheet of its own, or give it the same header."))
    for row in np.flatnonzero((header_cell_counts > 1) & ~is_repeat).tolist():
        if row < part.header.end or not np.isin(anchor[is_key], codes[row]).any():
            continue
        mask[row] = True
        is_equal = codes[row] == anchor
        is_header = is_equal[is_key].any() or 2 * header_cell_counts[row] > is_used.sum()
        if is_header and not is_equal[is_used].all():
            cell = part.sheet.get_address(row, 0)
            problems.append(Problem(message, remedy, part.sheet.name, cell))
    return mask, problems


def _check_field_counts(
    table: Table, part: TablePart, is_body: BoolArray, offset: int
) -> Iterator[Diagnostic]:
    """Yield errors for delimited rows that an unquoted delimiter shifted, or that were truncated.

    `offset` is the index in `table` of the first row of `part`.
    """
    sheet = part.sheet
    if sheet.fields is None:
        return
    width = sheet.fields[part.header.top : part.header.end].max()
    is_shifted = is_body & sheet.codes[:, sheet.columns >= width].any(axis=1)
    remedy = TranslatableText(N_("Put quotation marks around text that contains the separator."))
    yield table.make_cell_errors(np.flatnonzero(is_shifted) + offset, None, SHIFTED_ROW, remedy)
    is_complete = sheet.fields[is_body][:-1] >= width
    is_short = is_body[-1] and sheet.fields[-1] < width and is_complete.size and is_complete.all()
    first_cell = table.book.texts[sheet.codes[-1, 0]]
    if sheet.unterminated and is_short and is_id(first_cell) and not is_note(first_cell):
        text = N_("The file is damaged: it is cut off in the middle of its last row.")
        remedy = TranslatableText(N_("Export it again, or complete the row."))
        last_row = offset + len(is_body) - 1
        yield table.make_cell_errors([last_row], None, TranslatableText(text), remedy)
