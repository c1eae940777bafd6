"""Reads an ods file's merged cells, hidden rows, zero-padded ids and formulas with no value."""

import re
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from core.spreadsheets import limits
from core.spreadsheets.book import UNCALCULATED_FORMULA
from core.spreadsheets.formats.sheet_details import SheetDetails

CONTENT_MEMBER = "content.xml"

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"
_PADDED_NUMBER = re.compile(r"0\d+")


def read_ods_details(archive: ZipFile) -> dict[str, SheetDetails]:
    """Return the details of each sheet by its name."""
    details_by_name, details, row = {}, SheetDetails(), 0
    for _, element in iterparse(archive.open(CONTENT_MEMBER)):
        if element.tag == f"{_TABLE}table-row":
            end = min(row + _read_count(element, "rows-repeated"), limits.MAX_ROWS)
            if element.get(f"{_TABLE}visibility") in ("collapse", "filter"):
                details.hidden_rows += range(row, end)
            _add_cell_details(details, element, range(row, end))
            row = end
            element.clear()
        elif element.tag == f"{_TABLE}table":
            details_by_name[element.attrib[f"{_TABLE}name"]] = details
            details, row = SheetDetails(), 0
    return details_by_name


def _add_cell_details(details: SheetDetails, row_element: Element, rows: range) -> None:
    column = 0
    for cell in row_element:
        height, width = _read_count(cell, "rows-spanned"), _read_count(cell, "columns-spanned")
        if height * width > 1:
            last = rows.start + height - 1, column + width - 1
            details.merged_ranges.append(((rows.start, column), last))
        end = column + _read_count(cell, "columns-repeated")
        if text := _read_special_text(cell):
            for row in rows:
                details.cell_texts[row].update(dict.fromkeys(range(column, end), text))
        column = end


def _read_special_text(cell: Element) -> str:
    """Return the text that replaces calamine's value for `cell`, or "" if none does."""
    text = cell.findtext("{*}p")
    if cell.get(f"{_TABLE}formula") and text is None and _VALUE_TYPE not in cell.attrib:
        return UNCALCULATED_FORMULA
    is_number = cell.get(_VALUE_TYPE) == "float"
    return text if text and is_number and _PADDED_NUMBER.fullmatch(text) else ""


def _read_count(element: Element, name: str) -> int:
    return int(element.get(f"{_TABLE}number-{name}", 1))
