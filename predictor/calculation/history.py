"""Finished gradebooks, pooled into the history that a model is trained on."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from core.i18n import N_, TextParameter, TranslatableText
from numerics import forecasting
from numerics.forecasting import MIN_STUDENTS, Forecaster, History, NoBetterThanMeanError
from numerics.forecasting.training import CHANCE_GAIN
from numerics.learning import ProgressCallback, Recipe, Unlearnable
from predictor.calculation.marks import ClassMarks
from predictor.parsers.columns import build_target_spec
from predictor.parsers.gradebook import MarkColumn

MIN_INPUT_GAIN = 0.01  # the least relative fall in error that justifies a further input
_NO_BETTER_THAN_MEAN = N_(
    "In past terms these marks forecast no better than the class mean did: "
    "an error of %(rmse).1f points against %(mean_rmse).1f."
)


class NoForecastError(Exception):
    def __init__(self, text: str, **params: TextParameter) -> None:
        super().__init__(text)
        self.message = TranslatableText(text, params)

    @property
    def allows_other_courses(self) -> bool:
        """False if the course's history suffices, and shows its marks to be uninformative."""
        return self.message.text != _NO_BETTER_THAN_MEAN


@dataclass(frozen=True)
class HistoricalGradebooks:
    """Gradebooks with one target, oldest first, each with only its due columns."""

    gradebooks: Sequence[ClassMarks]
    terms: Sequence[int]

    def filter_by_target(self, target: str) -> Self:
        """Keep those with `target`. For "", use the final exam, or else the latest one's target."""
        headers = [marks.target.header if marks.target else "" for marks in self.gradebooks]
        indexes = find_target_indexes(headers, target)
        return type(self)(
            [self.gradebooks[index] for index in indexes], [self.terms[index] for index in indexes]
        )

    @property
    def target(self) -> MarkColumn:
        target = self.gradebooks[-1].target
        assert target, "a finished gradebook has a target"
        return target

    def select_input_keys(self, marks: ClassMarks) -> list[str]:
        """Return the sorted keys of the columns of `marks` that enough past students had too."""
        if not self.gradebooks:
            text = N_(
                "There is no finished gradebook of this course, with this target, to learn from. "
                "Upload a past term's, with its exam marks."
            )
            raise NoForecastError(text)
        if not marks.columns:
            raise NoForecastError(N_("No column is due yet: none has a mark for half the class."))
        min_count = min(MIN_STUDENTS, _count_results(self.gradebooks))
        keys = [
            key
            for key in sorted(marks.keys)
            if _count_results([gradebook for gradebook in self.gradebooks if key in gradebook.keys])
            >= min_count
        ]
        if not keys:
            text = N_("None of this term's columns (%(now)s) is among the past ones (%(then)s).")
            raise NoForecastError(
                text, now=get_headers(marks), then=get_headers(self.gradebooks[-1])
            )
        return keys

    def has_transcript_forecasts(self) -> bool:
        """Return whether enough past students have one for it to be tried as an input."""
        counts = (
            (~np.isnan(marks.transcript_forecasts + marks.results)).sum()
            for marks in self.gradebooks
            if marks.transcript_forecasts is not None
        )
        return bool(sum(counts) >= MIN_STUDENTS)

    def build_history(self, keys: Sequence[str]) -> History:
        """Pool the columns `keys`. A column that a term lacked is excused for its students."""
        parts, headers = [], dict(zip(keys, keys, strict=True))
        for marks, term in zip(self.gradebooks, self.terms, strict=True):
            if not any(key in marks.keys for key in keys):
                continue
            gradebook = marks.with_transcript_column()
            is_present = np.isin(keys, gradebook.keys)
            present = gradebook.select_columns([key for key in keys if key in gradebook.keys])
            values = np.full((len(gradebook), len(keys)), np.nan)
            excused = np.ones(values.shape, dtype=bool)
            values[:, is_present], excused[:, is_present] = present.values, present.excused_gaps
            headers |= {column.key: column.header for column in present.columns}
            parts.append((values, excused, gradebook.results, np.full(len(gradebook), term)))
        if not parts:
            raise NoForecastError(N_("No finished gradebook has these columns any more."))
        values, excused, results, terms = map(np.concatenate, zip(*parts, strict=True))
        return History(values, excused, results, terms, tuple(headers.values()))


def fit_forecaster(
    history: History, model: str | Recipe = "auto", watch: ProgressCallback | None = None
) -> Forecaster:
    seed = model.seed if isinstance(model, Recipe) else 0
    try:
        return forecasting.fit(history, model, seed, watch)
    except NoBetterThanMeanError as error:
        raise NoForecastError(_NO_BETTER_THAN_MEAN, **error.params) from error
    except Unlearnable as error:
        raise NoForecastError(error.get_template(for_forecast=True), **error.params) from error


def is_more_accurate(candidate: Forecaster, baseline: Forecaster) -> bool:
    """Return whether the held-out error of `candidate` is lower by more than chance would give."""
    min_gain = max(MIN_INPUT_GAIN, CHANCE_GAIN / len(candidate.accuracy.actual))
    return candidate.accuracy.rmse <= (1 - min_gain) * baseline.accuracy.rmse


def compute_history_digest(history: History) -> str:
    """Return a hash that is equal for any two histories that would give the same model."""
    ordered = history.to_canonical_order()
    terms = np.unique(ordered.terms, return_inverse=True)[1]
    parts = np.nan_to_num(ordered.marks, nan=-1), ordered.excused, ordered.targets, terms
    return hashlib.sha256(np.column_stack(parts).tobytes()).hexdigest()


def find_target_indexes(headers: Sequence[str], target: str) -> list[int]:
    """Return the indexes of `target` in `headers`. "" is the final exam, or else the last one."""
    for candidate in [target] if target else ["Final Exam", *headers[-1:]]:
        if indexes := [
            index for index, header in enumerate(headers) if _is_same_target(header, candidate)
        ]:
            return indexes
    return []


def get_headers(marks: ClassMarks) -> tuple[str, ...]:
    return tuple(column.header for column in marks.columns)


def _count_results(gradebooks: Sequence[ClassMarks]) -> int:
    return sum(int((~np.isnan(gradebook.results)).sum()) for gradebook in gradebooks)


def _is_same_target(header: str, other: str) -> bool:
    """Return whether the parser would look for the same names, given either as the target."""
    return not _get_target_names(header).isdisjoint(_get_target_names(other))


@lru_cache
def _get_target_names(target: str) -> frozenset[str]:
    return frozenset(build_target_spec(target).fallbacks)
