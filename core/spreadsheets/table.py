"""The immutable values that the pipeline's stages pass to one another."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import TranslatableText
from core.spreadsheets.book import Book, BoolArray, FloatArray, IntArray, Sheet
from core.spreadsheets.cells import UNCALCULATED_FORMULA_ERROR, is_formula
from core.spreadsheets.column_specs import ColumnType, RoleAlternatives, TableSchema
from core.spreadsheets.diagnostics import (
    MAX_PROBLEMS_PER_CAUSE,
    CellErrors,
    Diagnostic,
    SkippedRows,
)
from core.spreadsheets.masking import MASK, contains_id, is_misplaced_id
from core.spreadsheets.normalization import HeaderPath, normalize_name
from core.spreadsheets.parse_report import IGNORE

_MAX_QUOTED_LENGTH = 80

type ColumnKey = tuple[str, str]
"""What identifies a column across sheets: its role, and its header if the role may repeat."""


@dataclass(frozen=True)
class Column:
    """A column of a sheet. It is equal to any copy of itself with another header or role."""

    header: str = field(compare=False)
    path: HeaderPath = field(compare=False)
    letter: str = field(compare=False)
    role: str = field(default=IGNORE, compare=False)
    is_user_assigned: bool = field(default=False, compare=False)
    sheet_name: str = ""
    index: int = 0  # in the sheet's codes

    def get_key(self, schema: TableSchema) -> ColumnKey:
        spec = schema.get_spec(self.role)
        if spec and not spec.repeatable:
            return self.role, ""
        return self.role, normalize_name(self.header.removesuffix(f" [{self.letter}]"))


@dataclass(frozen=True)
class HeaderRows:
    """Rows `top` to `end` (exclusive) of a sheet's codes. Row `anchor` names the most columns."""

    top: int
    anchor: int
    end: int


@dataclass(frozen=True, eq=False)
class TablePart:
    """One header with its mapped columns: a sheet's table, or one of several side by side.

    `layout` is a hash of the headers, and `shape` the one of the schema's shapes that fits best.
    """

    sheet: Sheet
    header: HeaderRows
    columns: Sequence[Column]
    layout: str
    shape: Sequence[RoleAlternatives]
    ambiguous_columns: Sequence[Column] = ()

    @property
    def codes(self) -> IntArray:
        return self.sheet.codes[:, [column.index for column in self.columns]]

    @property
    def missing_roles(self) -> list[RoleAlternatives]:
        roles = {column.role for column in self.columns}
        return [alternatives for alternatives in self.shape if roles.isdisjoint(alternatives)]

    def make_header_problem(
        self, column: Column, message: TranslatableText, remedy: TranslatableText
    ) -> Problem:
        cell = self.sheet.get_address(self.header.end - 1, column.index)
        return Problem(message, remedy, self.sheet.name, cell, column.header)


@dataclass(frozen=True)
class ColumnValues[T]:
    """A column's distinct `values`, and for each row the `index` of its value."""

    values: list[T]
    index: IntArray

    def __getitem__(self, row: int | np.integer) -> T:
        return self.values[int(self.index[row])]

    def to_floats(self, convert: Callable[[T], float]) -> FloatArray:
        distinct: FloatArray = np.array([convert(value) for value in self.values], float)
        return distinct[self.index]

    def match_rows(self, predicate: Callable[[T], object]) -> BoolArray:
        distinct: BoolArray = np.fromiter(map(predicate, self.values), bool, len(self.values))
        return distinct[self.index]

    def deduplicate(self) -> ColumnValues[T]:
        """Return the same column with one index for all equal values."""
        indexes: dict[T, int] = {}
        index = np.array([indexes.setdefault(value, len(indexes)) for value in self.values], int)
        return ColumnValues(list(indexes), index[self.index])


@dataclass(frozen=True, eq=False)
class _EncodedColumn:
    """Tables share this object while the column is unchanged, so it is decoded only once."""

    book: Book
    codes: IntArray

    @cached_property
    def texts(self) -> ColumnValues[str]:
        present = np.zeros(self.codes.max(initial=0) + 1, bool)
        present[self.codes] = True
        texts = list(map(self.book.texts.__getitem__, np.flatnonzero(present).tolist()))
        return ColumnValues(texts, (np.cumsum(present, dtype=np.int32) - 1)[self.codes])


@dataclass(frozen=True, eq=False)
class Table:
    """The rows of several parts, one part under another, with the diagnostics found so far.

    Row `n` is row `sheet_rows[n]` of the codes of `parts[part_indexes[n]].sheet`.
    `source_indexes[part][column]` lists the sheet's columns that supply `column` in that part.
    """

    book: Book
    schema: TableSchema
    parts: Sequence[TablePart]
    columns: Sequence[Column]
    part_indexes: IntArray
    sheet_rows: IntArray
    source_indexes: Sequence[Mapping[Column, Sequence[int]]]
    encoded_columns: Mapping[Column, _EncodedColumn]
    diagnostics: tuple[Diagnostic, ...] = ()

    @classmethod
    def from_parts(cls, book: Book, schema: TableSchema, parts: Sequence[TablePart]) -> Self:
        """Stack all rows of `parts`. A column that a part lacks is blank in that part's rows."""
        columns: dict[tuple[ColumnKey, int], Column] = {}
        source_indexes: list[dict[Column, list[int]]] = []
        for part in parts:
            occurrences = Counter[ColumnKey]()
            source_indexes.append({})
            for column in part.columns:
                key = column.get_key(schema)
                occurrences[key] += 1
                first = columns.setdefault((key, occurrences[key]), column)
                source_indexes[-1][first] = [column.index]
        heights = [len(part.sheet.rows) for part in parts]

        def stack_codes(column: Column) -> IntArray:
            blocks = [
                part.sheet.codes[:, sources[column][0]]
                if column in sources
                else np.zeros_like(part.sheet.rows)
                for part, sources in zip(parts, source_indexes, strict=True)
            ]
            return np.concatenate(blocks, dtype=np.int32)

        return cls(
            book,
            schema,
            parts,
            list(columns.values()),
            part_indexes=np.repeat(np.arange(len(parts)), heights),
            sheet_rows=np.concatenate([np.arange(height) for height in heights]),
            source_indexes=source_indexes,
            encoded_columns={
                column: _EncodedColumn(book, stack_codes(column)) for column in columns.values()
            },
        )

    def __len__(self) -> int:
        return len(self.sheet_rows)

    def get_column(self, role: str) -> Column | None:
        return next(iter(self.get_columns(role)), None)

    def get_columns(self, *roles: str) -> list[Column]:
        return [column for column in self.columns if column.role in roles]

    def get_columns_of_type(self, *types: ColumnType) -> list[Column]:
        specs = self.schema.roles
        return self.get_columns(*(spec.key for spec in specs if spec.column_type in types))

    def get_codes(self, column: Column) -> IntArray:
        return self.encoded_columns[column].codes

    def get_texts(self, column: Column | None) -> ColumnValues[str]:
        """Return the column's cells. None stands for a column that is blank in every row."""
        if column is None:
            return ColumnValues([""], np.zeros(len(self), np.int32))
        return self.encoded_columns[column].texts

    def match_rows(
        self, columns: Iterable[Column], predicate: Callable[[str], object]
    ) -> BoolArray:
        """Return the mask of rows in which `predicate` holds for any of `columns`."""
        matches = np.zeros(len(self), bool)
        for column in columns:
            matches |= self.get_texts(column).match_rows(predicate)
        return matches

    def parse_column[T](
        self, column: Column | None, parse: Callable[[str], T], rows: BoolArray | None = None
    ) -> tuple[ColumnValues[T], list[Diagnostic]]:
        """Call `parse` once for each distinct text, and return the values and the errors.

        A cell for which `parse` raises InvalidValueError, or which is outside the mask `rows`,
        gets the value of a blank cell.
        """
        texts = self.get_texts(column)
        if column and rows is not None:
            texts = _EncodedColumn(self.book, self.get_codes(column) * rows).texts
        values, indexes_by_cause = [], defaultdict(list)
        for index, text in enumerate(texts.values):
            try:
                values.append(parse(text))
            except InvalidValueError as error:
                values.append(parse(""))
                if not (is_formula(text) and self._has_formula_errors):
                    indexes_by_cause[error.message, error.remedy].append(index)
        return ColumnValues(values, texts.index), [
            self.make_cell_errors(np.flatnonzero(np.isin(texts.index, indexes)), column, *cause)
            for cause, indexes in indexes_by_cause.items()
        ]

    @cached_property
    def _has_formula_errors(self) -> bool:
        """Whether formulas with no value are already reported, and so need no second error."""
        return any(
            problem.message == UNCALCULATED_FORMULA_ERROR[0]
            for diagnostic in self.diagnostics
            if isinstance(diagnostic, CellErrors)
            for problem in diagnostic.problems[:1]
        )

    def parse_role[T](
        self, role: str, parse: Callable[[str], T]
    ) -> tuple[ColumnValues[T], list[Diagnostic]]:
        return self.parse_column(self.get_column(role), parse)

    def with_diagnostics(self, diagnostics: Iterable[Diagnostic]) -> Self:
        return replace(self, diagnostics=(*self.diagnostics, *diagnostics))

    def drop_rows(self, rows: BoolArray, reason: TranslatableText | None) -> Self:
        """Return the table without the rows in the mask, counted under `reason` if it is given."""
        if not rows.any():
            return self
        kept = ~rows
        return replace(
            self,
            part_indexes=self.part_indexes[kept],
            sheet_rows=self.sheet_rows[kept],
            encoded_columns={
                column: _EncodedColumn(self.book, encoded.codes[kept])
                for column, encoded in self.encoded_columns.items()
            },
        ).with_diagnostics([SkippedRows(reason, int(rows.sum()))] if reason else [])

    def replace_column(self, column: Column, **changes: Any) -> Self:
        """Return the table with other values for fields of `column`, such as its role."""
        columns = [replace(own, **changes) if own == column else own for own in self.columns]
        return replace(self, columns=columns)

    def replace_codes(self, column: Column, codes: IntArray) -> Self:
        encoded_columns = {**self.encoded_columns, column: _EncodedColumn(self.book, codes)}
        return replace(self, encoded_columns=encoded_columns)

    def locate_cell(self, row: int, column: Column | None) -> tuple[str, str]:
        """Return the sheet name and address of a cell, or of the row's first if it has none."""
        part_index, sheet_row = int(self.part_indexes[row]), int(self.sheet_rows[row])
        part, sources = self.parts[part_index], self.source_indexes[part_index]
        index = part.columns[0].index
        if column and column in sources:
            code, indexes = self.get_codes(column)[row], sources[column]
            suppliers = (
                source for source in indexes if part.sheet.codes[sheet_row, source] == code
            )
            index = next(suppliers, indexes[0])
        return part.sheet.name, part.sheet.get_address(sheet_row, index)

    def is_public(self, column: Column) -> bool:
        spec = self.schema.get_spec(column.role)
        return not self.schema.private or (spec is not None and not spec.private)

    def quote_cell(self, row: int, column: Column) -> str:
        """Return a cell's text for display, or MASK if the text could identify a student."""
        text = self.get_texts(column)[row]
        if self.schema.private and text and self._could_identify_student(text, row, column):
            return MASK
        return text[:_MAX_QUOTED_LENGTH]

    def _could_identify_student(self, text: str, row: int, column: Column) -> bool:
        if not self.is_public(column):
            return True
        if contains_id(text) and column in self.get_columns_of_type(ColumnType.VALUE):
            return True
        identifying = self.get_columns_of_type(ColumnType.ID, ColumnType.NAME)
        private = [other for other in identifying if not self.is_public(other)]
        if private and is_misplaced_id(text, self.get_codes(column), row):
            return True
        return not text.isdigit() and any(self.get_texts(other)[row] == text for other in private)

    def make_cell_errors(
        self,
        rows: IntArray | Sequence[int],
        column: Column | None,
        message: TranslatableText,
        remedy: TranslatableText | None = None,
    ) -> CellErrors:
        """Return one cause's errors for the row indexes `rows`, which may be empty."""
        problems = tuple(
            Problem(
                message,
                remedy,
                *self.locate_cell(row, column),
                self.quote_cell(row, column) if column else "",
            )
            for row in map(int, rows[:MAX_PROBLEMS_PER_CAUSE])
        )
        return CellErrors(problems, len(rows))

    def make_header_problem(
        self, column: Column, message: TranslatableText, remedy: TranslatableText
    ) -> Problem:
        part = next(part for part in self.parts if column in part.columns)
        return part.make_header_problem(column, message, remedy)
