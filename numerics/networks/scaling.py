"""Scalers for a network's inputs and targets, fitted on its training rows."""

from dataclasses import dataclass

import numpy as np

from numerics.arrays import Floats
from numerics.networks.pca import compute_loadings
from numerics.networks.recipe import Recipe

SCALED_STD = 1 / 3
"""The standard deviation of a typical scaled input, which puts nearly all values within ±1."""
MAX_STD_RATIO = 2.0
"""Columns with a standard deviation within this factor of the median share one scale."""


@dataclass(frozen=True)
class InputScaler:
    centre: Floats
    factors: Floats
    """One factor per input, or with PCA a matrix of shape (inputs, components)."""

    def transform(self, inputs: Floats) -> Floats:
        centred = inputs - self.centre
        return centred @ self.factors if self.factors.ndim == 2 else centred * self.factors


@dataclass(frozen=True)
class TargetScaler:
    origin: Floats
    span: Floats

    def transform(self, targets: Floats) -> Floats:
        return (targets - self.origin) / np.where(self.span > 0, self.span, 1)

    def inverse_transform(self, outputs: Floats) -> Floats:
        return outputs * self.span + self.origin


def fit_input_scaler(inputs: Floats, recipe: Recipe) -> InputScaler:
    centre, span = inputs.mean(axis=0), np.ptp(inputs, axis=0)
    varies = span > 1e-12 * np.abs(centre)
    if not varies.any():
        return InputScaler(centre, np.zeros_like(centre))
    if recipe.pca:
        loadings = compute_loadings(inputs, recipe.variance) * varies[:, None]
        std = np.sqrt(((inputs - centre) @ loadings).var(axis=0).mean())
        return InputScaler(centre, loadings * SCALED_STD / std)
    # A constant column carries no information, so its factor is 0.
    factors = np.zeros_like(centre)
    if recipe.scaling == "range":
        factors[varies] = 2 / span[varies]
        return InputScaler(inputs.min(axis=0) + span / 2, factors)
    factors[varies] = SCALED_STD / _pool_standard_deviations(inputs.std(axis=0)[varies])
    return InputScaler(centre, factors)


def fit_target_scaler(targets: Floats, recipe: Recipe) -> TargetScaler:
    """Scale targets to a range of 1: from 0 for logistic outputs, and otherwise centred on 0."""
    origin = targets.min(axis=0) if recipe.output == "logistic" else targets.mean(axis=0)
    return TargetScaler(origin, np.ptp(targets, axis=0))


def _pool_standard_deviations(stds: Floats) -> Floats:
    """Return the median of `stds` for each column, clipped to `MAX_STD_RATIO` of its own.

    On few rows a column's own standard deviation is mostly noise, and dividing by it would distort
    indicators rated on the same scale.
    """
    return np.full_like(stds, np.median(stds)).clip(stds / MAX_STD_RATIO, stds * MAX_STD_RATIO)
