"""Parses the tables of a web page, which many campus systems export with the extension .xls."""

import re
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any, NamedTuple

from lxml import etree

from core.spreadsheets import limits
from core.spreadsheets.book import Book, CellEncoder, MergedRange

_HIDDEN_STYLE = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_VALUELESS_INPUT_TYPES = {"hidden", "button", "submit", "reset", "image", "password", "file"}


class _HtmlCell(NamedTuple):
    text: str
    height: int
    width: int


class _HtmlRow(NamedTuple):
    cells: list[_HtmlCell]
    is_hidden: bool
    starts_table: bool


def read_html(text: str) -> Book:
    """Return one sheet with the rows of all tables under one another, as Excel shows the page."""
    is_truncated = _count_tags("<table", text) > _count_tags("</table", text)
    if is_truncated and not _count_tags("</html", text):
        raise limits.make_damaged_file_error()
    encoder, merged_ranges, hidden_rows = CellEncoder(), list[MergedRange](), list[int]()
    rows = _lay_out_rows(_read_rows(text), merged_ranges, hidden_rows)
    try:
        sheet = encoder.build_sheet("", rows, merged_ranges, hidden_rows=hidden_rows)
    except etree.LxmlError, ValueError:
        raise limits.make_damaged_file_error() from None
    return Book(encoder.texts, [sheet])


def _count_tags(tag: str, text: str) -> int:
    return len(re.findall(tag, text, re.IGNORECASE))


def _read_rows(text: str) -> Iterator[_HtmlRow]:
    """Yield the page's rows. A nested table is its cell's text, unless it is the data table."""
    source = BytesIO(text.lstrip().encode())
    nested_rows: dict[Any, list[_HtmlRow]] = defaultdict(list)  # by the enclosing <tr>
    previous_table = None
    for _, element in etree.iterparse(
        source, tag="tr", html=True, encoding="utf-8", huge_tree=True
    ):
        rows, inner_rows = [], nested_rows.pop(element, [])
        cells = _read_cells(element)
        if inner_rows and _is_layout_row(cells, inner_rows):
            etree.strip_elements(element, "table", "tr", with_tail=False)
            rows, cells = inner_rows, _read_cells(element)
        table = next(element.iterancestors("table"), None)
        starts_table = not inner_rows and table is not previous_table
        if not rows or any(cell.text for cell in cells):
            rows.append(_HtmlRow(cells, _is_hidden(element), starts_table or bool(rows)))
        previous_table = table
        outer_row = next(element.iterancestors("tr"), None)
        element.clear(keep_tail=True)
        if outer_row is None:
            yield from rows
        else:
            nested_rows[outer_row] += rows
            element.text = "".join(f" {cell.text} " for row in rows for cell in row.cells)


def _is_hidden(element: Any) -> bool:
    return bool(_HIDDEN_STYLE.search(element.get("style", ""))) or "hidden" in element.attrib


def _is_layout_row(cells: list[_HtmlCell], inner_rows: list[_HtmlRow]) -> bool:
    """Return whether a row only positions its nested tables, which are at least as wide."""
    filled_count = sum(bool(cell.text) for cell in cells)
    wide_rows = [row for row in inner_rows if len(row.cells) >= filled_count]
    return filled_count < 2 or len(wide_rows) > 1


def _read_cells(row: Any) -> list[_HtmlCell]:
    return [
        _HtmlCell(
            _read_cell_text(cell),
            _read_span(cell, "rowspan", limits.MAX_ROWS),
            _read_span(cell, "colspan", limits.MAX_ROW_WIDTH),
        )
        for cell in row.iter("td", "th")
    ]


def _read_cell_text(cell: Any) -> str:
    if len(cell):
        etree.strip_elements(cell, "script", "style", with_tail=False)
        for element in list(filter(_is_hidden, cell.iterdescendants("span", "div", "input"))):
            element.clear(keep_tail=True)
        for element in cell.iter("br", "p", "div"):
            element.tail = f" {element.tail or ''}"
        for control in list(cell.iter("input", "select")):
            value = _read_control_value(control)
            control.clear(keep_tail=True)
            control.tag, control.text = "span", f" {value} "
    return " ".join("".join(cell.itertext()).split())


def _read_control_value(control: Any) -> str:
    """Return the text that a browser shows in an <input> or a <select>."""
    if control.tag == "select":
        options = control.xpath(".//option[@selected]") or control.xpath(".//option")
        return "".join(options[0].itertext()) if options else ""
    input_type = control.get("type", "").lower()
    if input_type in ("checkbox", "radio") and "checked" not in control.attrib:
        return ""
    if input_type == "checkbox":
        return "√"
    return "" if input_type in _VALUELESS_INPUT_TYPES else str(control.get("value", ""))


def _read_span(cell: Any, attribute: str, maximum: int) -> int:
    span = cell.get(attribute, "").strip()
    return min(max(int(span), 1), maximum) if span.isdecimal() else 1


def _lay_out_rows(
    rows: Iterator[_HtmlRow], merged_ranges: list[MergedRange], hidden_rows: list[int]
) -> Iterator[tuple[int, list[str]]]:
    """Yield (row index, texts) pairs, and append to `merged_ranges` and `hidden_rows`."""
    open_ranges: list[int] = []  # indexes of the merged ranges that may reach this row
    for index, row in enumerate(rows):
        open_ranges = [item for item in open_ranges if merged_ranges[item][1][0] >= index]
        if row.starts_table:  # a rowspan ends with its table
            for item in open_ranges:
                first, (_, right) = merged_ranges[item]
                merged_ranges[item] = first, (index - 1, right)
            open_ranges = []
        if row.is_hidden:
            hidden_rows.append(index)
        covered_ends = {
            merged_ranges[item][0][1]: merged_ranges[item][1][1] + 1 for item in open_ranges
        }
        texts: list[str] = []
        for text, height, width in row.cells:
            while len(texts) in covered_ends:
                texts += [""] * (covered_ends[len(texts)] - len(texts))
            if height * width > 1:
                open_ranges.append(len(merged_ranges))
                last = index + height - 1, len(texts) + width - 1
                merged_ranges.append(((index, len(texts)), last))
            texts += [text, *[""] * (width - 1)]
            if len(texts) > 2 * limits.MAX_ROW_WIDTH:  # one colspan may reach the last column
                raise limits.make_row_width_error()
        yield index, texts
