"""Parses xlsx, xlsb, xls and ods workbooks with calamine."""

import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from io import BytesIO
from zipfile import ZipFile

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from core.spreadsheets import limits
from core.spreadsheets.book import Book, CellEncoder, CodeBlock, assemble_sheet, format_address
from core.spreadsheets.formats.archives import COMPOUND_FILE_SIGNATURE, get_last_cell
from core.spreadsheets.formats.ods_details import CONTENT_MEMBER, read_ods_details
from core.spreadsheets.formats.sheet_details import SheetDetails
from core.spreadsheets.formats.xlsx_details import WORKBOOK_MEMBER, XlsxScanner
from core.spreadsheets.formats.xlsx_splitting import SheetSplitter
lazy from core.spreadsheets.formats.xls_details import read_xls_details

# The records that begin an encrypted xls: BOF, an optional WriteProtect, and FilePass.
_XLS_PASSWORD = re.compile(
    rb"\x09\x08\x10\x00\x00\x06\x05\x00.{12}(?:\x86\0\0\0)?\x2f\0", re.DOTALL
)
_ODS_MANIFEST = "META-INF/manifest.xml"
_THREAD_COUNT = 2  # they parse about as fast as the calling thread encodes

type _LoadedSheet = tuple[Iterable[CalamineSheet], SheetDetails]
"""A sheet's parts, and its details, which are complete once the parts are consumed."""


def read_workbook(data: bytes) -> Book:
    try:
        return _read_sheets(data)
    except CalamineError as error:
        if "Cell limit exceeded" in str(error):
            raise limits.make_cell_limit_error("", get_last_cell(data)) from None
        if _is_encrypted(data):
            raise limits.make_password_error() from None
        raise limits.make_damaged_file_error() from None


def _read_sheets(data: bytes) -> Book:
    workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    load_sheet = _make_sheet_loader(data, workbook)
    encoder, sheets = CellEncoder(), []
    for metadata in workbook.sheets_metadata:
        if metadata.typ == SheetTypeEnum.WorkSheet:
            parts, details = load_sheet(metadata.name)
            sheet = assemble_sheet(
                metadata.name,
                _encode_cells(encoder, metadata.name, parts, details),
                details.merged_ranges,
                hidden=metadata.visible != SheetVisibleEnum.Visible,
                hidden_rows=details.hidden_rows,
            )
            sheets.append(sheet)
    return Book(encoder.texts, sheets)


def _make_sheet_loader(data: bytes, workbook: CalamineWorkbook) -> Callable[[str], _LoadedSheet]:
    if data.startswith(COMPOUND_FILE_SIGNATURE):
        return partial(_load_whole_sheet, workbook, read_xls_details(data, workbook.sheet_names))
    archive = ZipFile(BytesIO(data))
    members = {name.lower().replace("\\", "/") for name in archive.namelist()}
    if WORKBOOK_MEMBER in members:
        scanner = XlsxScanner(archive)
        splitter = SheetSplitter(archive, set(scanner.members_by_sheet_name.values()))
        return partial(_load_xlsx_sheet, workbook, scanner, splitter)
    if CONTENT_MEMBER in members:
        return partial(
            _load_whole_sheet, workbook, read_ods_details(archive), load_merged_cells=False
        )
    return partial(_load_whole_sheet, workbook, {})


def _load_whole_sheet(
    workbook: CalamineWorkbook,
    details_by_name: Mapping[str, SheetDetails],
    name: str,
    *,
    load_merged_cells: bool = True,
) -> _LoadedSheet:
    sheet = workbook.get_sheet_by_name(name, load_merged_cells=load_merged_cells)
    details = details_by_name.get(name, SheetDetails())
    if load_merged_cells:
        details.merged_ranges = sheet.merged_cell_ranges
    return [sheet], details


def _load_xlsx_sheet(
    workbook: CalamineWorkbook, scanner: XlsxScanner, splitter: SheetSplitter, name: str
) -> _LoadedSheet:
    member, details = scanner.members_by_sheet_name[name], SheetDetails()
    chunks = scanner.scan_sheet(member, details)
    if splitter.should_split(member):
        # On two cores, 200,000 responses take 1.6 s in parts and 2.5 s whole.
        return _parse_in_threads(splitter.split_sheet(member, chunks), name), details
    deque(chunks, maxlen=0)  # consuming them fills `details`
    return [workbook.get_sheet_by_name(name, load_merged_cells=False)], details


def _parse_in_threads(workbooks: Iterable[BytesIO], name: str) -> Iterator[CalamineSheet]:
    """Yield the sheet `name` of each of `workbooks`. calamine parses without holding the GIL."""

    def parse_sheet(file: BytesIO) -> CalamineSheet:
        return CalamineWorkbook.from_filelike(file).get_sheet_by_name(name, load_merged_cells=False)

    with ThreadPoolExecutor(_THREAD_COUNT) as executor:
        yield from executor.map(parse_sheet, workbooks, buffersize=_THREAD_COUNT)


def _encode_cells(
    encoder: CellEncoder, name: str, parts: Iterable[CalamineSheet], details: SheetDetails
) -> Iterator[CodeBlock]:
    """Yield the blocks of calamine's values, and then those of the texts that replace some."""
    has_values = False
    for part in parts:
        if part.start is None or part.end is None:
            continue
        if part.height * part.width > limits.MAX_CELLS:
            raise limits.make_cell_limit_error(name, format_address(*part.end))
        has_values = True
        blank_row, (top, left) = [""] * part.width, part.start
        rows: Sequence[Sequence[object]] = part.to_python(preserve_errors=True)
        filled_rows = ((index, row) for index, row in enumerate(rows, top) if row != blank_row)
        yield from encoder.encode_rows(name, filled_rows, left)
    if not has_values:  # such as a summary sheet whose formulas were never calculated
        return
    text_rows = (
        (index, [texts.get(column, "") for column in range(max(texts) + 1)])
        for index, texts in sorted(details.cell_texts.items())
    )
    yield from encoder.encode_rows(name, text_rows)


def _is_encrypted(data: bytes) -> bool:
    """Detect a password. For bytes, calamine reports only that the format is unknown."""
    if data.startswith(COMPOUND_FILE_SIGNATURE):
        return "EncryptedPackage".encode("utf-16-le") in data or bool(_XLS_PASSWORD.search(data))
    archive = ZipFile(BytesIO(data))
    if any(member.flag_bits & 1 for member in archive.infolist()):
        return True
    return _ODS_MANIFEST in archive.namelist() and b"encryption-data" in archive.read(_ODS_MANIFEST)
