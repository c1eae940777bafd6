"""The back-test: which alerts each point of the latest finished term would have given."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from core.spreadsheets.book import BoolArray
from numerics.forecasting import MIN_STUDENTS
from predictor.calculation import forecast
from predictor.calculation.forecast import ENCOURAGEMENT, LOW_ALERTS, WATCH, AlertThresholds
from predictor.calculation.history import HistoricalGradebooks, NoForecastError, fit_forecaster
from predictor.calculation.marks import ClassMarks, ColumnMatches

MAX_POINTS = 10  # each point needs its own models
FOLD_COUNT = 4  # for cross-validation, if too few students precede the tested term


@dataclass(frozen=True)
class BackTestPoint:
    """Counts of students once the column headed `after` is due. It is stored as JSON."""

    after: str
    failures: int
    caught: int
    """Students who failed, and had a warning or missing work at this point."""
    watched: int
    """Students who failed, and were only on the teacher's watch list."""
    false_alarms: int
    mails: int
    has_model: bool


def run_back_test(
    past: HistoricalGradebooks, matches: ColumnMatches, thresholds: AlertThresholds
) -> Iterator[BackTestPoint]:
    """Replay the latest term as if its columns arrived in order, a week or more apart.

    No student is forecast by a model that was trained on them. `matches` must not have been
    applied to `past`.
    """
    tested_indexes = [index for index, term in enumerate(past.terms) if term == max(past.terms)]
    tested = [past.gradebooks[index] for index in tested_indexes]
    columns = max((marks.columns for marks in tested), key=len)
    totals = np.concatenate(
        [thresholds.compute_total(marks.results, marks.coursework) for marks in tested]
    )
    failed, passed = totals < thresholds.pass_mark, totals >= thresholds.pass_mark
    was_encouraged = np.zeros(len(totals), dtype=bool)
    column_counts = np.linspace(len(columns), 1, min(len(columns), MAX_POINTS)).round().astype(int)
    for column_count in np.unique(column_counts):
        due_keys = {column.key for column in columns[:column_count]}
        due = [
            marks.select_columns([key for key in marks.keys if key in due_keys]) for marks in tested
        ]
        alerts, has_model = _compute_alerts(past, tested_indexes, due, matches, thresholds)
        warned = np.isin(alerts, LOW_ALERTS)
        newly_encouraged = (alerts == ENCOURAGEMENT) & ~was_encouraged
        was_encouraged |= newly_encouraged
        yield BackTestPoint(
            after=columns[column_count - 1].header,
            failures=int(failed.sum()),
            caught=int((failed & warned).sum()),
            watched=int((failed & (alerts == WATCH)).sum()),
            false_alarms=int((passed & warned).sum()),
            mails=int((warned | newly_encouraged).sum()),
            has_model=has_model,
        )


def _compute_alerts(
    past: HistoricalGradebooks,
    tested_indexes: list[int],
    due: Sequence[ClassMarks],
    matches: ColumnMatches,
    thresholds: AlertThresholds,
) -> tuple[np.ndarray, bool]:
    """Return the alert of every tested student, and whether any came from a model."""
    alerts_by_class = [
        np.array(forecast.build_result_without_forecast(marks).alerts, dtype=object)
        for marks in due
    ]
    has_model = False
    for holdout_masks in _build_holdout_masks(past, tested_indexes):
        training_marks = [
            marks.select_rows(~mask).apply_matches(matches)
            for marks, mask in zip(past.gradebooks, holdout_masks, strict=True)
        ]
        training_set, forecasters = HistoricalGradebooks(training_marks, past.terms), {}
        for alerts, index, marks in zip(alerts_by_class, tested_indexes, due, strict=True):
            held_out = marks.select_rows(holdout_masks[index])
            matched = held_out.apply_matches(matches)
            try:
                keys = tuple(training_set.select_input_keys(matched))
                if keys not in forecasters:
                    forecasters[keys] = fit_forecaster(training_set.build_history(keys))
            except NoForecastError:
                continue
            inputs, has_model = matched.select_columns(keys), True
            result = forecast.compute_forecast(held_out, inputs, forecasters[keys], thresholds)
            alerts[holdout_masks[index]] = result.alerts
    return np.concatenate(alerts_by_class), has_model


def _build_holdout_masks(
    past: HistoricalGradebooks, tested_indexes: list[int]
) -> list[list[BoolArray]]:
    """Return, for each fold, the rows of each gradebook that its model must not be trained on."""
    earlier_count = sum(
        (~np.isnan(marks.results)).sum()
        for index, marks in enumerate(past.gradebooks)
        if index not in tested_indexes
    )
    fold_count = 1 if earlier_count >= MIN_STUDENTS else FOLD_COUNT
    return [
        [
            (np.arange(len(marks)) % fold_count == fold) & (index in tested_indexes)
            for index, marks in enumerate(past.gradebooks)
        ]
        for fold in range(fold_count)
    ]
