"""Makes openpyxl's write-only mode buffer sheets in memory.

By default it writes each sheet to a named temporary file, which keeps personal data on disk
after an exception or a kill.
"""

from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from openpyxl import Workbook
from openpyxl.drawing.spreadsheet_drawing import SpreadsheetDrawing
from openpyxl.worksheet._writer import WorksheetWriter
from openpyxl.writer.excel import ExcelWriter


class _InMemoryExcelWriter(ExcelWriter):
    def __init__(self, workbook: Workbook, archive: ZipFile) -> None:
        super().__init__(workbook, archive)
        self.archive = archive

    def write_worksheet(self, ws: Any) -> None:
        ws.close()
        ws._drawing, ws._rels = SpreadsheetDrawing(), ws._writer._rels
        self.archive.writestr(ws.path.removeprefix("/"), ws._writer.read())
        self.manifest.append(ws)


def start_sheet(sheet: Any) -> None:
    """Write the sheet's view and column widths to a buffer. Call this before appending rows."""
    sheet._writer = WorksheetWriter(sheet, out=BytesIO())
    sheet._writer.write_top()


def save_workbook(workbook: Workbook) -> bytes:
    output = BytesIO()
    _InMemoryExcelWriter(workbook, ZipFile(output, "w", ZIP_DEFLATED)).save()
    return output.getvalue()
