"""Parses the file of a source other than students: a row per visit, by a scheme or as a total."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from core.exceptions import InputError, InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, Book, ParseOptions, cells, get_error_report, normalization
from core.spreadsheets.book import FloatArray
from core.spreadsheets.column_specs import ColumnType, TableSchema, define_column
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.non_data_rows import FILL_IN, drop_non_data_rows, require_rows
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import ColumnValues, Table
from core.spreadsheets.terms import TERM_SPECS
from core.spreadsheets.validation import validate_table
from evaluation.parsers import answers, responses
from evaluation.parsers.answers import AnswerOption
from evaluation.parsers.columns import OBSERVED_TEACHER_SPECS, TEACHER_COLLEGE, get_role_key
from evaluation.parsers.ratings import ParsedRatings, check_option_count, read_ratings
from evaluation.parsers.schemes import Indicator
from evaluation.parsers.teachers import read_classes

DEFAULT_FULL_MARKS, MAX_FULL_MARKS = 100, 1000
# Totals that are all this low are not out of 100. A few of them may be one weak teacher's.
_IMPLAUSIBLE_MAXIMUM, _IMPLAUSIBLE_MAXIMUM_OF_FEW, _MAX_FEW_ROWS = 50, 10, 4
_SCORE_HEADER = re.compile("总分|总评|total|(?:评分|得分|打分|分数|成绩|score)$")
_BRACKETED_MAXIMUM = re.compile(r"[(\[【] ?(?:[01] ?[-~–—至] ?)?([5-9]|[1-9]\d{1,2}) ?分? ?[)\]】]")
_NAMED_SCALE = re.compile("(?<![一二三四五六七八九十])([五十])分制")
_TOTAL_HEADER = re.compile("^总分|总分$")
_TOTAL = define_column(
    "total",
    N_("Total score"),
    ColumnType.VALUE,
    "总分 总得分 总评 总成绩 综合得分 Total TotalScore",
    "得分 评分 分数 成绩 评价得分 Score",
)
_FULL_MARKS = define_column(
    "full_marks",
    N_("Full marks"),
    ColumnType.VALUE,
    "满分 满分值 满分分值 满分分数 总分满分 滿分 FullMarks FullScore MaxScore OutOf",
    "分值 Max",
)
_FULL_MARKS_NAMES = frozenset(map(normalization.normalize_name, _FULL_MARKS.names))


def _guess_total_role(path: normalization.HeaderPath) -> str:
    names = normalization.list_name_variants(path)
    return _TOTAL.key if any(map(_TOTAL_HEADER.search, names)) else IGNORE


def _find_only_score_column(
    paths: Sequence[normalization.HeaderPath],
) -> dict[normalization.HeaderPath, str]:
    """Return the role of total for a header such as 学院评分, if no other one names a score."""
    candidates = [
        path
        for path in paths
        if path
        and normalization.normalize_name(path[-1]) not in _FULL_MARKS_NAMES
        and (
            any(map(_SCORE_HEADER.search, normalization.list_name_variants(path)))
            or normalization.parse_full_marks(path, or_points=True)
        )
    ]
    return {candidates[0]: _TOTAL.key} if len(candidates) == 1 else {}


_SCHEMA = TableSchema(
    roles=(*OBSERVED_TEACHER_SPECS, TEACHER_COLLEGE, _TOTAL, _FULL_MARKS, *TERM_SPECS),
    shapes=[[("teacher_id", "teacher_name"), (_TOTAL.key,)]],
    private=True,
    override_roles=_find_only_score_column,
    guess_role=_guess_total_role,
)


class ParsedSource(NamedTuple):
    ratings: ParsedRatings
    scheme_index: int | None
    """The scheme that the file has. None for totals, whose `answers` have a single column."""


class _RowTotal(NamedTuple):
    number: float
    top: float

    @property
    def points(self) -> float:
        return 100 * self.number / self.top


def is_total_only(indicators: Sequence[Indicator]) -> bool:
    return [(item.path[-1], item.full_marks) for item in indicators] == [("总分", 100)]


def read_source(
    book: Book,
    schemes: Sequence[Sequence[Indicator]],
    options: ParseOptions,
    *,
    scale: int | None = None,
    reverse: bool = False,
    full_marks: float | None = None,
) -> ParsedSource:
    """Parse `book` by the first of `schemes` whose indicators it all has, or else as totals.

    `scale` and `reverse` apply to a scheme, and `full_marks` to totals whose file states none.
    """
    partial_matches = []
    for index, indicators in enumerate(schemes):
        if is_total_only(indicators):
            continue
        try:
            ratings = read_ratings(
                book, indicators, options, scale=scale, reverse=reverse, by_staff=True
            )
        except InputError as error:
            roles, required = _get_found_roles(error), set(map(get_role_key, indicators))
            if required <= roles:
                raise
            if not roles.isdisjoint({*required, "indicator"}):
                partial_matches.append(error)
        else:
            return ParsedSource(ratings, index)
    # With a row per answer, a column of scores holds no totals.
    if partial_matches and "indicator" in _get_found_roles(partial_matches[0]):
        raise partial_matches[0]
    try:
        return ParsedSource(_read_totals(book, options, full_marks), None)
    except InputError as error:
        if partial_matches and _TOTAL.key not in _get_found_roles(error):
            raise partial_matches[0] from None
        raise


def build_total_template() -> tuple[list[str], list[list[object]]]:
    return ["教师工号", "教师姓名", "总分(满分100分)"], [["T0001", "示例教师", 90]]


def _get_found_roles(error: InputError) -> set[str]:
    report = get_error_report(error)
    return {column.role for column in report.columns} if report else set()


def _read_totals(book: Book, options: ParseOptions, full_marks: float | None) -> ParsedRatings:
    table = _select_scored_rows(read_table(book, _SCHEMA, options))
    [column] = table.get_columns(_TOTAL.key)
    header_full_marks = _parse_full_marks(column.path)
    stated = header_full_marks or full_marks
    teachers, teacher_diagnostics = read_classes(table)
    full_marks_column = table.get_column(_FULL_MARKS.key)
    if (
        full_marks_column
        and not table.get_texts(full_marks_column).match_rows(cells.is_blank).all()
    ):
        tops, diagnostics = _read_row_full_marks(table, header_full_marks, stated)
        totals, errors = _parse_totals(table, tops, N_("Correct it, or the row's full marks."))
        text = N_("Each row was read as one total, from “%(header)s”, out of its “%(column)s”.")
        params = {"column": full_marks_column.header}
    else:
        top = stated or DEFAULT_FULL_MARKS
        remedy = N_("Correct it, or state the full marks in the header, as in 总分(满分5分).")
        totals, errors = _parse_totals(table, np.full(len(table), top), remedy)
        numbers = [total.number for total in totals.values if total]
        diagnostics = list(_check_full_marks(numbers, len(table), stated))
        text = N_("Each row was read as one total, from “%(header)s”, out of %(top)s.")
        params = {"top": f"{top:g}"}
    note = TranslatableText(text, {"header": column.header, **params})
    distinct = sorted(set(filter(None, totals.values)), key=lambda total: (-total.points, total))
    report = validate_table(
        table,
        [*teacher_diagnostics, *errors, note, *check_option_count(len(distinct)), *diagnostics],
    )
    codes = _encode_totals(totals, distinct)
    order = np.lexsort([codes, teachers.index])
    answer_options = tuple(
        AnswerOption(f"{total.number:.15g}/{total.top:g}", total.points) for total in distinct
    )
    classes, class_indexes = list(teachers.values), teachers.index[order]
    return ParsedRatings(
        classes, class_indexes, codes[order, None], answer_options, None, None, [], report
    )


def _read_row_full_marks(
    table: Table, header_full_marks: float | None, default: float | None
) -> tuple[FloatArray, list[Diagnostic]]:
    """Return each row's full marks, with `default` for a blank cell and NaN for an error."""
    [column] = table.get_columns(_FULL_MARKS.key)
    parse = partial(_parse_row_full_marks, header_full_marks=header_full_marks)
    values, errors = table.parse_column(column, parse)
    tops = values.to_floats(float)
    is_blank = table.match_rows([column], cells.is_blank)
    if default:
        tops[is_blank] = default
    else:
        message = TranslatableText(N_("“%(role)s” is required."), {"role": _FULL_MARKS.label})
        errors.append(table.make_cell_errors(np.flatnonzero(is_blank), column, message, FILL_IN))
    return tops, errors


def _parse_row_full_marks(text: str, header_full_marks: float | None) -> float:
    if cells.is_blank(text):
        return np.nan
    number = cells.parse_number(text)
    if number is None or not (number.is_integer() and 1 <= number <= MAX_FULL_MARKS):
        message = N_("Full marks must be a whole number from 1 to %(maximum)s.")
        raise InvalidValueError(TranslatableText(message, {"maximum": MAX_FULL_MARKS}))
    if header_full_marks not in {None, number}:
        message = N_("These full marks differ from the %(top)s that the total's header states.")
        raise InvalidValueError(
            TranslatableText(message, {"top": f"{header_full_marks:g}"}),
            TranslatableText(N_("Correct the cell, or remove the full marks from the header.")),
        )
    return number


def _parse_totals(
    table: Table, tops: FloatArray, remedy: str
) -> tuple[ColumnValues[_RowTotal | None], list[Diagnostic]]:
    """Parse each row's total against its full marks in `tops`. A row with NaN there gets None."""
    column = table.get_column(_TOTAL.key)
    values: list[_RowTotal | None] = [None]
    index, errors = np.zeros(len(table), np.int32), []
    for top in np.unique(tops[~np.isnan(tops)]).tolist():
        rows = tops == top
        parse = partial(_parse_total, top=top, remedy=remedy)
        totals, total_errors = table.parse_column(column, parse, rows)
        index[rows] = len(values) + totals.index[rows]
        values += totals.values
        errors += total_errors
    return ColumnValues(values, index), errors


def _parse_full_marks(path: normalization.HeaderPath) -> float | None:
    """Return the full marks that a total's header states, also as (20), (0-20) or 五分制."""
    if stated := normalization.parse_full_marks(path, or_points=True):
        return stated
    text = normalization.normalize_text(path[-1] if path else "")
    if match := _NAMED_SCALE.search(text):
        return {"五": 5, "十": 10}[match[1]]
    return float(match[1]) if (match := _BRACKETED_MAXIMUM.search(text)) else None


def _select_scored_rows(table: Table) -> Table:
    has_total = table.match_rows(table.get_columns(_TOTAL.key), answers.is_answer)
    table = responses.drop_duplicated_sheets(drop_non_data_rows(table, has_total))
    is_blank = table.match_rows(table.get_columns(_TOTAL.key), cells.is_missing)
    table = table.drop_rows(is_blank, TranslatableText(N_("Rows with no score")))
    require_rows(table)
    return table


def _parse_total(text: str, top: float, remedy: str) -> _RowTotal | None:
    number = answers.parse_scale_number(text, top)
    if text and (number is None or not 0 <= number <= top):
        message = N_("This is not a score from 0 to %(top)s.")
        raise InvalidValueError(
            TranslatableText(message, {"top": f"{top:g}"}), TranslatableText(remedy)
        )
    return None if number is None else _RowTotal(number, top)


def _check_full_marks(
    numbers: Sequence[float], row_count: int, stated: float | None
) -> Iterator[Diagnostic]:
    ceiling = _IMPLAUSIBLE_MAXIMUM if row_count > _MAX_FEW_ROWS else _IMPLAUSIBLE_MAXIMUM_OF_FEW
    if numbers and not stated and max(numbers) <= ceiling:
        message = N_("The totals were taken to be out of 100, but none is above %(ceiling)s.")
        remedy = N_("State the full marks in the header, as in 总分(满分5分).")
        yield Problem(TranslatableText(message, {"ceiling": ceiling}), TranslatableText(remedy))


def _encode_totals(
    totals: ColumnValues[_RowTotal | None], distinct: Sequence[_RowTotal]
) -> np.ndarray:
    """Return each row's total as a 1-based index into `distinct`."""
    codes = {None: 0} | {total: code for code, total in enumerate(distinct, start=1)}
    return np.array([codes[total] for total in totals.values], np.uint16)[totals.index]
