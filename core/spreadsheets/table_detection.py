"""Pipeline stage: finds each sheet's header among titles, and joins a header of several rows."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from core.spreadsheets import cells
from core.spreadsheets.book import Book, Sheet
from core.spreadsheets.column_specs import ColumnType
from core.spreadsheets.header_matching import HeaderMatcher
from core.spreadsheets.normalization import HeaderPath, is_generic, normalize_name
from core.spreadsheets.table import HeaderRows

MAX_SEARCHED_ROWS = 100  # filled rows; more than a printed page of text above the table
MAX_HEADER_HEIGHT = 5  # four levels of indicators, and a row of weights

_COLON = re.compile("[:：]")
_CAPTION = re.compile(r"[^\d、.]{2,5}[:：]\s*\S")
# A data row must never be taken for a header, because headers are shown unmasked.
_ID_PATTERN = re.compile(r"#?[A-Za-z]*\d{5,}")
_IDENTIFYING_TYPES = (ColumnType.ID, ColumnType.NAME, ColumnType.LABEL)

type TextGrid = Sequence[Sequence[str]]


@dataclass(frozen=True, eq=False)
class TableRegion:
    """A header and the columns under it. `paths` is keyed by the index in the sheet's codes."""

    sheet: Sheet
    header: HeaderRows
    paths: Mapping[int, HeaderPath]


def detect_tables(book: Book, sheets: Sequence[Sheet], matcher: HeaderMatcher) -> list[TableRegion]:
    """Return a region for each of `sheets` with a header, or several if they are side by side."""
    return [region for sheet in sheets for region in _detect_in_sheet(book, sheet, matcher)]


def _detect_in_sheet(book: Book, sheet: Sheet, matcher: HeaderMatcher) -> Iterator[TableRegion]:
    grid = book.get_text_grid(sheet, slice(MAX_SEARCHED_ROWS))
    header = _find_header(grid, matcher)
    if header is None:
        return
    paths = _build_paths(grid[header.top : header.end])
    has_data = np.any(sheet.codes[header.end :], axis=0)
    for indexes in _split_side_by_side(paths):
        used = {index: paths[index] for index in indexes if paths[index] or has_data[index]}
        yield TableRegion(sheet, header, used)


def _find_header(grid: TextGrid, matcher: HeaderMatcher) -> HeaderRows | None:
    anchor = _find_row_naming_roles(grid, matcher)
    if anchor is None:
        anchor = _find_first_text_row(grid)
    if anchor is None:
        return None
    top, end = anchor, anchor + 1
    while (
        top and end - top < MAX_HEADER_HEIGHT and _is_group_row(grid[top - 1], grid[top], matcher)
    ):
        top -= 1
    while (
        end < len(grid)
        and end - top < MAX_HEADER_HEIGHT
        and _is_subheader_row(grid[end], grid[top:end], matcher)
    ):
        end += 1
    return HeaderRows(top, anchor, end)


def _find_row_naming_roles(grid: TextGrid, matcher: HeaderMatcher) -> int | None:
    """Return the first occurrence of the best-scoring row that names a required role."""
    shapes = matcher.schema.shapes
    required = {role for shape in shapes for alternatives in shape for role in alternatives}
    scores = {}
    for index, row in enumerate(grid):
        names = {text for text in row if matcher.match_cell(text).specs and not _is_caption(text)}
        roles = {spec.key for text in names for spec in matcher.match_cell(text).specs}
        has_private_id = matcher.schema.private and any(map(_ID_PATTERN.fullmatch, row))
        if roles & required and len(set(row) - {""}) > 1 and not has_private_id:
            # A caption's label has a value beside it, and a header has more headers.
            text_count = sum(bool(text) and not _is_numeric(text) for text in row)
            scores[index] = (not roles.isdisjoint(shapes[0][0]), text_count + len(names))
    if not scores:
        return None
    # A later page may have an extra column, so two thirds of the best row's cells suffice.
    best = set(grid[max(scores, key=scores.__getitem__)]) - {""}
    return next(index for index in scores if 3 * len(best & set(grid[index])) > 2 * len(best))


def _find_first_text_row(grid: TextGrid) -> int | None:
    """Return the header row of a table with no known column, so that the user can map them."""
    for index, row in enumerate(grid):
        texts = set(filter(None, row))
        if len(texts) < 2 or 2 * len(texts) <= len(row):
            continue
        equal_cell_counts = (
            sum(upper == lower for upper, lower in zip(row, later_row, strict=True) if upper)
            for later_row in grid[index + 1 :]
        )
        has_recurring_values = any(0 < count < len(texts) for count in equal_cell_counts)
        has_numbers = any(_is_numeric(text) or _ID_PATTERN.fullmatch(text) for text in texts)
        return None if has_recurring_values or has_numbers else index
    return None


def _is_caption(text: str) -> bool:
    return bool(_CAPTION.match(text))


def _is_numeric(text: str) -> bool:
    return text[:1].isdigit() and cells.parse_number(text) is not None


def _is_identifying(header: str, matcher: HeaderMatcher) -> bool:
    specs = matcher.match_cell(header).specs
    return bool(specs) and specs[0].column_type in _IDENTIFYING_TYPES


def _is_group_row(row: Sequence[str], header_row: Sequence[str], matcher: HeaderMatcher) -> bool:
    """Return whether `row`, directly above `header_row`, is a header level and not a title."""
    pairs = [(upper, lower) for upper, lower in zip(row, header_row, strict=True) if upper]
    if any(lower in ("", upper) and _is_identifying(upper, matcher) for upper, lower in pairs):
        return len(set(row) - {""}) > 1 and not any(map(_is_caption, row))
    if any(_COLON.search(text) or _is_numeric(text) for text in row):
        return False
    spans = Counter(filter(None, row))
    above_identifying = [upper for upper, lower in pairs if _is_identifying(lower, matcher)]
    if any(spans[text] == 1 for text in above_identifying):
        return False
    return len(spans) > 1 or (not above_identifying and spans.total() > 1)


def _is_subheader_row(row: Sequence[str], header: TextGrid, matcher: HeaderMatcher) -> bool:
    """Return whether `row` continues `header`, and so has no value in an identifying column."""
    lowest = [next(filter(None, reversed(texts)), "") for texts in zip(*header, strict=True)]
    pairs = list(zip(lowest, row, strict=True))
    identifying = [(upper, lower) for upper, lower in pairs if _is_identifying(upper, matcher)]
    if any(re.search(r"\d", lower) and lower != upper for upper, lower in identifying):
        return False
    if any(lower and lower == upper for upper, lower in identifying or pairs[:1]):
        return True
    if any(lower for _, lower in identifying):
        # A header in a second language. In a row with values, an id only resembles a header.
        has_values = any(
            _is_numeric(text) or (text[1:] and cells.parse_scale_word(text)) for text in row
        )
        is_translated = (not lower or _is_identifying(lower, matcher) for _, lower in identifying)
        return not has_values and all(is_translated)
    if not identifying or row[0]:
        return False
    # In CSV a merged cell leaves blanks, which a data row with no id has as well.
    spans = Counter(header[-1])
    return any(
        not upper or spans[upper] > 1 or matcher.match_cell(lower).specs or _is_annotation(lower)
        for upper, lower in zip(header[-1], row, strict=True)
        if lower
    )


def _is_annotation(text: str) -> bool:
    return bool(re.search("[%％分]", text)) and is_generic(text)


def _build_paths(header: TextGrid) -> list[HeaderPath]:
    """Return each column's path. A group cell that CSV has unmerged is filled to the right."""
    columns = [list(texts) for texts in zip(*header, strict=True)]
    for left, column in pairwise(columns):
        for level, text in enumerate(column[:-1]):
            if text:
                break
            if any(column[level + 1 :]) and set(left[level + 1 :]) - {"", left[level]}:
                column[level] = left[level]
    return [tuple(text for text, _ in groupby(filter(None, column))) for column in columns]


def _split_side_by_side(paths: Sequence[HeaderPath]) -> list[list[int]]:
    """Return the column indexes of each table, where one header is printed several times."""
    indexes = [index for index, path in enumerate(paths) if path]
    names = [normalize_name("".join(paths[index])) for index in indexes]
    width = len(set(names))
    if 1 < width < len(names) and names == names[:width] * (len(names) // width):
        return [indexes[start : start + width] for start in range(0, len(indexes), width)]
    return [list(range(len(paths)))]
