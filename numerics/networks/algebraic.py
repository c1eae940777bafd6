"""Networks whose output weights come from one linear solve, with no iteration."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from numerics.arrays import Floats, iter_blocks, sample_indexes
from numerics.networks.layers import ACTIVATIONS, NetworkShape, build_input_matrix, flatten_weights
from numerics.networks.recipe import Recipe

MAX_UNITS = 300
"""The solve is quadratic in the unit count, and ridge regression gains little from more."""
STEEPNESSES = (0.125, 0.5, 2.0)
"""Scales of the hidden weights, from nearly linear over the data to clearly non-linear."""
RIDGES = np.logspace(-11, 1, 25)
"""Candidate penalties, relative to the largest eigenvalue of the hidden activations."""


class RidgeSolution(NamedTuple):
    leave_one_out_error: float
    hidden_weights: Floats
    output_weights: Floats


def fit_algebraic(
    inputs: Floats, targets: Floats, recipe: Recipe, rng: np.random.Generator
) -> tuple[NetworkShape, Floats]:
    """Fit a network whose hidden units have random directions and are centred on sampled rows."""
    exact = recipe.ridge == 0
    units = recipe.hidden or (len(inputs) if exact else min(len(inputs), MAX_UNITS))
    centres = np.resize(inputs[sample_indexes(len(inputs), units, rng)], (units, inputs.shape[1]))
    directions = rng.normal(0, 1 / np.sqrt(inputs.shape[1]), centres.shape)
    hidden_weights = np.column_stack([directions, -np.vecdot(directions, centres)])
    layers = NetworkShape(inputs.shape[1], units, targets.shape[1], recipe.activation)
    if exact:
        hidden_weights *= _compute_separating_steepness(centres)[:, None]
        hidden = np.vstack(list(_iter_hidden_activations(inputs, hidden_weights, recipe)))
        return layers, flatten_weights(hidden_weights, _solve_linear_weights(hidden, targets))
    solutions = (
        _solve_ridge(inputs, targets, steepness * hidden_weights, recipe)
        for steepness in STEEPNESSES
    )
    best = min(solutions, key=lambda solution: solution.leave_one_out_error)
    return layers, flatten_weights(best.hidden_weights, best.output_weights)


def fit_least_squares(inputs: Floats, targets: Floats) -> tuple[NetworkShape, Floats]:
    """Return the least-squares fit, as a network with linear activations."""
    outputs = targets.shape[1]
    layers = NetworkShape(inputs.shape[1], outputs, outputs, activation="linear")
    return layers, flatten_weights(
        _solve_linear_weights(inputs, targets), np.eye(outputs, outputs + 1)
    )


def _solve_linear_weights(values: Floats, targets: Floats) -> Floats:
    """Return the minimum-norm least-squares weights for each target, with the bias last."""
    centre, target_mean = values.mean(axis=0), targets.mean(axis=0)
    weights = np.linalg.lstsq(values - centre, targets - target_mean)[0]
    return np.column_stack([weights.T, target_mean - centre @ weights])


def _compute_separating_steepness(centres: Floats) -> Floats:
    """Return the steepness at which each unit separates its row from the nearest other row.

    Flatter units are nearly collinear, which makes an exact fit ill-conditioned.
    """
    nearest = np.empty(len(centres))
    for index, centre in enumerate(centres):
        distances = np.linalg.norm(centres - centre, axis=1)
        nearest[index] = distances[distances > 0].min(initial=np.inf)
    return math.sqrt(centres.shape[1]) / nearest


def _iter_hidden_activations(
    inputs: Floats, hidden_weights: Floats, recipe: Recipe
) -> Iterator[Floats]:
    activate = ACTIVATIONS[recipe.activation].apply
    return (
        activate(hidden_weights @ build_input_matrix(inputs[rows])).T
        for rows in iter_blocks(len(inputs))
    )


def _solve_ridge(
    inputs: Floats, targets: Floats, hidden_weights: Floats, recipe: Recipe
) -> RidgeSolution:
    """Fit ridge regression on the hidden activations in two passes, to bound memory."""
    row_count, target_mean = len(inputs), targets.mean(axis=0)
    targets = targets - target_mean
    centre, gram = (
        np.zeros(len(hidden_weights)),
        np.zeros((len(hidden_weights), len(hidden_weights))),
    )
    moments = np.zeros((len(hidden_weights), targets.shape[1]))
    for rows, hidden in zip(
        iter_blocks(row_count),
        _iter_hidden_activations(inputs, hidden_weights, recipe),
        strict=True,
    ):
        centre += hidden.sum(axis=0) / row_count
        gram += hidden.T @ hidden
        moments += hidden.T @ targets[rows]
    eigenvalues, eigenvectors = np.linalg.eigh(gram - row_count * np.outer(centre, centre))
    ridges = RIDGES * (eigenvalues[-1] or 1) if recipe.ridge is None else np.array([recipe.ridge])
    inverses = 1 / (eigenvalues.clip(0)[:, None] + ridges)
    weights = inverses[:, :, None] * (eigenvectors.T @ moments)[:, None]

    # Leaving a row out turns its residual e into e/(1 − h), where h is the row's leverage.
    errors = np.zeros(len(ridges))
    for rows, hidden in zip(
        iter_blocks(row_count),
        _iter_hidden_activations(inputs, hidden_weights, recipe),
        strict=True,
    ):
        projections = (hidden - centre) @ eigenvectors
        residuals = np.tensordot(projections, weights, 1) - targets[rows, None]
        one_minus_leverage = np.maximum(
            1 - 1 / row_count - projections**2 @ inverses, np.finfo(float).eps
        )
        errors += np.square(residuals / one_minus_leverage[:, :, None]).sum(axis=(0, 2))
    best = eigenvectors @ weights[:, errors.argmin()]
    return RidgeSolution(
        errors.min(), hidden_weights, np.column_stack([best.T, target_mean - centre @ best])
    )
