"""Grades and ranks from scores, always after rounding to the two decimals that are shown."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

DECIMAL_PLACES = 2
FLOAT_TOLERANCE = 1e-9
"""Far above the rounding error of a mean of scores, and far below any real difference."""


def round_half_up(scores: ArrayLike, decimals: int = DECIMAL_PLACES) -> NDArray[np.float64]:
    """Round half up: 89.995 gives 90.00, although the nearest float is slightly below it."""
    factor = 10.0**decimals
    return np.asarray(
        np.floor((np.asarray(scores, dtype=float) + FLOAT_TOLERANCE) * factor + 0.5) / factor
    )


def compute_ranks(scores: ArrayLike, groups: ArrayLike | None = None) -> NDArray[np.intp]:
    """Return ranks within each group, with ties as 1, 2, 2, 4. A NaN score has rank 0."""
    rounded = round_half_up(scores)
    group_indexes = np.zeros(len(rounded)) if groups is None else np.asarray(groups)
    ranks = np.zeros(len(rounded), dtype=np.intp)
    for group in np.unique(group_indexes):
        members = (group_indexes == group) & ~np.isnan(rounded)
        ranks[members] = 1 + np.searchsorted(np.sort(-rounded[members]), -rounded[members])
    return ranks


def find_bands(scores: ArrayLike, thresholds: ArrayLike) -> NDArray[np.intp]:
    """Return the index of the first of the descending `thresholds` that each score reaches.

    A score below all of them gets len(thresholds), and a NaN score gets -1.
    """
    rounded, limits = round_half_up(scores), np.asarray(thresholds, dtype=float)
    if (np.diff(limits) >= 0).any():
        raise ValueError(f"thresholds must be in descending order, got {limits.tolist()}")
    return np.where(np.isnan(rounded), -1, np.searchsorted(-limits, -rounded))
