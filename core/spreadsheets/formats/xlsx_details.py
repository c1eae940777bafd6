"""Reads an xlsx file's merged cells, hidden rows, zero-padded ids and formulas with no value."""

import re
from collections.abc import Iterator, Mapping
from functools import cache, reduce
from typing import IO, Any
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

lazy from lxml import etree

from core.spreadsheets.book import UNCALCULATED_FORMULA, MergedRange
from core.spreadsheets.formats.sheet_details import ZERO_PADDING_FORMAT, SheetDetails

WORKBOOK_MEMBER = "xl/workbook.xml"

_RELATIONSHIPS_MEMBER = "xl/_rels/workbook.xml.rels"
_STYLES_MEMBER = "xl/styles.xml"
_CHUNK_BYTES = 2**20
# Its group is the row's number, or empty if the row does not state it.
_HIDDEN_ROW = re.compile(
    rb"""row(?<=[<:]row)(?=\s[^<>]*hidden\s*=\s*["'][1t])(?:[^<>]*\sr\s*=\s*["'](\d+))?"""
)
_MERGED_RANGE = re.compile(
    rb"""mergeCell\s[^<>]*?ref\s*=\s*["']\$?([A-Z]+)\$?(\d+):\$?([A-Z]+)\$?(\d+)["'][^<>]*>""",
    re.IGNORECASE,
)
_STYLE_ATTRIBUTE = rb"""s\s*=\s*["'](?:%b)["']"""
# A blank, a text or a number in the usual form. The last group is empty unless it is a number.
_PLAIN_STYLED_CELL = (
    rb'<c r="([A-Z]++)(\d++)" s="(%b)"(?: ?/>| t="(?:s|inlineStr)">|(?: t="n")?><v>([\d.]+)</v>)'
)
# The end of a formula that is not followed by a value other than 0.
_FORMULA_WITHOUT_VALUE = re.compile(
    rb"(?:</(?:\w+:)?f>|<(?:\w+:)?f\b[^<>]*/>)(?!\s*<(?:\w+:)?v>(?!0<)[^<])"
)


class XlsxScanner:
    def __init__(self, archive: ZipFile) -> None:
        members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        workbook = fromstring(archive.read(members[WORKBOOK_MEMBER]))
        relationships = fromstring(archive.read(members[_RELATIONSHIPS_MEMBER]))
        targets = {item.get("Id"): item.get("Target", "").lower() for item in relationships}
        styles_member = members.get(_STYLES_MEMBER)
        self._archive = archive
        self._paddings = _read_paddings(archive.read(styles_member)) if styles_member else {}
        self._needs_recalculation = any(
            settings.get("fullCalcOnLoad") in ("1", "true")
            for settings in workbook.iterfind("{*}calcPr")
        )
        self.members_by_sheet_name: dict[str, str] = {}
        for sheet in workbook.iterfind(".//{*}sheet"):
            target = next(targets[value] for key, value in sheet.items() if key.endswith("}id"))
            # A target is relative to the archive's root or to the workbook's directory.
            if member := members.get("xl/" + target.removeprefix("/").removeprefix("xl/")):
                self.members_by_sheet_name[sheet.attrib["name"]] = member

    def scan_sheet(self, member: str, details: SheetDetails) -> Iterator[bytes]:
        """Yield the XML of the sheet `member` in chunks. After the last, `details` is complete.

        A byte search decides whether the sheet needs more parsing. It takes 0.2 s for 200,000
        responses, where lxml takes 4.9 s and calamine's merged ranges 0.9 s.
        """
        needs_parsing = False
        for chunk in _read_chunks(self._archive.open(member)):
            details.merged_ranges += _find_merged_ranges(chunk)
            row_numbers = _HIDDEN_ROW.findall(chunk) if b"h" in chunk and b"hidden" in chunk else []
            details.hidden_rows += [int(number) - 1 for number in row_numbers if number]
            needs_parsing = (
                needs_parsing
                or not all(row_numbers)
                or _may_lack_formula_value(chunk)
                or not self._collect_padded_numbers(chunk, details)
            )
            yield chunk
        if needs_parsing:
            details.hidden_rows.clear()
            details.cell_texts.clear()
            sheet = self._archive.open(member)
            _parse_sheet(sheet, details, self._paddings, self._needs_recalculation)

    def _collect_padded_numbers(self, chunk: bytes, details: SheetDetails) -> bool:
        """Add the zero-padded numbers to `details`. Return False if a cell has an unusual form."""
        if not self._paddings:
            return True
        if b"<!" in chunk:  # a comment or CDATA may contain what looks like a cell
            return False
        styles = "|".join(self._paddings).encode()
        if not (uses := re.findall(_STYLE_ATTRIBUTE % styles, chunk)):
            return True
        cells = re.findall(_PLAIN_STYLED_CELL % styles, chunk)
        for letters, row_number, style, value in cells:
            if value:
                address = _parse_address(letters, row_number)
                details.add_padded_number(*address, float(value), self._paddings[style.decode()])
        return len(cells) == len(uses)


def _may_lack_formula_value(chunk: bytes) -> bool:
    has_formula = b"f" in chunk and (b"<f" in chunk or b":f" in chunk)
    return has_formula and bool(_FORMULA_WITHOUT_VALUE.search(chunk))


def _read_paddings(styles_xml: bytes) -> dict[str, int]:
    """Return the digit count of each cell style whose number format is like 000000."""
    styles = fromstring(styles_xml)
    digit_counts = {
        number_format.get("numFmtId"): len(code)
        for number_format in styles.iterfind("{*}numFmts/{*}numFmt")
        if ZERO_PADDING_FORMAT.fullmatch(code := number_format.get("formatCode", ""))
    }
    return {
        str(index): digit_counts[style.get("numFmtId")]
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if style.get("numFmtId") in digit_counts
    }


def _find_merged_ranges(chunk: bytes) -> list[MergedRange]:
    # A search for one byte is much faster, and these letters are rare in a plain sheet.
    if not (b"C" in chunk and b"mergeCell" in chunk):
        return []
    return [
        (_parse_address(left, top), _parse_address(right, bottom))
        for left, top, right, bottom in _MERGED_RANGE.findall(chunk)
    ]


def _parse_address(letters: bytes, row_number: bytes) -> tuple[int, int]:
    return int(row_number) - 1, _parse_column_index(letters.decode())


@cache
def _parse_column_index(letters: str) -> int:
    digits = (ord(letter) - ord("A") + 1 for letter in letters.upper())
    return reduce(lambda total, digit: 26 * total + digit, digits) - 1


def _read_chunks(sheet: IO[bytes]) -> Iterator[bytes]:
    """Yield the XML in chunks that end after a cell, or else after a tag."""
    remainder = b""
    while chunk := sheet.read(_CHUNK_BYTES):
        chunk = remainder + chunk
        end = chunk.rfind(b"c>") + 2 if b"c>" in chunk else chunk.rfind(b">") + 1
        remainder = chunk[end:]
        yield chunk[:end]
    yield remainder


def _parse_sheet(
    sheet: IO[bytes], details: SheetDetails, paddings: Mapping[str, int], needs_recalculation: bool
) -> None:
    formula_values = dict[tuple[int, int], str | None]()
    row = -1
    for _, element in etree.iterparse(sheet, tag="{*}row", resolve_entities=False, huge_tree=True):
        row = int(element.get("r", row + 2)) - 1
        if element.get("hidden") in ("1", "true"):
            details.hidden_rows.append(row)
        has_formulas = next(element.iter("{*}f"), None) is not None
        for column, cell in _enumerate_cells(element) if has_formulas or paddings else ():
            if has_formulas and cell.find("{*}f") is not None:
                value = cell.findtext("{*}v")
                # An empty value is a result only if its type is text.
                formula_values[row, column] = value if value or cell.get("t") == "str" else None
            is_padded = cell.get("s") in paddings and cell.get("t", "n") == "n"
            if is_padded and (value := cell.findtext("{*}v")):
                details.add_padded_number(row, column, float(value), paddings[cell.get("s")])
        element.clear()
    # Some libraries store 0 for every formula, and ask the application to recalculate.
    has_placeholders = needs_recalculation and set(formula_values.values()) <= {"0", None}
    for (row, column), value in formula_values.items():
        if value is None or has_placeholders:
            details.cell_texts[row][column] = UNCALCULATED_FORMULA


def _enumerate_cells(row: Any) -> Iterator[tuple[int, Any]]:
    """Yield each cell with its column index. A cell with no reference follows the previous one."""
    column = -1
    for cell in row.iterchildren("{*}c"):
        letters = cell.get("r", "").rstrip("0123456789")
        column = _parse_column_index(letters) if letters else column + 1
        yield column, cell
