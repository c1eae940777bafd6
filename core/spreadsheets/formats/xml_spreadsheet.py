"""Parses Excel 2003 XML, which campus systems export with the extension .xls."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from lxml import etree

from core.spreadsheets import limits
from core.spreadsheets.book import UNCALCULATED_FORMULA, Book, CellEncoder, MergedRange, Sheet

_NAMESPACE = "urn:schemas-microsoft-com:office:spreadsheet"
_SS = f"{{{_NAMESPACE}}}"


def is_xml_spreadsheet(text: str) -> bool:
    return _NAMESPACE in text and bool(re.search(r"<(\w+:)?Workbook\b", text))


def read_xml_spreadsheet(text: str) -> Book:
    encoder, sheets = CellEncoder(), dict[str, Sheet]()
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, huge_tree=True)
    try:
        document = etree.parse(BytesIO(text.lstrip().encode()), parser)
        for worksheet in document.iter(f"{_SS}Worksheet"):
            name = worksheet.get(f"{_SS}Name", "")
            while name in sheets:  # the pipeline identifies a sheet by its name
                name += f" ({len(sheets) + 1})"
            merged_ranges, hidden_rows = list[MergedRange](), list[int]()
            sheets[name] = encoder.build_sheet(
                name,
                _read_rows(worksheet, merged_ranges, hidden_rows),
                merged_ranges,
                hidden="Hidden" in worksheet.findtext("{*}WorksheetOptions/{*}Visible", ""),
                hidden_rows=hidden_rows,
            )
    except etree.LxmlError, ValueError:
        raise limits.make_damaged_file_error() from None
    return Book(encoder.texts, list(sheets.values()))


def _read_rows(
    worksheet: Any, merged_ranges: list[MergedRange], hidden_rows: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Yield (row index, texts) pairs, and append to `merged_ranges` and `hidden_rows`."""
    index = -1
    for row in worksheet.iter(f"{_SS}Row"):
        index = max(_read_integer(row, "Index") - 1, index + 1)
        if row.get(f"{_SS}Hidden") == "1":
            hidden_rows.append(index)
        texts: list[str] = []
        for cell in row.iter(f"{_SS}Cell"):
            left = max(_read_integer(cell, "Index") - 1, len(texts))
            down, across = _read_integer(cell, "MergeDown"), _read_integer(cell, "MergeAcross")
            if left + across >= limits.MAX_ROW_WIDTH:
                raise limits.make_row_width_error()
            if down or across:
                merged_ranges.append(((index, left), (index + down, left + across)))
            texts += [*[""] * (left - len(texts)), _read_cell_text(cell), *[""] * across]
        yield index, texts


def _read_integer(element: Any, attribute: str) -> int:
    return min(max(int(element.get(_SS + attribute, 0)), 0), limits.MAX_ROWS + 1)


def _read_cell_text(cell: Any) -> str:
    data = cell.find(f"{_SS}Data")
    text = "" if data is None else "".join(data.itertext())
    has_result = bool(text) or (data is not None and data.get(f"{_SS}Type") == "String")
    return UNCALCULATED_FORMULA if cell.get(f"{_SS}Formula") and not has_result else text
