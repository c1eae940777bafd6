"""The Markov-chain teaching effect: the stationary distribution of a class's level changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from numerics import grades

LEVEL_THRESHOLDS = (90, 80, 70, 60)
LEVEL_POINTS = (90, 80, 70, 60, 50)


class NoMarkPairsError(ValueError):
    """No student has both an earlier and a later mark."""


@dataclass(frozen=True)
class MarkovEffect:
    transition_counts: NDArray[np.intp]
    """Student counts by earlier level (row) and later level (column), best level first."""
    transitions: NDArray[np.float64]
    stationary_distribution: NDArray[np.float64]
    """The distribution x over levels for which x = x @ transitions."""
    score: float


def compute_effect(earlier: ArrayLike, later: ArrayLike) -> MarkovEffect:
    """Compute the effect from each student's two percentages, skipping those with a NaN."""
    before, after = (
        grades.find_bands(earlier, LEVEL_THRESHOLDS),
        grades.find_bands(later, LEVEL_THRESHOLDS),
    )
    paired = (before >= 0) & (after >= 0)
    if not paired.any():
        raise NoMarkPairsError("no student has both marks")
    level_count = len(LEVEL_POINTS)
    counts = np.bincount(
        before[paired] * level_count + after[paired], minlength=level_count**2
    ).reshape(level_count, -1)
    # One pseudo-count per row keeps a single failing student from creating an absorbing state.
    smoothed = counts + counts.sum(axis=0) / counts.sum()
    transitions = smoothed / smoothed.sum(axis=1, keepdims=True)
    # x(I - P) = 0 and sum(x) = 1 are together x(I - P + 1) = 1.
    stationary = np.linalg.solve(
        (np.eye(level_count) - transitions + 1).T, np.ones(level_count)
    ).clip(min=0)
    return MarkovEffect(counts, transitions, stationary, float(stationary @ LEVEL_POINTS))
