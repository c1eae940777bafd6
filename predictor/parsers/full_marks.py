"""Stages that find full marks in a companion column, in a weight or in bare brackets."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE
from core.spreadsheets.book import FloatArray
from core.spreadsheets.ignored_columns import is_total_header
from core.spreadsheets.marks import LOW_MARK_RATIO, read_numbers
from core.spreadsheets.non_data_rows import get_label_columns
from core.spreadsheets.normalization import (
    HeaderPath,
    normalize_name,
    normalize_text,
    parse_full_marks,
    parse_weight,
    strip_generic_levels,
)
from core.spreadsheets.table import Column, Table
from predictor.parsers.column_keys import normalize_header
from predictor.parsers.columns import FULL_MARKS, MARK, TARGET, get_full_marks_stem
from predictor.parsers.marks import ignore_column

MIN_BRACKETED_FULL_MARKS = 5  # a smaller number in brackets is the serial number of the work
MIN_SHARE_IN_RANGE = 0.9  # of a column's marks; the rest are then refused as typos
MIN_SHARE_MATCHING_TOTAL = 0.8  # of rows; a teacher may have adjusted the other totals
TOTAL_TOLERANCE = 0.5  # points, for a total that is rounded to whole points
PART_TOLERANCE = 0.05  # points, for each part that is rounded to one decimal

WEIGHTED_QUESTION = N_(
    "No mark in %(headers)s exceeds its weight, and no total shows whether the "
    "points are already weighted."
)

_BRACKETED_NUMBER = re.compile(r"(.+?) ?[(\[【] ?(\d+) ?[)\]】]")
_WEIGHT_ROW_LABEL = re.compile(r"(?:权重|占比|比例|weights?)(?: ?[(（][%％][)）])?", re.IGNORECASE)
# These labels may also head a student's own total, so they count only above a constant.
_AMBIGUOUS_FULL_MARKS_HEADER = re.compile(
    r"(.*?)[\s\-–—_:(]*(?:总分值?|分值|最高分|total(?: ?(?:points|pts|marks))?|points)\)?"
)


def read_companion_columns(table: Table) -> tuple[Table, dict[Column, FloatArray]]:
    """Return the table, and each row's full marks for the marks that have a companion column."""
    stems = {column: _get_companion_stem(table, column) for column in table.columns}
    companions = {column: stem for column, stem in stems.items() if stem is not None}
    marks = [column for column in table.get_columns(MARK, TARGET) if column not in companions]
    step = _get_direction(table, marks, [column for column in companions if not companions[column]])
    full_marks: dict[Column, FloatArray] = {}
    for companion, stem in companions.items():
        mark = _find_paired_mark(companion, stem, marks, step)
        values = read_numbers(table, companion)
        if mark and mark not in full_marks and (values >= 0).any():
            # A platform may leave the full marks blank, or 0, where the work was not handed in.
            full_marks[mark] = np.where(values > 0, values, np.nanmax(values))
            table = table.replace_column(companion, role=FULL_MARKS)
        elif companion.role == FULL_MARKS:
            reason = N_("“%(header)s” was left out: it gives the full marks of no input.")
            table = ignore_column(table, companion, reason)
    return table, full_marks


def infer_bracketed_full_marks(table: Table, columns: Sequence[Column]) -> Table:
    """Read 作业1(20) as 作业1(满分20) if its marks fit. The number may be a weight or a serial."""
    matches = {
        column: match
        for column in table.get_columns(MARK, TARGET)
        if column.path and (match := _BRACKETED_NUMBER.fullmatch(normalize_text(column.path[-1])))
    }
    stem_counts = Counter((*column.path[:-1], match[1]) for column, match in matches.items())
    for column, match in matches.items():
        group, name, number = column.path[:-1], match[1], int(match[2])
        is_candidate = column in columns and stem_counts[*group, name] == 1
        if is_candidate and number >= MIN_BRACKETED_FULL_MARKS:
            numbers = read_numbers(table, column)
            if _are_within(numbers, number) and (numbers > LOW_MARK_RATIO * number).any():
                text = N_("“%(header)s” was read as out of %(top)s.")
                note = TranslatableText(text, {"header": column.header, "top": number})
                table = table.replace_column(column, path=(*group, f"{name}(满分{number})"))
                table = table.with_diagnostics([note])
    return table


def read_weights(table: Table) -> dict[Column, float]:
    """Return the percent weights in the headers or in a row such as 权重, before it is dropped."""
    rows = np.flatnonzero(table.match_rows(get_label_columns(table), _WEIGHT_ROW_LABEL.fullmatch))
    weights = {}
    for column in table.columns:
        in_row = (f"权重{table.get_texts(column)[row]}" for row in rows.tolist())
        weight = parse_weight(column.path) or parse_weight((next(in_row, ""),))
        if weight and weight < 100:
            weights[column] = weight
    return weights


def find_weighted_columns(
    table: Table, columns: Sequence[Column], weights: Mapping[Column, float], weighted: bool | None
) -> tuple[Table, dict[Column, float]]:
    """Return the table, and the weight of each of `columns` that holds weighted points.

    期末(60%) holding 48 is 80% if a total is the plain sum of the parts, and 48% if a total is
    their weighted sum. With no such total `weighted` decides, and None is reported as a question.
    """
    inputs = table.get_columns(MARK, TARGET)
    numbers = {column: read_numbers(table, column) for column in table.columns}
    candidates = {
        column: weight
        for column, weight in weights.items()
        if column in columns
        and parse_full_marks(column.path, or_points=True) is None
        and _are_within(numbers[column], weight)
    }
    if not any((numbers[column] > 0).any() for column in candidates if column in inputs):
        return table, {}
    if found := _find_total(table, numbers, weights, candidates):
        total, is_plain_sum = found
        weighted = is_plain_sum if weighted is None else weighted
        if total.role == MARK and not total.is_user_assigned:
            reason = N_("“%(header)s” was left out: it is the total of the weighted parts.")
            table = ignore_column(table, total, reason)
    if weighted is None:
        doubtful = [
            column.header
            for column, weight in candidates.items()
            if column in inputs and 0 < np.nanmax(numbers[column], initial=0) <= weight
        ]
        table = table.with_diagnostics([_ask_if_weighted(doubtful)] if doubtful else [])
    return table, candidates if weighted else {}


def _get_companion_stem(table: Table, column: Column) -> HeaderPath | None:
    """Return the work that `column` may give the full marks of, as `get_full_marks_stem` does."""
    if column.role == FULL_MARKS:
        return get_full_marks_stem(column.path) or ()
    if column.is_user_assigned or column.role not in {MARK, IGNORE} or not column.path:
        return None
    if not (match := _AMBIGUOUS_FULL_MARKS_HEADER.fullmatch(normalize_text(column.path[-1]))):
        return None
    numbers = read_numbers(table, column)
    known = numbers[numbers > 0]
    if len(known) < 2 or np.ptp(known) or 2 * len(known) <= np.count_nonzero(numbers >= 0):
        return None
    return (*column.path[:-1], match[1]) if match[1] else column.path[:-1]


def _is_at(column: Column, origin: Column, step: int) -> bool:
    return (column.sheet_name, column.index) == (origin.sheet_name, origin.index + step)


def _get_direction(table: Table, marks: Sequence[Column], bare: Sequence[Column]) -> int:
    """Return 1 if bare 满分 columns precede their marks, and -1 if they follow them."""
    scored = [*marks, *(column for column in table.columns if is_total_header(column.header))]
    before, after = (
        sum(
            _is_at(column, companion, step) and not _contradicts_header(table, companion, column)
            for companion in bare
            for column in scored
        )
        for step in (-1, 1)
    )
    return 1 if after > before else -1


def _contradicts_header(table: Table, companion: Column, mark: Column) -> bool:
    """Return whether the header of `mark` states full marks that no row of `companion` has."""
    stated = parse_full_marks(mark.path, or_points=True)
    return stated is not None and stated not in read_numbers(table, companion)


def _find_paired_mark(
    companion: Column, stem: HeaderPath, marks: Sequence[Column], step: int
) -> Column | None:
    """Return the nearest mark named `stem`, or else the adjacent one whose name starts with it."""
    named = [
        mark
        for mark in marks
        if stem and mark.path and _join_levels(mark.path) == _join_levels(stem)
    ]
    adjacent = [
        mark
        for mark in marks
        if _is_at(mark, companion, step)
        and normalize_name("".join(mark.path)).startswith(normalize_name("".join(stem)))
    ]
    return min(
        named or adjacent,
        key=lambda mark: (abs(mark.index - companion.index), mark.index),
        default=None,
    )


def _join_levels(path: HeaderPath) -> str:
    return "".join(map(normalize_header, strip_generic_levels(path)))


def _are_within(numbers: FloatArray, limit: float) -> bool:
    positive = numbers[numbers > 0]
    return bool((positive <= limit).sum() >= MIN_SHARE_IN_RANGE * len(positive))


def _find_total(
    table: Table,
    numbers: Mapping[Column, FloatArray],
    weights: Mapping[Column, float],
    candidates: Mapping[Column, float],
) -> tuple[Column, bool] | None:
    """Return the column that totals the parts, and whether it adds `candidates` unweighted."""
    points = {column: np.nan_to_num(numbers[column]) for column in numbers}
    totals = [
        column for column in table.columns if column not in weights and (numbers[column] > 0).any()
    ]
    plain_sum = sum(points[column] for column in candidates)
    scaled = {column: points[column] * weight / 100 for column, weight in weights.items()}
    # The other parts may still need their weight, or have none, as a bonus has.
    other_parts = sum(scaled[column] for column in weights if column not in candidates)
    tolerance = TOTAL_TOLERANCE + PART_TOLERANCE * len(weights)
    extras = [column for column in table.get_columns(MARK) if column not in weights]
    extra_sum = sum(points[column] for column in extras)
    for total in totals:
        bonus = extra_sum - (points[total] if total in extras else 0)
        for expected, is_plain_sum in (
            (plain_sum + other_parts, True),
            (plain_sum + other_parts + bonus, True),
            (sum(scaled.values()), False),
        ):
            is_match = np.abs(numbers[total] - expected)[numbers[total] > 0] <= tolerance
            if is_match.mean() >= MIN_SHARE_MATCHING_TOTAL:
                return total, is_plain_sum
    return None


def _ask_if_weighted(headers: Sequence[str]) -> Problem:
    remedy = N_(
        "Say whether they are (on the command line, --weighted yes or --weighted no), or state "
        "the full marks in the header, as in 期末(满分60)."
    )
    return Problem(
        TranslatableText(WEIGHTED_QUESTION, {"headers": tuple(headers)}), TranslatableText(remedy)
    )
