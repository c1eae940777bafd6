"""Parses a judgment matrix that has the items' names in its first row and column."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, TableError, cells
from core.spreadsheets.book import UNCALCULATED_FORMULA, FloatArray, Sheet, get_column_letter
from core.spreadsheets.non_data_rows import is_note, is_total
from core.spreadsheets.normalization import list_name_variants, normalize_name, normalize_text
from core.spreadsheets.parse_report import PreviewSample
from core.spreadsheets.repeated_headers import SHIFTED_ROW
from core.spreadsheets.sheet_selection import (
    list_candidate_sheets,
    make_ambiguous_sheets_problem,
    make_selection_error,
)
from core.spreadsheets.table_detection import MAX_SEARCHED_ROWS, TextGrid
from numerics import ahp

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME_DATE = re.compile(r"0?(\d)[- ]([a-z]{3})|([a-z]{3})[- ]0?(\d)")
# Labels of the results that people calculate beside and below a matrix.
_RESULT_LABEL = re.compile(
    r".*(?:权重|权值|向量|特征值|特征根|归一化|平均|一致性|乘积|方根|λ|lambda|weight|priorit|eigen"
    r"|consisten|normali[sz]|average|product).*|(?:按[行列]|开n?次?方|[行列]和).*"
    r"|[wm]i?|awi?|ci|cr|ri|sum|求和|.*mean|排[序名]|名次|rank(?:ing)?|得分|score"
    r"|(?:col(?:umn)?|row)(?:total|sum)s?"
)
_WEIGHT_SUM_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class ParsedMatrix:
    """`matrix` is reciprocal, with NaN where neither of two opposite cells was filled."""

    items: list[str]
    matrix: FloatArray
    report: ParseReport


@dataclass(frozen=True, eq=False)
class _Block:
    """A labelled block of a sheet, whose top left corner is `grid[top][left]`.

    Its methods take indexes relative to that corner, so the names are in row 0 and column 0.
    """

    sheet: Sheet
    grid: TextGrid
    top: int
    left: int
    column_names: list[str]
    row_names: list[str]

    def get_text(self, row: int, column: int) -> str:
        return self.grid[self.top + row][self.left + column]

    def get_address(self, row: int, column: int) -> str:
        return self.sheet.get_address(self.top + row, self.left + column)

    def make_problem(
        self,
        row: int,
        column: int,
        message: TranslatableText,
        remedy: TranslatableText | None = None,
    ) -> Problem:
        address, value = self.get_address(row, column), self.get_text(row, column)
        return Problem(message, remedy, self.sheet.name, address, value)


def read_matrix(book: Book, options: ParseOptions) -> ParsedMatrix:
    block, ignored_blocks = _select_block(book, options)
    report = _build_report(book, block, ignored_blocks)
    if problems := list(_check_names(block)):
        raise TableError(problems, report)
    columns = [1 + _find_name(item, block.column_names)[0] for item in block.row_names]
    judgments = np.full((len(columns), len(columns)), math.nan)
    for row, (index, column) in product(range(len(columns)), enumerate(columns)):
        try:
            judgments[row, index] = parse_judgment(block.get_text(1 + row, column))
        except InvalidValueError as error:
            problems.append(block.make_problem(1 + row, column, error.message, error.remedy))
    try:
        matrix = ahp.complete_reciprocals(judgments)
    except ahp.ReciprocityError as error:
        for pair in error.pairs:
            problems += _describe_contradiction(block, columns, *pair)
    if problems:
        raise TableError(problems, report)
    return ParsedMatrix(block.row_names, matrix, report)


def build_template(items: Sequence[str]) -> tuple[list[str], list[list[object]]]:
    """Return a matrix with every judgment set to 1, and blanks below the diagonal."""
    size = len(items)
    return ["指标", *items], [
        [item, *[None] * row, *["1"] * (size - row)] for row, item in enumerate(items)
    ]


def parse_judgment(text: str) -> float:
    """Return 3, 1/3 or 0.33 as a number, and a blank as NaN. Raise InvalidValueError otherwise."""
    if text == UNCALCULATED_FORMULA:
        raise InvalidValueError(*cells.UNCALCULATED_FORMULA_ERROR)
    text = normalize_text(text).removeprefix("=")
    if cells.is_missing(text):
        return math.nan
    fraction = _parse_date_as_fraction(text) or cells.parse_fraction(
        text.replace(":", "/").removeprefix("0 ")
    )
    value = fraction[0] / fraction[1] if fraction else cells.parse_number(text)
    try:
        if value is not None:
            return float(ahp.complete_reciprocals([[1, value], [math.nan, 1]])[0, 1])
    except ahp.OffScaleJudgmentError:
        pass
    raise InvalidValueError(
        TranslatableText(N_("This is not a judgment from 1/9 to 9.")),
        TranslatableText(N_("Type a number such as 3, or a fraction such as 1/3.")),
    )


def _parse_date_as_fraction(text: str) -> tuple[int, int] | None:
    """Return (1, 3) for 3 January or 1 March, which a spreadsheet makes of a typed 1/3."""
    date = cells.parse_month_day(text)
    if (match := _MONTH_NAME_DATE.fullmatch(text)) and (match[2] or match[3]) in _MONTHS:
        date = _MONTHS.index(match[2] or match[3]) + 1, int(match[1] or match[4])
    return (1, max(date)) if date and min(date) == 1 else None


def _select_block(book: Book, options: ParseOptions) -> tuple[_Block, list[_Block]]:
    """Return the one block that can be a judgment matrix, and the blocks that cannot."""
    sheets = list_candidate_sheets(book, options)
    blocks = [
        block
        for sheet in sheets
        if options.sheet in ("", sheet.name)
        for block in _find_blocks(book, sheet)
    ]
    if not blocks:
        message = TranslatableText(N_("No judgment matrix was found."))
        remedy = N_("Put the items' names in the header row and in the first column.")
        raise make_selection_error(book, [Problem(message, TranslatableText(remedy))])
    matrices = [block for block in blocks if _can_be_judgment_matrix(block)] or blocks
    matrices = [block for block in matrices if _has_values(block)] or matrices
    if len({block.sheet for block in matrices}) > 1:
        problem = make_ambiguous_sheets_problem(block.sheet.name for block in matrices)
        raise make_selection_error(book, [problem])
    if len(matrices) > 1:
        message = TranslatableText(N_("The sheet holds more than one matrix; one begins here."))
        advice = TranslatableText(N_("Put each matrix on a sheet of its own."))
        raise make_selection_error(
            book, [block.make_problem(0, 0, message, advice) for block in matrices]
        )
    return matrices[0], [block for block in blocks if block is not matrices[0]]


def _can_be_judgment_matrix(block: _Block) -> bool:
    """Return whether most of the filled diagonal is 1, which a mistyped matrix still satisfies."""
    diagonal = [
        block.get_text(row, 1 + indexes[0])
        for row, name in enumerate(block.row_names[: ahp.MAX_ITEMS + 1], start=1)
        if (indexes := _find_name(name, block.column_names))
    ]
    values = [_parse_or_none(text) for text in diagonal if not cells.is_missing(text)]
    return not values or 2 * values.count(1) > len(values)


def _has_values(block: _Block) -> bool:
    indexes = product(range(len(block.row_names)), range(len(block.column_names)))
    return any(block.get_text(1 + row, 1 + column) for row, column in indexes)


def _parse_or_none(text: str) -> float | None:
    try:
        return parse_judgment(text)
    except InvalidValueError:
        return None


def _find_blocks(book: Book, sheet: Sheet) -> Iterator[_Block]:
    """Yield a block at each cell whose row and column of names have a name in common."""
    grid = book.get_text_grid(sheet, slice(MAX_SEARCHED_ROWS))
    covered: set[tuple[int, int]] = set()
    for top, left in product(range(len(grid) - 1), range(len(grid[0]) - 1)):
        right, below, first_value = grid[top][left + 1], *grid[top + 1][left : left + 2]
        if (top, left) in covered or not _is_name(right) or not _is_name(below):
            continue
        # Text in the first value is a bad judgment only if the two names mark this as a corner.
        if _is_name(first_value) and (right != below or right == first_value):
            continue
        column_names, row_names = _read_names([row[left:] for row in grid[top:]])
        has_common_name = any(_find_name(name, column_names) for name in row_names[: ahp.MAX_ITEMS])
        if len(column_names + row_names) > 2 and has_common_name:
            bottom, end = top + len(row_names) + 1, left + len(column_names) + 1
            covered.update(product(range(top, bottom), range(left, end)))
            yield _Block(sheet, grid, top, left, column_names, row_names)


def _read_names(grid: TextGrid) -> tuple[list[str], list[str]]:
    """Return the column and row names of the block at the top left of `grid`, without results."""
    header, *body = grid
    labels = [row[0] for row in body]
    column_names, row_names = _take_items(header[1:], labels), _take_items(labels, header)
    if [header[0], *column_names] == row_names and not header[-1]:  # R writes no corner cell
        return row_names, row_names
    columns = list(zip(*body[: len(row_names)], strict=True))[1:]
    column_names = _trim_results(column_names, row_names, columns)
    rows = [row[1 : 1 + len(column_names)] for row in body]
    return column_names, _trim_results(row_names, column_names, rows)


def _take_items(texts: Sequence[str], opposite_names: Sequence[str]) -> list[str]:
    """Return the leading `texts` up to a blank, a result's label, or the next block's names."""
    for index, text in enumerate(texts):
        is_result = text not in opposite_names and (
            _RESULT_LABEL.fullmatch(normalize_name(text)) or is_note(text)
        )
        starts_again = index > 1 and list(texts[index : index + 2]) == list(texts[:2])
        if not text or is_result or is_total(text) or starts_again:
            return list(texts[:index])
    return list(texts)


def _trim_results(
    names: Sequence[str], opposite_names: Sequence[str], vectors: Sequence[Sequence[str]]
) -> list[str]:
    """Return `names` without trailing ones that have no opposite name and no judgments."""
    end = len(names) if vectors else 0
    while end and not _find_name(names[end - 1], opposite_names):
        if _holds_judgments(vectors[end - 1]):
            break
        end -= 1
    return list(names[:end])


def _holds_judgments(texts: Sequence[str]) -> bool:
    """Return False for text, for weights that sum to 1, and for values that nobody would judge."""
    values = [_parse_or_none(text) for text in texts if text[:1].isdigit() and not _is_name(text)]
    judgments = [value for value in values if value is not None]
    if not values or len(judgments) < len(values):
        return False
    is_on_saaty_scale = all(
        abs((ratio := max(value, 1 / value)) - round(ratio)) < 0.01 for value in judgments
    )
    has_diagonal = 1 in judgments
    return (
        has_diagonal
        or is_on_saaty_scale
        or (
            abs(sum(judgments) - 1) > _WEIGHT_SUM_TOLERANCE
            and all(len(text.partition(".")[2]) <= 2 for text in texts)
        )
    )


def _is_name(text: str) -> bool:
    if text == UNCALCULATED_FORMULA or _parse_date_as_fraction(normalize_text(text)):
        return False
    return any(map(str.isalpha, text))


def _find_name(item: str, names: Sequence[str]) -> list[int]:
    """Return the indexes of `item` in `names`. Without an equal name, B1 matches "B1 教学态度"."""
    key = normalize_name(item)
    if exact := [index for index, name in enumerate(names) if normalize_name(name) == key]:
        return exact
    variants = set(list_name_variants((item,)))
    return [
        index
        for index, name in enumerate(names)
        if normalize_name(name) in variants or key in list_name_variants((name,))
    ]


def _check_names(block: _Block) -> Iterator[Problem]:
    row_names, column_names = block.row_names, block.column_names
    if len(row_names) > ahp.MAX_ITEMS:
        text = N_("A matrix compares at most %(items)s items.")
        remedy = TranslatableText(N_("Put the items in groups, and compare each group by itself."))
        yield Problem(TranslatableText(text, {"items": ahp.MAX_ITEMS}), remedy, block.sheet.name)
        return
    message = TranslatableText(
        N_("This name does not stand exactly once in both the first row and the first column.")
    )
    for row, name in enumerate(row_names, start=1):
        if len(_find_name(name, column_names)) != 1:
            yield block.make_problem(row, 0, message)
    for column, name in enumerate(column_names, start=1):
        if len(_find_name(name, row_names)) != 1:
            yield block.make_problem(0, column, message)
    field_counts, end = block.sheet.fields, block.left + len(column_names) + 1
    if field_counts is not None and field_counts[block.top] <= end:
        for row in range(1, len(row_names) + 1):
            if any(block.grid[block.top + row][end:]):
                yield block.make_problem(row, 0, SHIFTED_ROW)


def _describe_contradiction(
    block: _Block, columns: Sequence[int], first: int, second: int
) -> list[Problem]:
    """Return problems for the cells that compare the items with indexes `first` and `second`."""
    if first == second:
        message = TranslatableText(N_("An item compared with itself must be 1."))
        return [block.make_problem(1 + first, columns[first], message)]
    pair = (1 + first, columns[second]), (1 + second, columns[first])
    text = N_("%(first)s and %(second)s contradict each other: one must be the other's reciprocal.")
    addresses = {"first": block.get_address(*pair[0]), "second": block.get_address(*pair[1])}
    remedy = TranslatableText(N_("Correct one, or leave it blank."))
    return [block.make_problem(*cell, TranslatableText(text, addresses), remedy) for cell in pair]


def _build_report(book: Book, block: _Block, ignored_blocks: Sequence[_Block]) -> ParseReport:
    header = ("", *block.column_names)
    span = slice(block.left, block.left + len(header))
    body = [tuple(row[span]) for row in block.grid[block.top + 1 :][: len(block.row_names)]]
    text = N_("“%(text)s” is a date, and was read as the fraction 1/%(below)s that it came from.")
    notes = [
        TranslatableText(text, {"text": cell, "below": fraction[1]})
        for cell in dict.fromkeys(cell for row in body for cell in row[1:])
        if (fraction := _parse_date_as_fraction(normalize_text(cell)))
    ]
    if ignored_blocks:
        text = N_("Tables that were not read, because their diagonal is not 1: %(cells)s.")
        corners = tuple(
            "!".join(filter(None, [ignored.sheet.name, ignored.get_address(0, 0)]))
            for ignored in ignored_blocks
        )
        notes.append(TranslatableText(text, {"cells": corners}))
    letters = map(get_column_letter, block.sheet.columns[span].tolist())
    return ParseReport(
        sheets=tuple(filter(None, [block.sheet.name])),
        other_sheets=tuple(sheet.name for sheet in book.sheets if sheet is not block.sheet),
        sample=PreviewSample(header, tuple(body)),
        rows=len(body),
        notes=tuple(notes),
        headings={block.sheet.name: dict(zip(letters, header, strict=False))},
    )
