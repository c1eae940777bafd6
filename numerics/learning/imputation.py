"""Imputation of missing inputs, fitted on the training rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from numerics.arrays import Floats


@dataclass(frozen=True)
class Imputer:
    """Estimates a missing value by regression on the mean z-score of the rest of its row.

    Mean imputation would bias strong and weak teachers toward the average for every indicator with
    too few answers.
    """

    means: Floats
    spreads: Floats
    slopes: Floats
    """Each column's regression slope on the mean z-score of the other columns."""

    @classmethod
    def fit(cls, inputs: Floats) -> Self:
        known = ~np.isnan(inputs)
        counts = known.sum(axis=0)
        means = _divide_or_zero(np.nansum(inputs, axis=0), counts)
        deviations = np.where(known, inputs - means, 0)
        varies = np.fmax.reduce(inputs) > np.fmin.reduce(inputs)
        spreads = np.sqrt(_divide_or_zero(np.square(deviations).sum(axis=0), counts)) * varies
        other_z_scores = _mean_z_score_of_other_columns(inputs, means, spreads) * known
        # The 1 in the divisor regularises the slope of a column with few values.
        slopes = (other_z_scores * deviations).sum(axis=0) / (
            1 + np.square(other_z_scores).sum(axis=0)
        )
        return cls(means, spreads, slopes)

    def impute(self, inputs: Floats) -> Floats:
        missing = np.isnan(inputs)
        if not missing.any():
            return inputs
        other_z_scores = _mean_z_score_of_other_columns(inputs, self.means, self.spreads)
        return np.where(missing, self.means + self.slopes * other_z_scores, inputs)


def _mean_z_score_of_other_columns(inputs: Floats, means: Floats, spreads: Floats) -> Floats:
    counted = ~np.isnan(inputs) & (spreads > 0)
    scores = _divide_or_zero(np.where(counted, inputs - means, 0), spreads)
    totals, counts = scores.sum(axis=1, keepdims=True), counted.sum(axis=1, keepdims=True)
    return _divide_or_zero(totals - scores, counts - counted)


def _divide_or_zero(numerator: Floats, denominator: NDArray[np.number]) -> Floats:
    return np.divide(numerator, denominator, out=np.zeros(numerator.shape), where=denominator > 0)
