"""Parses a ratings file: a row per response, a row per answer, or a row of means per class."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from core.exceptions import Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport, cells, normalization
from core.spreadsheets.book import BoolArray, FloatArray, IntArray
from core.spreadsheets.column_specs import ColumnType
from core.spreadsheets.diagnostics import Diagnostic
from core.spreadsheets.non_data_rows import drop_non_data_rows, require_rows
from core.spreadsheets.pipeline import read_table
from core.spreadsheets.table import Column, ColumnValues, Table
from core.spreadsheets.validation import raise_on_errors, validate_table
from evaluation.parsers import answers, responses
from evaluation.parsers.answers import DEFAULT_SCALE, AnswerOption, AnswerScale, IndicatorAnswers
from evaluation.parsers.columns import build_ratings_schema, get_role_key
from evaluation.parsers.grouping import group_rows, sort_rows
from evaluation.parsers.scheme_inference import propose_indicators
from evaluation.parsers.schemes import Indicator
from evaluation.parsers.teachers import RatedClass, read_classes, resolve_name_column

__all__ = ["ParsedRatings", "RatedClass", "build_template", "propose_indicators", "read_ratings"]

MAX_OPTIONS = 2**16 - 1  # an answer is stored in two bytes


@dataclass(frozen=True, eq=False)
class ParsedRatings:
    """Either responses or class means. A file of means has no responses.

    `answers` has a row per response and a column per indicator. 0 is blank, and any other number
    is a 1-based index into `options`. Responses are sorted by class and then by answers, so that
    their order does not reveal who gave them. `means` has a row per class, from 0 to 100.
    """

    classes: list[RatedClass]
    class_indexes: IntArray
    answers: NDArray[np.uint16]
    options: tuple[AnswerOption, ...]
    means: FloatArray | None
    response_counts: IntArray | None
    comments: list[tuple[int, str]]
    report: ParseReport


@dataclass(frozen=True, eq=False)
class _RatingCells:
    """The parsed columns. `indicator_indexes` is None unless the table has a row per answer."""

    classes: ColumnValues[RatedClass]
    raters: ColumnValues[str]
    indicators: Sequence[IndicatorAnswers]
    indicator_indexes: IntArray | None

    def group_by_class_and_indicator(self) -> IntArray:
        keys = [] if self.indicator_indexes is None else [self.indicator_indexes]
        return group_rows(self.classes.index, *keys).indexes


@dataclass(frozen=True, eq=False)
class _AssembledRatings:
    """`response_counts` has a number per class if each of `responses` is a class's means."""

    responses: responses.Responses
    options: tuple[AnswerOption, ...]
    response_counts: IntArray | None


def read_ratings(
    book: Book,
    indicators: Sequence[Indicator],
    options: ParseOptions,
    *,
    scale: int | None = None,
    reverse: bool = False,
    by_staff: bool = False,
) -> ParsedRatings:
    """Run the table pipeline on `book`. A `scale` of None is the default of 5, unconfirmed.

    With `by_staff`, one person may rate a class several times, and may give any decimals.
    """
    table = read_table(book, build_ratings_schema(indicators, by_staff=by_staff), options)
    table, indicator_indexes = _select_rating_rows(table, indicators)
    parsed, cell_errors = _parse_cells(table, indicators, indicator_indexes, scale, reverse)
    if by_staff and indicator_indexes is None:
        parsed = replace(parsed, raters=ColumnValues([""], np.zeros(len(table), int)))
    assembled, findings = _assemble_ratings(
        table, parsed, is_scale_confirmed=scale is not None, by_staff=by_staff
    )
    table = table.with_diagnostics([*cell_errors, *findings])
    raise_on_errors(table)
    report = validate_table(table, _check_assembled(assembled))
    comments = responses.read_comments(table, assembled.responses, parsed.raters)
    return _build_ratings(parsed.classes.values, assembled, comments, report)


def build_template(indicators: Sequence[Indicator]) -> tuple[list[str], list[list[object]]]:
    """Return the headers for a row per response, and one made-up row to overwrite."""
    names = [normalization.normalize_name(indicator.label_path[-1]) for indicator in indicators]
    indicator_headers = [
        indicator.label_path[-1] if names.count(name) == 1 else "—".join(indicator.label_path)
        for indicator, name in zip(indicators, names, strict=True)
    ]
    headers = ["学号", "教师工号", "教师姓名", "课程代码", "课程名称", "教学班"]
    example = ["S0000001", "T0001", "示例教师", "C0001", "示例课程", "示例教学班"]
    top_answers = [indicator.full_marks or DEFAULT_SCALE for indicator in indicators]
    return [*headers, *indicator_headers, "评语"], [[*example, *top_answers, "示例评语"]]


def _select_rating_rows(
    table: Table, indicators: Sequence[Indicator]
) -> tuple[Table, IntArray | None]:
    """Return the rows with ratings and, if there is a row per answer, each row's indicator."""
    table = answers.clear_skip_codes(table)
    has_answer = table.match_rows(table.get_columns_of_type(ColumnType.VALUE), answers.is_answer)
    table = drop_non_data_rows(table, has_answer)
    table = resolve_name_column(table)
    table = _drop_unrated_classes(table)
    table = responses.drop_duplicated_sheets(table)
    indicator_indexes = None
    if ("answer",) in table.parts[0].shape:
        table, indicator_indexes = responses.match_indicator_rows(table, indicators)
    require_rows(table)
    return table, indicator_indexes


def _drop_unrated_classes(table: Table) -> Table:
    """Drop the rows of zeros that a report of means prints for a class with no respondent."""
    count_columns = table.get_columns("responses")
    has_no_respondent = table.match_rows(
        count_columns, lambda text: cells.parse_quantity(text) == 0
    )
    if not has_no_respondent.any():
        return table
    is_rated = table.match_rows(
        table.get_columns_of_type(ColumnType.VALUE),
        lambda text: answers.is_answer(text) and cells.parse_number(text) != 0,
    )
    reason = TranslatableText(N_("Classes that nobody rated"))
    return table.drop_rows(has_no_respondent & ~is_rated, reason)


def _parse_cells(
    table: Table,
    indicators: Sequence[Indicator],
    indicator_indexes: IntArray | None,
    scale: int | None,
    reverse: bool,
) -> tuple[_RatingCells, list[Diagnostic]]:
    classes, class_diagnostics = read_classes(table)
    raters, rater_errors = responses.read_raters(table)
    diagnostics = [*class_diagnostics, *rater_errors]
    file_top, parsed = scale or DEFAULT_SCALE, []
    has_quality_words = answers.detect_quality_words(table)
    for index, indicator in enumerate(indicators):
        rows = None if indicator_indexes is None else indicator_indexes == index
        [column] = table.get_columns(get_role_key(indicator) if rows is None else "answer")
        top = indicator.full_marks
        if not top and (top := _find_header_top(table, column, file_top)):
            text = N_("“%(header)s” was read as out of %(top)s, as its header says.")
            diagnostics.append(TranslatableText(text, {"header": column.header, "top": f"{top:g}"}))
        answer_scale = AnswerScale(top or file_top, top is not None, reverse, has_quality_words)
        parse = partial(answers.parse_answer, scale=answer_scale)
        values, errors = table.parse_column(column, parse, rows)
        parsed.append(IndicatorAnswers(column, answer_scale, values))
        diagnostics += errors
    diagnostics += answers.build_answer_formatters(parsed)
    return _RatingCells(classes, raters, parsed, indicator_indexes), diagnostics


def _find_header_top(table: Table, column: Column, file_top: int) -> float | None:
    """Return the full marks in the column's header if they differ from `file_top`.

    A bare (10分) may be a weight, so it counts only if the answers fit it.
    """
    top = normalization.parse_full_marks(column.path, or_points=False)
    points = normalization.parse_full_marks(column.path, or_points=True)
    if top is None and points and DEFAULT_SCALE < file_top > points:
        highest = max(cells.parse_number(text) or 0 for text in table.get_texts(column).values)
        top = points if highest <= points else None
    return None if top == file_top else top


def _assemble_ratings(
    table: Table, parsed: _RatingCells, *, is_scale_confirmed: bool, by_staff: bool
) -> tuple[_AssembledRatings, list[Diagnostic]]:
    """Group the rows into responses or class means, and check the answers as a whole."""
    holds_means, diagnostics = _detect_means(table, parsed)
    diagnostics += answers.check_word_collisions(parsed.indicators)
    diagnostics += answers.check_scale(
        parsed.indicators, is_confirmed=is_scale_confirmed, holds_means=holds_means
    )
    options, codes = answers.encode_answers(parsed.indicators)
    response_counts = None
    if holds_means:
        response_counts, count_errors = _read_response_counts(table, parsed, np.any(codes, axis=0))
        diagnostics += count_errors
    elif not by_staff:
        is_anonymous = ~parsed.raters.match_rows(bool)
        diagnostics += answers.check_unlabelled_means(table, parsed.indicators, is_anonymous)
    if parsed.indicator_indexes is None:
        assembled, findings = responses.assemble_response_rows(
            table, parsed.classes.index, parsed.raters, np.column_stack(codes)
        )
    else:
        assembled, findings = responses.assemble_answer_rows(
            table, parsed.classes.index, parsed.raters, parsed.indicator_indexes, np.sum(codes, 0)
        )
    return _AssembledRatings(assembled, options, response_counts), [*diagnostics, *findings]


def _detect_means(table: Table, parsed: _RatingCells) -> tuple[bool, list[Diagnostic]]:
    """Return whether the rows are class means: they have a count that few of them share."""
    if table.get_column("student_id"):
        return False, []
    group_count = int(parsed.group_by_class_and_indicator().max()) + 1
    has_fractions = answers.has_fractions(parsed.indicators)
    if table.get_column("responses"):
        return has_fractions or 2 * group_count > len(table), []
    text = N_(
        "Each class has one row, which was read as one response. If the rows are class means, "
        "add a column of the number of respondents (参评人数)."
    )
    return False, [TranslatableText(text)] if has_fractions and group_count == len(table) else []


def _read_response_counts(
    table: Table, parsed: _RatingCells, is_answered: BoolArray
) -> tuple[IntArray, list[Diagnostic]]:
    """Return each class's number of respondents. With a row per indicator, it is the largest."""
    column = table.get_column("responses")
    row_counts, errors = table.parse_column(column, cells.parse_head_count)
    counts = np.zeros(len(parsed.classes.values), int)
    np.maximum.at(
        counts, parsed.classes.index, row_counts.to_floats(lambda count: count or 0).astype(int)
    )
    has_no_count = table.get_texts(column).match_rows(
        lambda text: cells.is_missing(text) or cells.parse_quantity(text) == 0
    )
    groups = parsed.group_by_class_and_indicator()
    is_repeated = np.bincount(groups, is_answered)[groups] > 1
    remedy = N_("Delete the extra row, or add a column that tells the classes apart.")
    return counts, [
        *errors,
        table.make_cell_errors(
            np.flatnonzero(is_answered & has_no_count),
            column,
            TranslatableText(N_("This class has means but no number of respondents.")),
        ),
        table.make_cell_errors(
            np.flatnonzero(is_answered & is_repeated),
            None,
            TranslatableText(N_("This class has more than one row of means.")),
            TranslatableText(remedy),
        ),
    ]


def _check_assembled(assembled: _AssembledRatings) -> Iterator[Problem]:
    if not len(assembled.responses.answers):
        yield Problem(TranslatableText(N_("The table is empty: no row has an answer.")))
    if assembled.response_counts is None:
        yield from check_option_count(len(assembled.options))


def check_option_count(count: int) -> Iterator[Problem]:
    if count > MAX_OPTIONS:
        message = TranslatableText(N_("The answers have too many different values."))
        yield Problem(message, TranslatableText(N_("Round them to two decimals.")))


def _build_ratings(
    classes: Sequence[RatedClass],
    assembled: _AssembledRatings,
    comments: Sequence[tuple[int, str]],
    report: ParseReport,
) -> ParsedRatings:
    """Drop the classes that have no answer, and sort the responses by class and answers."""
    first_rows, class_indexes = group_rows(assembled.responses.class_indexes)
    rated = assembled.responses.class_indexes[first_rows]
    classes = [classes[index] for index in rated.tolist()]
    new_indexes = {old: new for new, old in enumerate(rated.tolist())}
    comments = [(new_indexes[index], text) for index, text in comments]
    codes = assembled.responses.answers.astype(np.uint16)
    order = sort_rows(class_indexes, *codes.T)[0]
    options = assembled.options
    if assembled.response_counts is None:
        return ParsedRatings(
            classes, class_indexes[order], codes[order], options, None, None, comments, report
        )
    points = (option.points for option in options)
    means = answers.decode_points(assembled.responses.answers[order], points)
    counts = assembled.response_counts[rated]
    return ParsedRatings(classes, class_indexes[:0], codes[:0], (), means, counts, comments, report)
