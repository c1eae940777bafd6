"""Fuzzy comprehensive evaluation: a teacher's membership in each level of the answer scale.

Levels are listed best first. Leading axes (classes, teachers) are preserved.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics.arrays import Floats
from numerics.grades import FLOAT_TOLERANCE
from numerics.scoring import MIN_RESPONSES

OPERATORS: dict[str, Callable[[Floats, Floats], Floats]] = {
    "weighted-average": lambda weights, rows: (weights * rows).sum(axis=0),
    "max-min": lambda weights, rows: np.minimum(weights, rows).max(axis=0),
    "max-product": lambda weights, rows: (weights * rows).max(axis=0),
}


@dataclass(frozen=True)
class FuzzyNode:
    """An indicator with its weight among siblings. `content` is a leaf index or child nodes."""

    weight: float
    content: int | Sequence[FuzzyNode]


@dataclass(frozen=True)
class FuzzyResult:
    membership: Floats
    """Sums to 1 over the levels. NaN, like the score, where nothing was answered."""
    level: NDArray[np.intp]
    """The level of greatest membership, or -1. Of tied levels, the one nearest the score."""
    score: Floats


def count_answers(
    points: ArrayLike,
    class_indexes: ArrayLike,
    levels: ArrayLike,
    *,
    min_responses: int = MIN_RESPONSES,
) -> NDArray[np.intp]:
    """Count answers by class, leaf and nearest level. A leaf under `min_responses` gets zeros."""
    answers, class_indexes = (
        np.asarray(points, dtype=float),
        np.asarray(class_indexes, dtype=np.intp),
    )
    level_points = np.asarray(levels, dtype=float)
    midpoints = (level_points[:-1] + level_points[1:]) / 2
    class_count, bin_count = class_indexes.max(initial=-1) + 1, len(level_points) + 1
    counts = np.zeros((class_count, answers.shape[1], bin_count), dtype=np.intp)
    first_bins = class_indexes * bin_count
    for leaf, column in enumerate(map(np.ascontiguousarray, answers.T)):
        bins = first_bins + len(level_points) * np.isnan(column)
        for midpoint in midpoints:
            bins += column < midpoint
        histogram = np.bincount(bins, minlength=class_count * bin_count)
        counts[:, leaf] = histogram.reshape(class_count, bin_count)
    counts = counts[..., :-1]  # the last bin holds blank answers
    return np.where(counts.sum(axis=-1, keepdims=True) >= min_responses, counts, 0)


def normalize_counts(counts: ArrayLike) -> Floats:
    """Scale the last axis to sum to 1, or to NaN where it sums to 0."""
    amounts = np.asarray(counts, dtype=float)
    totals = amounts.sum(axis=-1, keepdims=True)
    return np.asarray(amounts / np.where(totals > 0, totals, np.nan))


def evaluate_tree(
    answers: ArrayLike,
    tree: Sequence[FuzzyNode],
    levels: ArrayLike,
    operator: str = "weighted-average",
) -> FuzzyResult:
    """Compose answer counts of shape (..., leaves, levels) up a tree of indicators."""
    level_points = np.asarray(levels, dtype=float)
    membership = _compose_memberships(normalize_counts(answers), tree, OPERATORS[operator])
    score = np.asarray(membership @ level_points)
    is_maximum = membership >= membership.max(axis=-1, keepdims=True) - FLOAT_TOLERANCE
    distance = np.where(is_maximum, np.abs(level_points - score[..., None]), np.inf)
    nearest = distance <= distance.min(axis=-1, keepdims=True) + FLOAT_TOLERANCE
    return FuzzyResult(membership, np.where(np.isnan(score), -1, nearest.argmax(axis=-1)), score)


def _compose_memberships(
    leaves: Floats, nodes: Sequence[FuzzyNode], operator: Callable[[Floats, Floats], Floats]
) -> Floats:
    rows = np.stack(
        [
            _compose_memberships(leaves, node.content, operator)
            if isinstance(node.content, Sequence)
            else leaves[..., node.content, :]
            for node in nodes
        ]
    )
    # The weight of an unanswered indicator is redistributed among its siblings.
    weights = normalize_counts(~np.isnan(rows).T * [node.weight for node in nodes]).T
    return normalize_counts(operator(weights, np.nan_to_num(rows)))
