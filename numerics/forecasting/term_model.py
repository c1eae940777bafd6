"""Start-of-term forecasts: a BP network over student and course effects from earlier terms."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler

from numerics.arrays import Floats, Indexes, Mask
from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.forecasting.intervals import COVERAGE
from numerics.forecasting.term_features import CourseRecords, compute_features
from numerics.forecasting.term_outcomes import fit_failure_correlation
from numerics.networks.estimators import BPRegressor

MIN_MARKS = 30
MIN_NETWORK_ROWS = 1000  # with fewer, the network's training residuals understate its error
MAX_TRAINING_ROWS = 40_000
NETWORK_COUNT = 3
TRAINING_TERM_COUNT = 4
FOLD_COUNT = 5
MASKED_SHARE = 0.02
"""The share of students and of courses whose history is hidden, so that training sees new ones."""
ROWS_PER_BIN = 500
MAX_BIN_COUNT = 20


class TermForecasts(NamedTuple):
    """One value per enrolment. `low` and `high` bound an 80% prediction interval."""

    predicted: Floats
    low: Floats
    high: Floats
    fail_probability: Floats
    failure_correlation: float
    """The ρ of `term_outcomes`: how far one student's failures in a term go together."""


def forecast_term(
    past: CourseRecords, enrolments: CourseRecords, pass_mark: float
) -> TermForecasts:
    """Forecast `enrolments` from `past`. Raise Unlearnable if `past` has too few marks."""
    if (mark_count := int((~np.isnan(past.marks)).sum())) < MIN_MARKS:
        raise Unlearnable(UnlearnableReason.TOO_FEW_ROWS, {"needed": MIN_MARKS, "rows": mark_count})
    past = past[np.lexsort((past.marks, past.courses, past.students, past.terms))]
    rng = np.random.default_rng(0)
    row_blocks, feature_blocks = [], []
    for history_rows, rows in _split_training_rows(past, rng):
        row_blocks.append(rows)
        feature_blocks.append(compute_features(past[history_rows], past[rows]))
    training = past[np.concatenate(row_blocks)]
    # Whole students are sampled, since the correlation of failures needs all of a term's courses.
    ranks = rng.permutation(training.students.max() + 1)[training.students]
    sample = np.sort(np.argsort(ranks, kind="stable")[:MAX_TRAINING_ROWS])
    training = training[sample]
    features = np.vstack([np.vstack(feature_blocks)[sample], compute_features(past, enrolments)])

    # From here, the first len(training) rows of each array are the training rows.
    count = len(training)
    marked = np.flatnonzero(~np.isnan(training.marks))
    inputs = StandardScaler().fit(features[:count]).transform(features)
    inputs = np.clip(inputs, inputs[:count].min(axis=0), inputs[:count].max(axis=0))
    predicted = features[:, 0]
    if len(marked) >= MIN_NETWORK_ROWS and np.ptp(training.marks[marked]) > 0:
        residuals = training.marks[marked] - predicted[marked]
        networks = (
            BPRegressor(hidden=4, epochs=60, random_state=seed).fit(inputs[marked], residuals)
            for seed in range(NETWORK_COUNT)
        )
        predicted = predicted + np.mean([network.predict(inputs) for network in networks], axis=0)
    predicted = np.clip(predicted, 0, 100)
    inputs = np.column_stack([inputs, (predicted - predicted[:count].mean()) / 10])
    low, high = _compute_intervals(inputs, predicted, marked, training.marks[marked])
    probability = _compute_probabilities(inputs, training.failed)
    student_terms = training.students * (training.terms.max() + 1) + training.terms
    correlation = fit_failure_correlation(student_terms, probability[:count], training.failed)

    # A failure with no mark, such as an absence, is outside the distribution of marks.
    unmarked_probability = np.zeros_like(probability)
    if (is_unmarked_failure := training.failed & np.isnan(training.marks)).any():
        unmarked_probability = _compute_probabilities(inputs, is_unmarked_failure)
    predicted, low, high, probability = (
        values[count:] for values in (predicted, low, high, probability)
    )
    unmarked_probability = np.minimum(unmarked_probability[count:], probability)
    marked_share = np.maximum(1 - unmarked_probability, 1e-9)
    low, mark_probability = _reconcile_forecasts(
        predicted, low, high, (probability - unmarked_probability) / marked_share, pass_mark
    )
    ungraded_courses = np.setdiff1d(past.courses, past.courses[~np.isnan(past.marks)])
    probability = np.where(
        np.isin(enrolments.courses, ungraded_courses),
        probability,
        unmarked_probability + marked_share * mark_probability,
    )
    return TermForecasts(predicted, low, high, probability, correlation)


def _reconcile_forecasts(
    predicted: Floats, low: Floats, high: Floats, probability: Floats, pass_mark: float
) -> tuple[Floats, Floats]:
    """Return `low` and the `probability` of a mark below `pass_mark`, adjusted to agree.

    The logistic regression is overconfident above 50%, where it has few training rows, so the
    split normal through `low`, `predicted` and `high` limits it. Near 10% it is well calibrated,
    and decides on which side of `pass_mark` the range begins.
    """
    tail = (1 - COVERAGE) / 2
    deviation = np.maximum(high - predicted, 1e-9) / ndtri(1 - tail)
    upper = np.maximum(ndtr((pass_mark - predicted) / deviation), 0.5)
    lower = np.select([high < pass_mark, predicted < pass_mark], [1 - tail, 0.5], 0)
    probability = np.clip(probability, lower, upper)
    low = np.where(probability > tail, np.minimum(low, pass_mark - 1), np.maximum(low, pass_mark))
    return low, probability


def _split_training_rows(
    past: CourseRecords, rng: np.random.Generator
) -> Iterator[tuple[Indexes, Indexes]]:
    """Yield (history rows, training rows): recent terms, or folds if the terms give too few."""
    marked_terms = past.terms[~np.isnan(past.marks)]
    terms = [term for term in np.unique(marked_terms) if (marked_terms < term).sum() >= MIN_MARKS]
    terms = terms[-TRAINING_TERM_COUNT:]
    if np.isin(marked_terms, terms).sum() < min(MIN_NETWORK_ROWS, len(marked_terms) / 3):
        folds = rng.permutation(len(past)) % FOLD_COUNT
        splits = [(folds != fold, folds == fold) for fold in range(FOLD_COUNT)]
    else:
        splits = [(past.terms < term, past.terms == term) for term in terms]
    for is_history, is_training in splits:
        is_visible = is_history.copy()
        for keys in (past.students, past.courses):
            is_visible &= ~np.isin(keys, _sample_keys(keys, rng))
        has_marks = not np.isnan(past.marks[is_visible]).all()
        yield np.flatnonzero(is_visible if has_marks else is_history), np.flatnonzero(is_training)


def _sample_keys(keys: Indexes, rng: np.random.Generator) -> Indexes:
    distinct_keys = np.flatnonzero(np.bincount(keys))
    return rng.permutation(distinct_keys)[: int(MASKED_SHARE * len(distinct_keys))]


def _compute_intervals(
    inputs: Floats, predicted: Floats, marked: Indexes, marks: Floats
) -> tuple[Floats, Floats]:
    """Scale residuals by their expected size, and take quantiles among similar forecasts."""
    residuals = marks - predicted[marked]
    sizes = np.abs(residuals)
    scale = Ridge(alpha=ROWS_PER_BIN).fit(inputs[marked], sizes).predict(inputs)
    scale = np.maximum(scale, max(sizes.mean() / 4, 0.5))
    bin_count = np.clip(len(marked) // ROWS_PER_BIN, 1, MAX_BIN_COUNT)
    bins = np.array_split(np.argsort(predicted[marked], kind="stable"), bin_count)
    centres = [predicted[marked[rows]].mean() for rows in bins]
    scaled, tail = residuals / scale[marked], (1 - COVERAGE) / 2
    quantiles = np.array([np.quantile(scaled[rows], [tail, 1 - tail]) for rows in bins])
    low, high = (predicted + scale * np.interp(predicted, centres, side) for side in quantiles.T)
    return np.clip(low, 0, predicted), np.clip(high, predicted, 100)


def _compute_probabilities(inputs: Floats, failed: Mask) -> Floats:
    """Fit `failed` on the first rows of `inputs`, and return its probability for every row."""
    # One average pass and one average failure are a prior, so both classes are always present.
    rows = np.vstack([inputs[: len(failed)], np.zeros((2, inputs.shape[1]))])
    model = LogisticRegression(alpha=10, solver="newton-cholesky")
    model.fit(rows, np.append(failed, [False, True]))
    return np.asarray(model.predict_proba(inputs)[:, 1])
