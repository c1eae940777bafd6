"""Reads the sizes that a zipped workbook declares, without parsing its sheets."""

import re
import zlib
from io import BytesIO
from zipfile import BadZipFile, ZipFile

from core.spreadsheets import limits

ZIP_SIGNATURE = b"PK\x03\x04"
COMPOUND_FILE_SIGNATURE = b"\xd0\xcf\x11\xe0"

_ARCHIVE_ERRORS = (BadZipFile, RuntimeError, ValueError, EOFError, zlib.error)


def get_unpacked_size(data: bytes) -> int:
    if not data.startswith(ZIP_SIGNATURE):
        return len(data)
    try:
        size = sum(member.file_size for member in ZipFile(BytesIO(data)).infolist())
    except _ARCHIVE_ERRORS:
        raise limits.make_damaged_file_error() from None
    if size > limits.MAX_UNPACKED_BYTES:
        raise limits.make_unpacked_size_error()
    return size


def get_last_cell(data: bytes) -> str:
    """Return the farthest cell that an xlsx declares for a sheet, or "" if it declares none."""
    try:
        archive = ZipFile(BytesIO(data))
        sheets = [name for name in archive.namelist() if re.search(r"worksheets/[^/]+$", name)]
        heads = b"".join(archive.open(name).read(4096) for name in sheets)
    except _ARCHIVE_ERRORS:
        return ""
    cells = re.findall(r'dimension ref="\w+:([A-Z]+)(\d+)"', heads.decode("latin-1"))
    return "".join(max(cells, key=lambda cell: 26 ** len(cell[0]) * int(cell[1]), default=""))
