"""Writes xlsx and CSV files in which no text can be interpreted as a formula."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from io import StringIO
from itertools import batched, chain, islice, zip_longest
from typing import Any

import numpy as np
lazy from openpyxl import Workbook
lazy from openpyxl.cell import WriteOnlyCell
lazy from openpyxl.styles import Font, PatternFill

from core.spreadsheets.book import get_column_letter
lazy from core.spreadsheets.in_memory_xlsx import save_workbook, start_sheet

type Rows = Iterable[Sequence[object]]

MAX_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 code units

_PART_LENGTH = 16_000  # characters, which fit a cell even if each takes two code units
_CONTINUATION_TITLE = "续文 Continued"
_MEASURED_ROW_COUNT = 200
_MIN_WIDTH, _MAX_WIDTH = 8, 60
_FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_TITLES = re.compile(r"[\\/*?:\[\]]")
_MAX_TITLE_LENGTH = 31


@dataclass(frozen=True)
class HighlightedText:
    """Text that is written on a red background."""

    text: str


def write_csv(headers: Sequence[str], rows: Rows, *, bom: bool) -> bytes:
    text = StringIO()
    csv.writer(text).writerows(map(_to_csv_field, row) for row in chain([headers], rows))
    return text.getvalue().encode("utf-8-sig" if bom else "utf-8")


def write_xlsx(
    headers: Sequence[str],
    rows: Rows,
    *,
    title: str,
    about: Sequence[tuple[str, str]] = (),
    about_title: str = "",
) -> bytes:
    """Return an xlsx with the table, and a sheet of (label, text) pairs on how it was made."""
    return write_sheets([(title, headers, rows), *([(about_title, (), about)] if about else [])])


def write_sheets(sheets: Iterable[tuple[str, Sequence[str], Rows]]) -> bytes:
    """Return an xlsx with a sheet for each (title, headers, rows).

    Text that exceeds Excel's limit for a cell is continued on an extra sheet.
    """
    workbook, continuations = Workbook(write_only=True), list[list[str]]()
    for title, headers, rows in sheets:
        safe_title = _NOT_IN_TITLES.sub(" ", _NOT_IN_XML.sub("", str(title)))[:_MAX_TITLE_LENGTH]
        sheet = workbook.create_sheet(safe_title.strip(" '") or None)
        fitted_rows = ([_split_long_text(value, continuations) for value in row] for row in rows)
        _write_sheet(sheet, headers, fitted_rows)
    if continuations:
        _write_sheet(workbook.create_sheet(_CONTINUATION_TITLE), (), iter(continuations))
    return save_workbook(workbook)


def _split_long_text(value: object, continuations: list[list[str]]) -> object:
    """Return `value`, or else its first part and a reference to a new row of `continuations`."""
    text = value.text if isinstance(value, HighlightedText) else value
    if not isinstance(text, str) or len(text) <= _PART_LENGTH:
        return value
    if len(text.encode("utf-16-le", "replace")) <= 2 * MAX_CELL_LENGTH:
        return value
    first, *rest = map("".join, batched(text, _PART_LENGTH, strict=False))
    continuations.append(rest)
    first += f" […→ {_CONTINUATION_TITLE}!A{len(continuations)}]"
    return HighlightedText(first) if isinstance(value, HighlightedText) else first


def _write_sheet(sheet: Any, headers: Sequence[str], rows: Iterator[Sequence[object]]) -> None:
    first_rows = list(islice(rows, _MEASURED_ROW_COUNT))
    _fit_columns(sheet, headers, first_rows)
    sheet.freeze_panes = "A2" if headers else None
    start_sheet(sheet)
    if headers:
        sheet.append([_make_header_cell(sheet, header) for header in headers])
    row_count = 1
    for row in chain(first_rows, rows):
        sheet.append([_make_xlsx_cell(sheet, value) for value in row])
        row_count += 1
    if headers:
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(headers) - 1)}{row_count}"


def _fit_columns(sheet: Any, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    for index, (header, *values) in enumerate(zip_longest(headers, *rows)):
        column = sheet.column_dimensions[get_column_letter(index)]
        # The filter's button covers the end of the header.
        widest = max([_measure_width(header) + 4, *(_measure_width(value) + 2 for value in values)])
        column.width = min(max(widest, _MIN_WIDTH), _MAX_WIDTH)
        if values and all(isinstance(value, str) for value in values):
            column.number_format = "@"  # ids typed under these keep their leading zeros


def _measure_width(value: object) -> int:
    text = value.text if isinstance(value, HighlightedText) else str(_to_cell_value(value) or "")
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in text[:_MAX_WIDTH])


def _to_cell_value(value: object) -> object:
    """Return `value` as a number, a date or time, a string or None."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float | Decimal):
        return value if math.isfinite(value) else None
    if isinstance(value, datetime):
        return value.replace(tzinfo=None, microsecond=0)
    if value is None or isinstance(value, int | date):
        return value
    return _NOT_IN_XML.sub("", str(value))


def _to_csv_field(value: object) -> object:
    value = _to_cell_value(value)
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_PREFIXES):
        return f"'{value.lstrip()}"
    return value


def _make_xlsx_cell(sheet: Any, value: object) -> object:
    if isinstance(value, HighlightedText):
        return _apply_fill(_make_text_cell(sheet, value.text), "FFC7CE")
    value = _to_cell_value(value)
    if isinstance(value, str) and value and not value[0].isalpha():
        return _make_text_cell(sheet, value)
    return value


def _make_header_cell(sheet: Any, header: str) -> Any:
    cell = _apply_fill(_make_text_cell(sheet, header), "E8EDF4")
    cell.font = Font(bold=True)
    return cell


def _make_text_cell(sheet: Any, text: str) -> Any:
    cell = WriteOnlyCell(sheet, str(_to_cell_value(text)))
    cell.data_type = "s"  # openpyxl takes "=1" for a formula and "#N/A" for an error
    cell.number_format = "@"
    return cell


def _apply_fill(cell: Any, colour: str) -> Any:
    cell.fill = PatternFill("solid", fgColor=colour)
    return cell
