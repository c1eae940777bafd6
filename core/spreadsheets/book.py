"""A file's cells as text. Each distinct text is stored once, and a sheet is a grid of codes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import batched
from operator import iadd
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.spreadsheets import limits

type IntArray = NDArray[np.integer]
type BoolArray = NDArray[np.bool_]
type FloatArray = NDArray[np.float64]
type MergedRange = tuple[tuple[int, int], tuple[int, int]]
"""The zero-based (row, column) of the first and of the last cell."""

UNCALCULATED_FORMULA = "#FORMULA?"
"""The text of a cell that has a formula but no stored value."""

_SIGNIFICANT_DIGITS = 15  # a spreadsheet rounds longer numbers
_CHUNK_ROW_COUNT = 512
_KEY_TYPES = {str, int, float}  # True would equal the key 1, and a CellError is not hashable
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")
# Escapes that stop a spreadsheet from reinterpreting text: ="007", '007 and '=1+1.
_ESCAPED_TEXT = re.compile(r'="(.*)"|\'([\d=+\-@\t\r].*)', re.DOTALL)


def get_column_letter(column: int) -> str:
    prefix = get_column_letter(column // 26 - 1) if column >= 26 else ""
    return prefix + chr(ord("A") + column % 26)


def format_address(row: int, column: int) -> str:
    return f"{get_column_letter(column)}{row + 1}"


@dataclass(frozen=True, eq=False)
class Sheet:
    """`codes` has only the filled rows and columns. `rows` and `columns` are their real indexes.

    Delimited text also has `fields`, the field count of each row, and is `unterminated` if its
    last line has no line break.
    """

    name: str
    codes: IntArray
    rows: IntArray
    columns: IntArray
    hidden: bool = False
    hidden_rows: tuple[int, ...] = ()
    fields: IntArray | None = None
    unterminated: bool = False

    def get_address(self, row: int, column: int) -> str:
        """Return the real address, such as "B7", of `codes[row, column]`."""
        return format_address(int(self.rows[row]), int(self.columns[column]))


@dataclass(frozen=True, eq=False)
class Book:
    """`texts[code]` is a cell's text, and code 0 is blank."""

    texts: Sequence[str]
    sheets: Sequence[Sheet]

    def get_text_grid(self, sheet: Sheet, rows: slice) -> list[list[str]]:
        return [[self.texts[code] for code in row] for row in sheet.codes[rows].tolist()]


class CodeBlock(NamedTuple):
    """Some cells of a sheet: `codes[i, j]` is in row `rows[i]` and column `columns[j]`."""

    rows: IntArray
    columns: IntArray
    codes: IntArray


class CellEncoder(dict[object, int]):
    """Maps each cell value to the code of its text, and builds sheets from rows of values."""

    def __init__(self) -> None:
        super().__init__({"": 0})
        self.texts = [""]

    def __missing__(self, value: object) -> int:
        text = _format_cell(value)
        code = self[value] = self.setdefault(text, len(self.texts))
        if code == len(self.texts):
            self.texts.append(text)
        return code

    def build_sheet(
        self,
        name: str,
        rows: Iterable[tuple[int, Sequence[object]]],
        merged_ranges: Sequence[MergedRange] = (),
        *,
        hidden: bool = False,
        hidden_rows: Sequence[int] = (),
    ) -> Sheet:
        """Build a sheet from (row index, values) pairs, as `assemble_sheet` does from blocks."""
        blocks = self.encode_rows(name, rows)
        return assemble_sheet(name, blocks, merged_ranges, hidden=hidden, hidden_rows=hidden_rows)

    def encode_rows(
        self, sheet_name: str, rows: Iterable[tuple[int, Sequence[object]]], first_column: int = 0
    ) -> Iterator[CodeBlock]:
        """Yield the filled cells of (row index, values) pairs, which are in ascending order."""
        for chunk in batched(rows, _CHUNK_ROW_COUNT, strict=False):
            row_indexes, value_rows = zip(*chunk, strict=True)
            if row_indexes[-1] >= limits.MAX_ROWS:
                raise limits.make_row_limit_error(sheet_name)
            codes = np.asfortranarray(self._encode_block(value_rows))
            has_row, has_column = codes.any(axis=1), codes.any(axis=0)
            yield CodeBlock(
                np.array(row_indexes)[has_row],
                np.flatnonzero(has_column) + first_column,
                codes[has_row][:, has_column],
            )

    def _encode_block(self, rows: Sequence[Sequence[object]]) -> IntArray:
        lengths = np.fromiter(map(len, rows), int, len(rows))
        if lengths.max() * len(rows) > limits.MAX_CELLS:
            raise limits.make_cell_limit_error()
        values: list[object] = reduce(iadd, rows, [])
        if not _KEY_TYPES.issuperset(map(type, values)):
            values = [value if type(value) in _KEY_TYPES else str(value) for value in values]
        codes = np.fromiter(map(self.__getitem__, values), np.int32, len(values))
        shape = len(rows), lengths.max()
        if lengths.min() == lengths.max():
            return codes.reshape(shape)
        block = np.zeros(shape, np.int32)
        block[np.arange(shape[1]) < lengths[:, None]] = codes
        return block


def _format_cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:.{_SIGNIFICANT_DIGITS}g}"
    text = str(value)
    if text.isalnum():
        return text
    text = _INVISIBLE.sub("", text).strip()
    escaped = _ESCAPED_TEXT.fullmatch(text)
    return (escaped[1] or escaped[2] or "").strip() if escaped else text


def assemble_sheet(
    name: str,
    blocks: Iterable[CodeBlock],
    merged_ranges: Sequence[MergedRange],
    *,
    hidden: bool,
    hidden_rows: Sequence[int],
) -> Sheet:
    """Build a sheet from `blocks`. A filled cell replaces the same cell of an earlier block.

    `merged_ranges` and `hidden_rows` are read after the last block, so `blocks` may fill them.
    """
    kept_blocks, filled_columns = [], set[int]()
    has_row = np.zeros(limits.MAX_ROWS, bool)
    row_count = 0
    for block in blocks:
        kept_blocks.append(block)
        filled_columns.update(block.columns.tolist())
        row_count += int(np.count_nonzero(~has_row[block.rows]))
        has_row[block.rows] = True
        if len(filled_columns) > limits.MAX_COLUMNS:
            raise limits.make_column_limit_error(name)
        if row_count * len(filled_columns) > limits.MAX_CELLS:
            address = format_address(block.rows[-1], max(filled_columns))
            raise limits.make_cell_limit_error(name, address)
    rows, columns = np.flatnonzero(has_row), np.array(sorted(filled_columns), dtype=int)
    # Column-major, because parsers read whole columns and numpy reduces short rows slowly.
    codes = np.zeros((len(rows), len(columns)), np.int32, order="F")
    for block in kept_blocks:
        indexes = rows.searchsorted(block.rows), columns.searchsorted(block.columns)
        cells = _to_slices(*indexes) or np.ix_(*indexes)
        codes[cells] = np.where(block.codes, block.codes, codes[cells])
    sheet = Sheet(name, codes, rows, columns, hidden, tuple(hidden_rows))
    _fill_merged_ranges(sheet, merged_ranges)
    return sheet


def _to_slices(*axes: IntArray) -> tuple[slice, ...] | None:
    """Return a slice for each array of indexes, or None if one is empty or not consecutive."""
    if all(len(axis) and (np.diff(axis) == 1).all() for axis in axes):
        return tuple(slice(axis[0], axis[-1] + 1) for axis in axes)
    return None


def _fill_merged_ranges(sheet: Sheet, merged_ranges: Sequence[MergedRange]) -> None:
    corners = np.array(merged_ranges, dtype=int).reshape(-1, 4)
    corners = corners[np.isin(corners[:, 0], sheet.rows) & np.isin(corners[:, 1], sheet.columns)]
    row_spans = np.searchsorted(sheet.rows, corners[:, [0, 2]] + [0, 1]).tolist()
    column_spans = np.searchsorted(sheet.columns, corners[:, [1, 3]] + [0, 1]).tolist()
    for (top, bottom), (left, right) in zip(row_spans, column_spans, strict=True):
        sheet.codes[top:bottom, left:right] = sheet.codes[top, left]
