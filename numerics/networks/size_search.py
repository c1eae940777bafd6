"""The search for a hidden size, by cross-validation."""

from dataclasses import replace
from itertools import product

import numpy as np

from numerics.arrays import Floats, Indexes, sample_indexes
from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.networks.fitting import NetworkFit, fit_network
from numerics.networks.layers import list_hidden_sizes
from numerics.networks.progress import ProgressCallback, scale_progress
from numerics.networks.recipe import Recipe
from numerics.networks.scaling import fit_input_scaler
from numerics.networks.splits import build_folds

SEARCH_FRACTION = 0.7
"""The fraction of reported progress that the search takes."""

MAX_ROWS = 1000
MAX_EPOCHS = {"bayesian": 25, "momentum": 300, "gradient": 1000}
"""The search makes thirty fits and only has to rank them, so each gets few rows and epochs."""


def search_and_fit(
    inputs: Floats,
    targets: Floats,
    groups: Indexes,
    recipe: Recipe,
    watch: ProgressCallback | None = None,
) -> NetworkFit:
    """Fit a recipe, first searching for its hidden size if it leaves that open."""
    if recipe.is_iterative and recipe.hidden is None:
        errors = cross_validate_sizes(
            inputs, targets, groups, recipe, scale_progress(watch, 0, SEARCH_FRACTION)
        )
        recipe = replace(recipe, hidden=min(errors, key=errors.__getitem__))
        watch = scale_progress(watch, SEARCH_FRACTION, 1)
    return fit_network(inputs, targets, recipe, watch)


def cross_validate_sizes(
    inputs: Floats,
    targets: Floats,
    groups: Indexes,
    recipe: Recipe,
    watch: ProgressCallback | None = None,
) -> dict[int, float]:
    """Return the cross-validated mean squared error of each candidate hidden size."""
    rng = np.random.default_rng(recipe.seed)
    rows = sample_indexes(len(inputs), MAX_ROWS, rng)
    inputs, targets = inputs[rows], targets[rows]
    splits = build_folds(groups[rows], targets.mean(axis=1), rng)
    if len(splits) < 2:
        raise Unlearnable(UnlearnableReason.TOO_FEW_GROUPS, {"groups": len(splits), "needed": 2})
    input_count = fit_input_scaler(inputs, recipe).factors.shape[-1]
    errors = dict.fromkeys(list_hidden_sizes(input_count, targets.shape[1]), 0.0)
    fits = list(product(errors, splits))
    for fit_index, (hidden, test_mask) in enumerate(fits):
        fit_progress = scale_progress(
            watch, fit_index / len(fits), (fit_index + 1) / len(fits), "search"
        )
        network = fit_network(
            inputs[~test_mask],
            targets[~test_mask],
            _build_search_recipe(recipe, hidden),
            fit_progress,
        ).network
        residuals = network.predict(inputs[test_mask]) - targets[test_mask]
        errors[hidden] += float(np.square(residuals).sum()) / targets.size
    return errors


def _build_search_recipe(recipe: Recipe, hidden: int) -> Recipe:
    """Return a short version of `recipe`, without the swarm unless the swarm runs alone."""
    epochs = min(recipe.epochs, MAX_EPOCHS[recipe.trainer])
    return replace(recipe, hidden=hidden, epochs=epochs, model="bp" if epochs else "pso-bp")
