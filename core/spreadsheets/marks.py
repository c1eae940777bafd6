"""Conversion of one column's cells to percentages of its full marks."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from itertools import product
from typing import NamedTuple

import numpy as np

from core.exceptions import InvalidValueError
from core.i18n import N_, TranslatableText
from core.spreadsheets import cells
from core.spreadsheets.book import BoolArray, FloatArray
from core.spreadsheets.diagnostics import CellFormatter, Diagnostic
from core.spreadsheets.non_data_rows import get_label_columns, states_full_marks
from core.spreadsheets.normalization import normalize_text, parse_full_marks
from core.spreadsheets.table import Column, Table

MAX_EXTRA_CREDIT = 1.5  # times the full marks; above that, a typo is likelier than a bonus
LOW_MARK_RATIO = 0.4  # a highest mark at or below this ratio suggests smaller full marks
MIN_FULL_MARKS_FOR_FRACTIONS = 10  # out of fewer, 0.5 is an ordinary mark and not 50%
GRADE_SIGN_POINTS = 3  # under a third of the smallest step between grades, so their order holds

_GRADE_SIGNS = {"+": 1, "-": -1, "−": -1, "–": -1, "—": -1}
_LATE = cells.split_words("迟到 早退 late")
_ABSENT = re.compile(
    r"[×x✗✘✕❌缺]|缺[勤课席]|旷课|(?:未|没有?)(?:上课|签到?|到课?|出勤|参与|打卡|扫码)"
    r"|签到(?:失败|过期|超时)|absent|false"
)
# A platform records a sign-in by naming its method, and each has its own set of methods.
_PRESENT = re.compile(
    r"[√✓✔☑✅到]|全勤|正常|已?(?:[代补]?签|到课?|出勤|上课|打卡)|present|attended|true"
    r"|[^未无没缺不]*(?:签到|[代补]签|扫码|二维码|暗号|口令|正在上课|(?:[教老]师|手动)添加)(?:提示|成功|码)?"
    r"|小程序|公众号|手势|定位|拍照|人脸识别"
)
_QUOTES = re.compile('["“”「」\ufe0f]')
_COMPLETION = re.compile(r"(?:(?P<negation>in|un|not )?completed?|已?完成)(?: ?\(.*\))?")
_LATE_SUBMISSION = re.compile(r"(.+?) ?\((?:补交|迟交|late)\)")
_PLATFORM_FULL_MARKS = re.compile(r"max ?points|total pts")


type GradePoints = Mapping[str, float]
"""Percentages that replace the defaults of grades, by label: "A", "B+", "C-" or "良好"."""


class FullMarksSource(Enum):
    HEADER = auto()
    ROW = auto()  # such as Canvas's Points Possible
    COLUMN = auto()  # a companion column, such as 满分 beside 得分
    WEIGHT = auto()  # the column holds points that are already weighted
    FRACTIONS = auto()  # no value is above 1
    CELLS = auto()  # every cell is a percentage, a ratio or a word
    DEFAULT = auto()


class ParsedMark(NamedTuple):
    """A cell's value: `points` out of the column's full marks, or a `percent`. NaN is absent."""

    points: float = math.nan
    percent: float = math.nan


@dataclass(frozen=True)
class ColumnMarks:
    """A column's values by row, with NaN for a missing one, and how they were scaled."""

    values: FloatArray
    excused: BoolArray
    full_marks: float
    source: FullMarksSource


def is_attendance(text: str) -> bool:
    return _parse_attendance(normalize_text(text)) is not None


def parse_mark(text: str, grade_points: GradePoints | None = None) -> ParsedMark | None:
    """Return the mark in a cell, or None if the cell holds none."""
    text = normalize_text(text)
    if late_submission := _LATE_SUBMISSION.fullmatch(text):
        text = late_submission[1]
    if (points := cells.parse_number(text)) is not None:
        return ParsedMark(points=points)
    if (attendance := _parse_attendance(text)) is not None:
        return ParsedMark(percent=attendance)
    if completion := _COMPLETION.fullmatch(text):
        return ParsedMark(percent=0 if completion["negation"] else 100)
    if fraction := cells.parse_fraction(text):
        return ParsedMark(percent=100 * fraction[0] / fraction[1])
    if (percent := parse_grade(text, grade_points or {})) is None:
        percent = cells.parse_percentage(text)
    return None if percent is None else ParsedMark(percent=percent)


def read_numbers(table: Table, column: Column) -> FloatArray:
    """Return each row's plain number in `column`, or NaN where the cell is not one."""
    return table.get_texts(column).to_floats(
        lambda text: math.nan if (number := cells.parse_number(text)) is None else number
    )


def read_full_marks_rows(
    table: Table, columns: Iterable[Column]
) -> tuple[dict[Column, FloatArray], list[Diagnostic]]:
    """Read rows such as Points Possible. Call this before non-data rows are dropped.

    Returns, for every column of `table`, its full marks in each part, or NaN where no row states
    them; and an error for each cell that contradicts an earlier row.
    """
    rows = np.flatnonzero(table.match_rows(get_label_columns(table), states_full_marks))
    full_marks = {column: np.full(len(table.parts), np.nan) for column in table.columns}
    errors: list[Diagnostic] = []
    for column, row in product(columns, rows.tolist()):
        text, part_index = table.get_texts(column)[row], table.part_indexes[row]
        if (points := cells.parse_quantity(text)) is not None:
            if abs(full_marks[column][part_index] - points) > 0:
                message = N_("This column has different full marks in different places.")
                errors.append(table.make_cell_errors([row], column, TranslatableText(message)))
            full_marks[column][part_index] = points
    return full_marks, errors


def read_marks(
    table: Table,
    column: Column,
    stated_full_marks: FloatArray,
    default_full_marks: float,
    source: FullMarksSource = FullMarksSource.ROW,
    grade_points: GradePoints | None = None,
) -> tuple[ColumnMarks, list[Diagnostic]]:
    """Return `column` as percentages, with its errors and notes.

    `stated_full_marks` has each row's full marks as `source` gives them. Where it is NaN, the
    header's apply, or else `default_full_marks`.
    """
    parsed, errors = table.parse_column(column, lambda text: _require_mark(text, grade_points))
    diagnostics: list[Diagnostic] = [*errors]
    points = parsed.to_floats(lambda mark: mark.points)
    percents = parsed.to_floats(lambda mark: mark.percent)
    header_full_marks = _read_header_full_marks(table, column)
    if np.isnan(stated_full_marks).all():
        is_in_header = not np.isnan(header_full_marks).all()
        source = FullMarksSource.HEADER if is_in_header else FullMarksSource.DEFAULT
    stated = np.where(np.isnan(stated_full_marks), header_full_marks, stated_full_marks)
    denominators = np.nan_to_num(stated, nan=default_full_marks)
    # A row that is blank because its sheet lacks the column says nothing of the scale.
    is_filled = table.get_codes(column) != 0
    full_marks = float(denominators[is_filled | ~is_filled.any()].max())
    if _are_fractions(points, full_marks, source):
        text = N_("No mark in “%(header)s” is above 1, so 1 was read as full marks.")
        diagnostics.append(TranslatableText(text, {"header": column.header}))
        denominators, source = np.ones(len(table)), FullMarksSource.FRACTIONS
    elif source is FullMarksSource.DEFAULT and np.isnan(points).all() and is_filled.any():
        source = FullMarksSource.CELLS
    elif source in {FullMarksSource.HEADER, FullMarksSource.DEFAULT}:
        diagnostics += _check_scale(table, column, points, full_marks, source)
    values = np.where(np.isnan(points), percents, 100 * points / denominators)
    diagnostics += _check_range(table, column, values, full_marks, source)
    diagnostics += _describe_values(table, column, values)
    excused = table.match_rows([column], cells.is_excused)
    return ColumnMarks(np.minimum(values, 100).round(10), excused, full_marks, source), diagnostics


def _read_header_full_marks(table: Table, column: Column) -> FloatArray:
    """Return each row's full marks as its own sheet's header states them, or NaN."""
    paths = [column.path] * len(table.parts)
    spec = table.schema.get_spec(column.role)
    if spec and not spec.repeatable:  # such a column is stacked by role, whatever its header
        for index, part in enumerate(table.parts):
            for own in part.columns:
                if own.role == column.role and own.header != column.header:
                    paths[index] = own.path
    by_part = np.array([parse_full_marks(path, or_points=True) for path in paths], dtype=float)
    return np.asarray(by_part[table.part_indexes])


def _parse_attendance(text: str) -> float | None:
    text = _QUOTES.sub("", text)
    if _ABSENT.fullmatch(text):
        return 0
    return 100 if text in _LATE or _PRESENT.fullmatch(text) else None


def parse_grade(text: str, grade_points: GradePoints) -> float | None:
    """Return the points of a normalized grade such as 良好, b or b+. F is the same grade as E."""
    sign = _GRADE_SIGNS.get(text[-1:], 0)
    unsigned = text[:-1].strip() if sign else text
    if not (word := cells.parse_scale_word("e" if unsigned == "f" else unsigned)):
        return None
    grade = cells.to_grade(word)
    points = grade_points.get(grade.label, grade.points) + sign * GRADE_SIGN_POINTS
    label = grade.label + {1: "+", -1: "-", 0: ""}[sign]
    return grade_points.get(label, min(max(points, 0), 100))


def _require_mark(text: str, grade_points: GradePoints | None) -> ParsedMark:
    mark = ParsedMark() if cells.is_missing(text) else parse_mark(text, grade_points)
    if mark is not None:
        return mark
    if cells.parse_month_day(text):
        message = N_("This is a date. A spreadsheet turns a mark such as 12/15 into one.")
        remedy = N_("Type the mark again as a plain number.")
    else:
        message = N_("This is not a mark.")
        remedy = N_(
            "Use a number, a percentage, a grade or a word such as 缺考, or leave it blank."
        )
    raise InvalidValueError(TranslatableText(message), TranslatableText(remedy))


def _are_fractions(points: FloatArray, full_marks: float, source: FullMarksSource) -> bool:
    """Return whether the cells are percentages: a spreadsheet stores 85% as 0.85."""
    if source in {FullMarksSource.COLUMN, FullMarksSource.WEIGHT}:
        return False
    known = points[~np.isnan(points)]
    if not known.any() or known.max() > 1 or full_marks < MIN_FULL_MARKS_FOR_FRACTIONS:
        return False
    return source is FullMarksSource.DEFAULT or bool((known % 1).any())


def _check_scale(
    table: Table, column: Column, points: FloatArray, full_marks: float, source: FullMarksSource
) -> Iterator[Diagnostic]:
    """Yield errors for fractions among points, and a note if the default scale seems too large."""
    highest = np.nanmax(points, initial=0)
    if highest > MIN_FULL_MARKS_FOR_FRACTIONS and full_marks >= 100:
        # Teachers give half a point, but not 0.85 out of 100.
        rows = np.flatnonzero((points > 0) & (points < 1) & (points != 0.5))
        message = TranslatableText(N_("This may be a percentage, in a column of plain marks."))
        remedy = TranslatableText(N_("Type it as the other marks are typed."))
        yield table.make_cell_errors(rows, column, message, remedy)
    if source is FullMarksSource.DEFAULT and 0 < highest <= LOW_MARK_RATIO * full_marks:
        text = N_("“%(header)s” was read as out of %(top)s, though its marks are all low.")
        yield TranslatableText(text, {"header": column.header, "top": f"{full_marks:g}"})


def _check_range(
    table: Table, column: Column, values: FloatArray, full_marks: float, source: FullMarksSource
) -> Iterator[Diagnostic]:
    """Yield errors for marks outside 0 to 100%. Only a platform's export may have extra credit."""
    allows_extra_credit = source in {FullMarksSource.ROW, FullMarksSource.COLUMN} or bool(
        _PLATFORM_FULL_MARKS.search(normalize_text(column.header))
    )
    is_over = values.round(10) > 100
    is_extra_credit = is_over & allows_extra_credit & (values <= 100 * MAX_EXTRA_CREDIT)
    if is_extra_credit.any():
        text = N_("Extra credit in “%(header)s” was read as full marks.")
        yield TranslatableText(text, {"header": column.header})
    message = TranslatableText(N_("This mark is outside 0 to %(top)s."), {"top": f"{full_marks:g}"})
    remedy = N_(
        "Correct it, or state the full marks, as in the header 期中(满分150). If the column is "
        "no mark, have it read as a count or ignored."
    )
    rows = np.flatnonzero((is_over & ~is_extra_credit) | (values < 0))
    yield table.make_cell_errors(rows, column, message, TranslatableText(remedy))


def _describe_values(table: Table, column: Column, values: FloatArray) -> Iterator[Diagnostic]:
    """Yield the formatter that shows each cell's percentage in the preview, and any note."""
    if table.match_rows([column], lambda text: normalize_text(text) in _LATE).any():
        yield TranslatableText(N_("A student who came late or left early counts as present."))
    texts = table.get_texts(column)
    # A text's first row decides, since the preview shows the first rows.
    text_indexes, first_rows = np.unique(texts.index, return_index=True)
    percent_by_text = {
        texts.values[index]: float(values[row])
        for index, row in zip(text_indexes.tolist(), first_rows.tolist(), strict=True)
    }
    yield CellFormatter(
        column, lambda text: _format_preview(text, percent_by_text.get(text, math.nan))
    )


def _format_preview(text: str, percent: float) -> str:
    is_unchanged = math.isnan(percent) or cells.parse_number(text) == round(percent, 10)
    return text if is_unchanged else f"{text} → {round(percent, 1):g}%"
