"""A fast writer of large xlsx files. openpyxl takes minutes for a million rows."""

import io
from collections.abc import Iterator
from pathlib import Path
from xml.sax.saxutils import escape
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd
from openpyxl import Workbook
from openpyxl.utils import get_column_letter

_SHEET, _STRINGS = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"
_NAMESPACE = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'


def write_workbook(path: Path, table: pd.DataFrame) -> Path:
    strings: dict[str, int] = {}
    columns = [
        _render_cells(get_column_letter(index), pd.concat([pd.Series([name]), column]), strings)
        for index, (name, column) in enumerate(table.items(), 1)
    ]
    corner = f"{get_column_letter(len(columns))}{len(table) + 1}"
    with ZipFile(path, "w", ZIP_DEFLATED, compresslevel=1) as book:
        for name, content in _iter_static_parts():
            book.writestr(name, content)
        shared = "".join(f"<si><t>{escape(text)}</t></si>" for text in strings)
        book.writestr(_STRINGS, f"<sst {_NAMESPACE}>{shared}</sst>")
        with io.TextIOWrapper(book.open(_SHEET, "w"), "utf-8") as sheet:
            sheet.write(f'<worksheet {_NAMESPACE}><dimension ref="A1:{corner}"/><sheetData>')
            for number, cells in enumerate(zip(*columns, strict=True), 1):
                sheet.write(f'<row r="#">{"".join(cells)}</row>'.replace("#", str(number)))
            sheet.write("</sheetData></worksheet>")
    return path


def _iter_static_parts() -> Iterator[tuple[str, bytes]]:
    """Yield the parts of an empty workbook, with a shared strings part declared."""
    Workbook().save(empty := io.BytesIO())
    content_type = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    declared = f'<Override PartName="/{_STRINGS}" ContentType="{content_type}"/></Types>'
    with ZipFile(empty) as parts:
        for name in sorted(set(parts.namelist()) - {_SHEET, _STRINGS}):
            yield name, parts.read(name).replace(b"</Types>", declared.encode())


def _render_cells(letter: str, column: pd.Series, strings: dict[str, int]) -> np.ndarray:
    """Return each cell's XML, with # in place of its row number."""
    codes, values = column.factorize()
    rendered = [
        f'<c r="{letter}#" t="s"><v>{strings.setdefault(value, len(strings))}</v></c>'
        if isinstance(value, str)
        else f'<c r="{letter}#"><v>{value}</v></c>'
        for value in values
    ]
    distinct: np.ndarray = np.array([*rendered, ""], object)  # a blank's code is -1
    return distinct[codes]
