"""The distribution of forecast errors, which gives intervals and probabilities of failing."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from numpy.typing import ArrayLike

from numerics.arrays import Floats, Indexes

COVERAGE = 0.8
TERM_SHIFT = 2 / 3
"""The prior standard deviation of an exam's shift between terms, per mean absolute residual.

One past term cannot reveal it. Each further term replaces part of the prior.
"""
MIN_SHIFT = 0.5  # results are given in whole points, so even a perfect fit leaves this much
GRID_SIZE = 201  # points in the stored distribution


@dataclass(frozen=True)
class ResidualDistribution:
    """The distribution of result minus forecast in a new term."""

    grid: Floats
    cdf: Floats
    """The probability of a residual below each point of `grid`."""

    @classmethod
    def fit(cls, residuals: Floats, terms: Indexes, prior_shift: float = TERM_SHIFT) -> Self:
        """Centre held-out residuals within each term, and convolve them with a term's shift."""
        _, term_indexes, student_counts = np.unique(terms, return_inverse=True, return_counts=True)
        offsets = (np.bincount(term_indexes, residuals) / student_counts)[term_indexes]
        # A small sample understates the variance by that of a t with n degrees of freedom.
        centred = (residuals - offsets) * np.sqrt(len(terms) / (len(terms) - 2))
        shift = _estimate_term_shift(
            offsets, prior_shift * np.abs(centred).mean(), len(student_counts)
        )
        grid = np.linspace(centred.min() - 4 * shift, centred.max() + 4 * shift, GRID_SIZE)
        return cls(grid, scipy.special.ndtr((grid[:, None] - centred) / shift).mean(axis=1))

    def compute_interval(self, predicted: Floats) -> tuple[Floats, Floats]:
        tail = (1 - COVERAGE) / 2
        below, above = np.interp([tail, 1 - tail], self.cdf, self.grid)
        return np.clip(predicted + below, 0, predicted), np.clip(predicted + above, predicted, 100)

    def compute_probability_below(self, predicted: ArrayLike, threshold: ArrayLike) -> Floats:
        limit = np.asarray(threshold, dtype=float)
        residual = limit - np.asarray(predicted, dtype=float)
        probability = np.interp(residual, self.grid, self.cdf)
        return np.select([np.isnan(residual), limit <= 0, limit > 100], [np.nan, 0, 1], probability)


def _estimate_term_shift(offsets: Floats, prior_shift: float, terms: int) -> float:
    # A shift is the difference of two terms' means, so it has twice the variance of one.
    level_variance = prior_shift**2 / 2 / terms + offsets.var()
    # The new term has that variance, and the mean of the past terms a share of it.
    return max(float(np.sqrt(level_variance * (1 + 1 / terms))), MIN_SHIFT)
