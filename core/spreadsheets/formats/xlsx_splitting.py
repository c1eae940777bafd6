"""Splits a large xlsx sheet by rows into workbooks, which several threads can parse at once."""

import re
from collections.abc import Collection, Iterable, Iterator
from io import BytesIO
from zipfile import ZipFile, ZipInfo

MIN_PART_BYTES = 8 * 2**20
# Every part repeats the shared strings and styles, so it must be several times their size.
_PART_TO_SHARED_RATIO = 6
_SHEET_DATA_START = re.compile(rb"<((?:\w+:)?)sheetData>")
# Only a row that states its number can begin a part. A text's "<" is escaped, except in CDATA.
_NUMBERED_ROW = re.compile(rb"""<(?:\w+:)?row\s(?:[^<>]*\s)?r\s*=""")
_CDATA_OR_COMMENT = b"<!"


class SheetSplitter:
    def __init__(self, archive: ZipFile, sheet_members: Collection[str]) -> None:
        self._archive = archive
        self._shared_members = [
            member
            for member in archive.infolist()
            if member.filename not in sheet_members
            and member.filename.lower().endswith((".xml", ".rels"))
        ]
        shared_bytes = sum(member.file_size for member in self._shared_members)
        self._part_bytes = max(MIN_PART_BYTES, _PART_TO_SHARED_RATIO * shared_bytes)

    def should_split(self, member: str) -> bool:
        return self._archive.getinfo(member).file_size > self._part_bytes

    def split_sheet(self, member: str, chunks: Iterable[bytes]) -> Iterator[BytesIO]:
        """Yield workbooks that each have some rows of the sheet `member`, whose XML is `chunks`."""
        shared = {info.filename: self._archive.read(info) for info in self._shared_members}
        for pieces in _split_rows(chunks, self._part_bytes):
            with ZipFile(workbook := BytesIO(), "w") as archive:
                for name, content in shared.items():
                    archive.writestr(name, content)
                with archive.open(ZipInfo(member), "w") as sheet:
                    sheet.writelines(pieces)
            workbook.seek(0)
            yield workbook


def _split_rows(chunks: Iterable[bytes], part_bytes: int) -> Iterator[list[bytes]]:
    """Yield the pieces of each part's XML. Every part begins with the XML before the first row."""
    pieces, size, can_split = list[bytes](), 0, True
    head = tail = b""
    for chunk in chunks:
        can_split &= not (b"!" in chunk and _CDATA_OR_COMMENT in chunk)
        if can_split and size >= part_bytes and head and (row := _NUMBERED_ROW.search(chunk)):
            yield [*pieces, chunk[: row.start()], tail]
            pieces, size, chunk = [head], 0, chunk[row.start() :]
        if not head and (start := _SHEET_DATA_START.search(chunk)):
            head = b"".join(pieces) + chunk[: start.end()]
            tail = b"</%bsheetData></%bworksheet>" % (start[1], start[1])
        pieces.append(chunk)
        size += len(chunk)
    yield pieces
