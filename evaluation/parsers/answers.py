"""Converts the text of answers to options and points, and checks them against the scale."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from core.exceptions import InvalidValueError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import IGNORE, cells
from core.spreadsheets.book import BoolArray, FloatArray, IntArray
from core.spreadsheets.column_specs import ColumnType
from core.spreadsheets.diagnostics import CellFormatter, Diagnostic
from core.spreadsheets.table import Column, ColumnValues, Table

DEFAULT_SCALE = 5
MIN_ANSWERS_FOR_SCALE_CHECK = 100  # this many with no 5 among them suggest a four-point scale
MAX_MEAN_ROW_SHARE = 0.2  # one row of means for a class of five or more responses
_MAX_HALF_POINT_SCALE = 10  # on a larger scale, raters also give tenths
# (scale, highest answer): with no higher answer, the survey used a smaller scale.
_IMPLAUSIBLE_SCALES = ((100, 10), (10, 5))
# 问卷星 exports -2 for a blank and -3 for a skipped question. Qualtrics exports -99.
_SKIP_CODES = cells.split_words("-2 -3 -99 -999 −2 −3 －2 －3 -2.0 -3.0 -2.00 -3.00 -2,0 -3,0")


@dataclass(frozen=True)
class AnswerOption:
    label: str
    points: float


class AnswerScale(NamedTuple):
    """The numbers that an indicator accepts. `is_specific` if `top` is not the whole file's."""

    top: float
    is_specific: bool
    reverse: bool
    has_quality_words: bool = False

    @property
    def bottom(self) -> int:
        return int(self.top == DEFAULT_SCALE or (self.top < DEFAULT_SCALE and not self.is_specific))


class ParsedAnswer(NamedTuple):
    """`raw` is the number before any reversal, or the word as the file spells it."""

    option: AnswerOption
    raw: float | str
    word: cells.VerbalScaleOption | None = None


@dataclass(frozen=True)
class IndicatorAnswers:
    """One indicator's answers, with a value or None for each row of the table."""

    column: Column
    scale: AnswerScale
    answers: ColumnValues[ParsedAnswer | None]

    @property
    def numbers(self) -> list[float]:
        """The distinct numeric answers."""
        return [float(answer.raw) for answer in self.answers.values if answer and not answer.word]


def decode_points(codes: IntArray, option_points: Iterable[float]) -> FloatArray:
    """Return the points of `codes`: NaN for 0, and the first of `option_points` for 1."""
    return np.array([np.nan, *option_points])[codes]


def is_answer(text: str) -> bool:
    parsers = (
        cells.parse_number,
        cells.parse_scale_word,
        cells.parse_quality_word,
        cells.parse_percentage,
        cells.parse_fraction,
    )
    return any(parse(text) is not None for parse in parsers)


def detect_quality_words(table: Table) -> bool:
    """Return whether the answers use a scale such as 很好 to 很差, with no grade such as 优秀."""
    columns = table.get_columns_of_type(ColumnType.VALUE)
    texts = {text for column in columns for text in table.get_texts(column).values}
    quality_texts = set(filter(cells.parse_quality_word, texts))
    grades = {
        text for text in texts if (word := cells.parse_scale_word(text)) and cells.is_grade(word)
    }
    return grades < quality_texts


def clear_skip_codes(table: Table) -> Table:
    """Return `table` with a blank in place of each code that a survey tool writes for no answer."""
    found = _SKIP_CODES.intersection(table.book.texts)
    if not found:
        return table
    skip_codes = [table.book.texts.index(text) for text in found]
    cell_count = 0
    for column in table.columns:
        is_skipped = np.isin(table.get_codes(column), skip_codes)
        table = table.replace_codes(column, table.get_codes(column) * ~is_skipped)
        if column.role != IGNORE:
            cell_count += int(is_skipped.sum())
    text = N_("Cells with a survey's skip code (%(codes)s) were read as no answer: %(count)s.")
    note = TranslatableText(text, {"codes": tuple(sorted(found)), "count": cell_count})
    return table.with_diagnostics([note] if cell_count else [])


def parse_answer(text: str, scale: AnswerScale) -> ParsedAnswer | None:
    if cells.is_missing(text):
        return None
    quality_word = cells.parse_quality_word(text) if scale.has_quality_words else None
    if word := quality_word or cells.parse_scale_word(text):
        option = AnswerOption(word.label, word.points)
        return ParsedAnswer(option, cells.extract_option_word(text), word)
    number = parse_scale_number(text, scale.top)
    bounds = {"bottom": str(scale.bottom), "top": f"{scale.top:g}"}
    if number is None:
        remedy = N_(
            "Use a number from %(bottom)s to %(top)s or an option's word, or leave it blank."
        )
        message = TranslatableText(N_("This is not an answer."))
        raise InvalidValueError(message, TranslatableText(remedy, bounds))
    if not scale.bottom <= number <= scale.top:
        raise InvalidValueError(
            TranslatableText(
                N_("This answer is outside the scale of %(bottom)s to %(top)s."), bounds
            ),
            TranslatableText(N_("Correct it, or declare the scale that the survey used.")),
        )
    value = round(scale.bottom + scale.top - number, 12) if scale.reverse else number
    # A rule sets points by label, so 4 out of 10 needs a different label from 4 out of 5.
    is_default_scale = scale.top == DEFAULT_SCALE and not scale.is_specific
    label = f"{value:.15g}" if is_default_scale else f"{value:.15g}/{scale.top:g}"
    return ParsedAnswer(AnswerOption(label, 100 * value / scale.top), number)


def parse_scale_number(text: str, top: float) -> float | None:
    if (fraction := cells.parse_fraction(text)) and fraction[1] == top:
        return fraction[0]
    if top == 100 and (percent := cells.parse_percentage(text)) is not None:
        return percent
    return cells.parse_number(text)


def encode_answers(
    indicators: Sequence[IndicatorAnswers],
) -> tuple[tuple[AnswerOption, ...], list[IntArray]]:
    """Return the options, best first, and each indicator's answers as 1-based option indexes."""
    get_option = partial(_get_option, uses_grades=_uses_grades(indicators))
    answers = _collect_answers(indicators)
    options = sorted(
        set(map(get_option, answers)), key=lambda option: (-option.points, option.label)
    )
    option_codes = {option: code for code, option in enumerate(options, start=1)}
    codes = {None: 0} | {answer: option_codes[get_option(answer)] for answer in answers}
    return tuple(options), [
        np.array([codes[answer] for answer in parsed.values], np.int32)[parsed.index]
        for parsed in (indicator.answers for indicator in indicators)
    ]


def build_answer_formatters(indicators: Sequence[IndicatorAnswers]) -> list[CellFormatter]:
    """Return formatters with which the preview shows each answer beside its points."""
    uses_grades = _uses_grades(indicators)

    def format_answer(text: str, scale: AnswerScale) -> str:
        answer = parse_answer(text, scale)
        return f"{text} → {round(_get_option(answer, uses_grades).points, 2):g}" if answer else ""

    return [
        CellFormatter(indicator.column, partial(format_answer, scale=indicator.scale))
        for indicator in indicators
    ]


def _collect_answers(indicators: Sequence[IndicatorAnswers]) -> set[ParsedAnswer]:
    return {answer for indicator in indicators for answer in indicator.answers.values if answer}


def _uses_grades(indicators: Sequence[IndicatorAnswers]) -> bool:
    """Return whether all words other than 一般 are grades, so that 一般 means 中等."""
    words = {answer.word for answer in _collect_answers(indicators) if answer.word}
    others = [word for word in words if word.label != "一般"]
    return bool(others) and all(map(cells.is_grade, others))


def _get_option(answer: ParsedAnswer, uses_grades: bool) -> AnswerOption:
    if answer.word and uses_grades:
        grade = cells.to_grade(answer.word)
        return AnswerOption(grade.label, grade.points)
    return answer.option


def has_fractions(indicators: Sequence[IndicatorAnswers]) -> bool:
    return any(number % 1 for indicator in indicators for number in indicator.numbers)


def check_scale(
    indicators: Sequence[IndicatorAnswers], *, is_confirmed: bool, holds_means: bool
) -> Iterator[Diagnostic]:
    """Yield a note on the scale's direction, and a problem if the answers do not fit the scale."""
    on_file_scale = [indicator for indicator in indicators if not indicator.scale.is_specific]
    checked = on_file_scale or indicators
    scale = min(indicator.scale for indicator in checked)
    numbers = [number for indicator in checked for number in indicator.numbers]
    if not numbers:
        return
    bounds = [f"{scale.bottom}", f"{scale.top:g}"]
    worst, best = reversed(bounds) if scale.reverse else bounds
    text = N_("Numbers were read with %(best)s as the best answer and %(worst)s as the worst.")
    yield TranslatableText(text, {"best": best, "worst": worst})
    for min_top, ceiling in _IMPLAUSIBLE_SCALES:
        if scale.top >= min_top and max(numbers) <= ceiling:
            text = N_("The scale is %(top)s, but no answer is above %(ceiling)s.")
            message = TranslatableText(text, {"top": f"{scale.top:g}", "ceiling": str(ceiling)})
            yield Problem(message, TranslatableText(N_("Declare the scale that the survey used.")))
            return
    # A mean seldom reaches 5, but one above 4 also excludes a four-point scale.
    are_means = holds_means or has_fractions(indicators)
    reaches_top = max(numbers) > DEFAULT_SCALE - 1 if are_means else DEFAULT_SCALE in numbers
    if is_confirmed or scale.is_specific or reaches_top:
        return
    count = sum(int(indicator.answers.match_rows(_is_numeric).sum()) for indicator in checked)
    if count >= MIN_ANSWERS_FOR_SCALE_CHECK:
        text = N_("The scale was taken to be 5, but none of the %(count)s answers is 5.")
        remedy = N_("Confirm the scale of 5, or declare the one that the survey used.")
        yield Problem(TranslatableText(text, {"count": count}), TranslatableText(remedy))


def _is_numeric(answer: ParsedAnswer | None) -> bool:
    return answer is not None and answer.word is None


def check_word_collisions(indicators: Sequence[IndicatorAnswers]) -> Iterator[Problem]:
    """Yield a problem where two words have one level, as 非常满意 and 很满意 do.

    In such a survey they are different options, and the file does not give their points.
    """
    for indicator in indicators:
        spellings_by_label = defaultdict(set)
        for answer in indicator.answers.values:
            if answer and answer.word and not cells.is_grade(answer.word):
                spellings_by_label[answer.word.label].add(str(answer.raw))
        for spellings in spellings_by_label.values():
            if len(spellings) > 1:
                text = N_("In “%(header)s”, %(words)s would count as the same answer.")
                words = tuple(sorted(spellings))
                yield Problem(
                    TranslatableText(text, {"header": indicator.column.header, "words": words}),
                    TranslatableText(N_("Replace the words by numbers.")),
                )


def check_unlabelled_means(
    table: Table, indicators: Sequence[IndicatorAnswers], is_anonymous: BoolArray
) -> Iterator[Diagnostic]:
    """Yield errors for anonymous rows with values like 4.27 among whole and half points."""
    is_mean = np.zeros(len(table), bool)
    for indicator in indicators:
        if indicator.scale.top <= _MAX_HALF_POINT_SCALE:
            is_mean |= indicator.answers.match_rows(
                lambda answer: answer and not answer.word and float(answer.raw) % 0.5
            )
    if is_mean.mean() <= MAX_MEAN_ROW_SHARE:
        yield table.make_cell_errors(
            np.flatnonzero(is_mean & is_anonymous),
            None,
            TranslatableText(N_("This row looks like an average, not like one person's response.")),
            TranslatableText(N_("Delete the row, or write 平均 in its first cell.")),
        )
