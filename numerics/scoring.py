"""Scores of classes and teachers from questionnaire responses, with their uncertainty.

Points run from 0 to 100. NaN is a blank answer in inputs, and an undefined value in outputs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from numerics import grades
from numerics.arrays import Floats, Ints
from numerics.trimming import trim_classes

TRIM = 0.05
MIN_RESPONSES = 5  # with fewer, a teacher could identify the raters
CONFIDENCE = 0.95
PRIOR_RESPONSES = 1
"""Pseudo-responses with the round's variance added to each class, as a few may all agree."""
FALLBACK_STD = 20.0
"""The standard deviation assumed if no class varies: one step of a five-point scale."""


class PointsOutOfRangeError(ValueError):
    def __init__(self, rows: list[int]) -> None:
        super().__init__(f"{len(rows)} rows have points outside 0 to 100, first row {rows[0]}")
        self.rows = rows


@dataclass(frozen=True)
class ClassScores:
    """One entry per class. A withheld class has only its response count."""

    responses: Ints
    score: Floats
    indicator_means: Floats
    uniform: Ints
    """The count of responses that give several answers, all the same."""
    kept: Floats
    """Responses left after trimming. This and the next two are NaN if only means are known."""
    squares: Floats
    """The sum of squared deviations of response scores from their mean."""
    winsorised_squares: Floats

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        """Join classes that were scored on the same indicators."""
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))


@dataclass(frozen=True)
class TeacherScores:
    """One entry per teacher, from their classes that are not withheld."""

    classes: Ints
    responses: Ints
    score: Floats
    low: Floats
    high: Floats
    steady_score: Floats
    indicator_means: Floats
    standard_error: Floats
    degrees_of_freedom: Floats
    """Degrees of freedom of the t distribution that gives the interval."""


def score_responses(
    points: ArrayLike,
    class_indexes: ArrayLike,
    weights: ArrayLike,
    *,
    trim: float = TRIM,
    min_responses: int = MIN_RESPONSES,
) -> ClassScores:
    """Score classes 0, 1, 2, ... from a row of points per response and a weight per column."""
    answers, class_indexes = (
        np.asarray(points, dtype=float),
        np.asarray(class_indexes, dtype=np.intp),
    )
    count = class_indexes.max(initial=-1) + 1
    scores = compute_weighted_means(answers, weights)
    if not (answered := ~np.isnan(scores)).all():
        answers, class_indexes, scores = (
            answers[answered],
            class_indexes[answered],
            scores[answered],
        )

    response_counts = np.bincount(class_indexes, minlength=count)
    trimmed = trim_classes(scores, class_indexes, response_counts, trim)
    is_reported = response_counts >= max(min_responses, 1)

    def sum_values(values: ArrayLike) -> Floats:
        return np.where(is_reported, _sum_by_group(values, class_indexes, count), np.nan)

    def sum_squares(values: Floats) -> Floats:
        return sum_values((values - (sum_values(values) / response_counts)[class_indexes]) ** 2)

    means = _indicator_means(answers, class_indexes, response_counts, trimmed.share, min_responses)
    return ClassScores(
        responses=response_counts,
        score=sum_values(trimmed.share * scores) / trimmed.kept,
        indicator_means=means,
        uniform=np.bincount(class_indexes[_is_uniform(answers)], minlength=count) * is_reported,
        kept=np.where(is_reported, trimmed.kept, np.nan),
        squares=sum_squares(scores),
        winsorised_squares=sum_squares(trimmed.winsorised),
    )


def score_means(
    means: ArrayLike,
    responses: ArrayLike,
    weights: ArrayLike,
    *,
    min_responses: int = MIN_RESPONSES,
) -> ClassScores:
    """Score classes from a row of indicator means each. These allow no trimming or interval."""
    response_counts = np.asarray(responses, dtype=np.intp)
    is_reported = np.where(
        (response_counts >= max(min_responses, 1))[:, None], np.asarray(means, dtype=float), np.nan
    )
    unknown = np.full(len(response_counts), np.nan)
    score = compute_weighted_means(is_reported, weights)
    return ClassScores(
        response_counts,
        score,
        is_reported,
        np.zeros_like(response_counts),
        unknown,
        unknown,
        unknown,
    )


def score_teachers(
    classes: ClassScores, teacher_indexes: ArrayLike, *, weighted: bool = True
) -> TeacherScores:
    """Score teachers 0, 1, 2, ..., weighting classes by response count if `weighted`."""
    teacher_indexes = np.asarray(teacher_indexes, dtype=np.intp)
    count = teacher_indexes.max(initial=-1) + 1
    weights = _class_weights(classes, weighted)
    is_reported = weights > 0
    share = _divide_or_nan(weights, _sum_by_group(weights, teacher_indexes, count)[teacher_indexes])

    def sum_values(values: ArrayLike) -> Floats:
        return _sum_by_group(np.where(is_reported, values, 0), teacher_indexes, count)

    score = average_by_teacher(classes.score, classes, teacher_indexes, weighted=weighted)
    pooled_variance = _pooled_variance(classes)
    class_variance, class_freedom = _compute_class_variances(classes, pooled_variance)
    parts = share**2 * class_variance
    freedom = _divide_or_nan(
        sum_values(parts) ** 2, sum_values(parts**2 / class_freedom)
    )  # Welch-Satterthwaite
    error = np.where(np.isnan(freedom), np.nan, np.sqrt(sum_values(parts)))
    margin = scipy.special.stdtrit(freedom, (1 + CONFIDENCE) / 2) * error
    return TeacherScores(
        classes=sum_values(1).astype(np.intp),
        responses=sum_values(classes.responses).astype(np.intp),
        score=score,
        low=np.maximum(score - margin, 0),
        high=np.minimum(score + margin, 100),
        steady_score=_shrink_to_mean(
            score, pooled_variance * sum_values(_divide_or_nan(share**2, classes.responses))
        ),
        indicator_means=average_by_teacher(
            classes.indicator_means, classes, teacher_indexes, weighted=weighted
        ),
        standard_error=error,
        degrees_of_freedom=freedom,
    )


def average_by_teacher(
    values: ArrayLike, classes: ClassScores, teacher_indexes: ArrayLike, *, weighted: bool = True
) -> Floats:
    """Average per-class `values` by teacher, with the weights that class scores get.

    Withheld classes and NaN values are skipped.
    """
    values, teacher_indexes = (
        np.asarray(values, dtype=float),
        np.asarray(teacher_indexes, dtype=np.intp),
    )
    weights = (_class_weights(classes, weighted) * ~np.isnan(values).T).T
    totals, weight_totals = np.zeros((2, teacher_indexes.max(initial=-1) + 1, *values.shape[1:]))
    np.add.at(totals, teacher_indexes, np.where(weights > 0, values, 0) * weights)
    np.add.at(weight_totals, teacher_indexes, weights)
    return _divide_or_nan(totals, weight_totals)


def compute_stability(teachers: TeacherScores, thresholds: ArrayLike) -> Floats:
    """Return the probability that each teacher's true score has the measured score's grade."""
    rounds_up_from = np.asarray(thresholds, dtype=float) - 0.5 / 10**grades.DECIMAL_PLACES
    edges = np.concatenate([[np.inf], rounds_up_from, [-np.inf]])
    band = grades.find_bands(teachers.score, thresholds)
    below_upper, below_lower = (
        scipy.special.stdtr(
            teachers.degrees_of_freedom, (edge - teachers.score) / teachers.standard_error
        )
        for edge in (edges[band], edges[band + 1])
    )
    return np.asarray(below_upper - below_lower)


def _divide_or_nan(numerator: Floats, denominator: Floats | Ints) -> Floats:
    return np.asarray(numerator / np.where(denominator > 0, denominator, np.nan))


def _sum_by_group(values: ArrayLike, group_indexes: Ints, count: int) -> Floats:
    return np.bincount(group_indexes, np.asarray(values), minlength=count).astype(float)


def compute_weighted_means(points: Floats, weights: ArrayLike) -> Floats:
    """Return each row's weighted mean over its non-blank columns."""
    weights = np.asarray(weights, dtype=float)
    if not ((weights >= 0).all() and weights.sum() > 0):
        raise ValueError(f"weights must be non-negative and not all zero, got {weights.tolist()}")
    outside = (points < -grades.FLOAT_TOLERANCE) | (points > 100 + grades.FLOAT_TOLERANCE)
    if outside.any():
        raise PointsOutOfRangeError(np.flatnonzero(outside.any(axis=1)).tolist())
    # fmax turns a blank into 0, and einsum multiplies the mask without a float copy of it.
    answered_weight = np.einsum("ij,j->i", ~np.isnan(points), weights)
    return _divide_or_nan(np.fmax(points, 0) @ weights, answered_weight)


def _indicator_means(
    points: Floats, class_indexes: Ints, response_counts: Ints, share: Floats, min_answers: int
) -> Floats:
    count = len(response_counts)
    means = np.full((count, points.shape[1]), np.nan)
    for leaf, column in enumerate(map(np.ascontiguousarray, points.T)):
        answered = ~np.isnan(column)
        totals = _sum_by_group(np.fmax(column, 0) * share, class_indexes, count)
        answer_counts = response_counts - np.bincount(class_indexes[~answered], minlength=count)
        has_min_answers = answer_counts >= min_answers
        means[has_min_answers, leaf] = _divide_or_nan(
            totals, _sum_by_group(answered * share, class_indexes, count)
        )[has_min_answers]
    return means


def _is_uniform(points: Floats) -> NDArray[np.bool_]:
    same = np.fmax.reduce(points, axis=1) == np.fmin.reduce(points, axis=1)
    return np.asarray(same & ((~np.isnan(points)).sum(axis=1) > 1))


def _class_weights(classes: ClassScores, weighted: bool) -> Floats:
    return np.where(np.isnan(classes.score), 0.0, classes.responses if weighted else 1.0)


def _pooled_variance(classes: ClassScores) -> float:
    """Return the within-class variance over the round, or NaN if no class has two responses."""
    known = ~np.isnan(classes.squares)
    freedom = (classes.responses[known] - 1).sum()
    return float(classes.squares[known].sum() / freedom) if freedom else np.nan


def _compute_class_variances(classes: ClassScores, pooled_variance: float) -> tuple[Floats, Floats]:
    """Return Yuen's variance of each class's trimmed mean, and its degrees of freedom."""
    prior_variance = (
        FALLBACK_STD**2 if pooled_variance < grades.FLOAT_TOLERANCE else pooled_variance
    )
    freedom = classes.kept - 1 + PRIOR_RESPONSES
    squares = classes.winsorised_squares + PRIOR_RESPONSES * prior_variance
    return squares / (freedom * classes.kept), freedom


def _shrink_to_mean(score: Floats, sampling_variance: Floats) -> Floats:
    """Shrink each score toward the mean by the share of its variance that is sampling noise."""
    scored = ~np.isnan(score + sampling_variance)
    if scored.sum() < 2:
        return np.where(scored, score, np.nan)
    mean = score[scored].mean()
    between_variance = max(0.0, score[scored].var(ddof=1) - sampling_variance[scored].mean())
    shrinkage = np.where(
        sampling_variance == 0,
        0,
        _divide_or_nan(sampling_variance, between_variance + sampling_variance),
    )
    return np.asarray(score - shrinkage * (score - mean))
