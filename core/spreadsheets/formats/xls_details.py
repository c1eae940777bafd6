"""Reads an xls file's hidden rows, zero-padded ids and formulas with no stored value."""

import struct
from collections.abc import Iterator, Sequence
from io import StringIO

import xlrd
from xlrd.compdoc import CompDoc

from core.spreadsheets.book import UNCALCULATED_FORMULA
from core.spreadsheets.formats.sheet_details import ZERO_PADDING_FORMAT, SheetDetails

# Record types of the BIFF8 format.
_FORMULA, _END_OF_SUBSTREAM, _RECALCULATION_ID = 0x06, 0x0A, 0x1C1
_SHEET_OFFSET = 0x85
_EMPTY_RESULT = b"\x03\x00\x00\x00\x00\x00\xff\xff"


def read_xls_details(data: bytes, sheet_names: Sequence[str]) -> dict[str, SheetDetails]:
    """Return the details of each sheet by its name. `sheet_names` is in the workbook's order."""
    details_by_name = {name: SheetDetails() for name in sheet_names}
    try:
        workbook = xlrd.open_workbook(
            file_contents=data, formatting_info=True, ragged_rows=True, logfile=StringIO()
        )
        stream = CompDoc(data, logfile=StringIO()).get_named_stream("Workbook") or b""
    except MemoryError:
        raise
    except Exception:  # xlrd rejects some exporters' files whose values calamine reads
        return details_by_name
    paddings = {
        index: len(number_format.format_str)
        for index, style in enumerate(workbook.xf_list)
        if (number_format := workbook.format_map.get(style.format_key))
        and ZERO_PADDING_FORMAT.fullmatch(number_format.format_str or "")
    }
    for sheet in workbook.sheets():
        details = details_by_name.setdefault(sheet.name, SheetDetails())
        details.hidden_rows = [row for row, info in sheet.rowinfo_map.items() if info.hidden]
        for row, cells in enumerate(sheet.get_rows()) if paddings else ():
            for column, cell in enumerate(cells):
                if cell.ctype == xlrd.XL_CELL_NUMBER and cell.xf_index in paddings:
                    details.add_padded_number(row, column, cell.value, paddings[cell.xf_index])
    for sheet_index, row, column in _find_uncalculated_formulas(stream):
        details_by_name[sheet_names[sheet_index]].cell_texts[row][column] = UNCALCULATED_FORMULA
    return details_by_name


def _find_uncalculated_formulas(stream: bytes) -> list[tuple[int, int, int]]:
    """Return the (sheet, row, column) indexes of all formulas if none was ever calculated.

    xlrd does not report formulas. A library that cannot calculate them stores an empty result
    for each, and omits the record that names the calculation engine.
    """
    records = list(_read_records(stream, 0))
    if any(record_type == _RECALCULATION_ID for record_type, _ in records):
        return []
    offsets = [body[:4] for record_type, body in records if record_type == _SHEET_OFFSET]
    cells = []
    for sheet_index, offset in enumerate(offsets):
        for record_type, body in _read_records(stream, int.from_bytes(offset, "little")):
            if record_type == _FORMULA:
                row, column, _, result = struct.unpack_from("<HHH8s", body)
                if result != _EMPTY_RESULT:
                    return []
                cells.append((sheet_index, row, column))
    return cells


def _read_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and body of each record from `offset` to the end of its substream."""
    while offset + 4 <= len(stream):
        record_type, length = struct.unpack_from("<HH", stream, offset)
        if record_type == _END_OF_SUBSTREAM:
            return
        yield record_type, stream[offset + 4 : offset + 4 + length]
        offset += 4 + length
