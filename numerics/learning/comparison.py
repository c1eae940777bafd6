"""Comparison of all methods on the same cross-validation folds."""

import time
from dataclasses import dataclass, replace
from itertools import product
from statistics import mean, pstdev

import numpy as np

from numerics.arrays import Mask
from numerics.learning.assessment import compute_primary_error
from numerics.learning.dataset import Dataset, ValidatedDataset
from numerics.learning.model import Model
from numerics.networks.layers import get_default_hidden_size
from numerics.networks.progress import ProgressCallback, scale_progress
from numerics.networks.recipe import Recipe
from numerics.networks.splits import build_folds

COMPARED_RECIPES = (
    *(Recipe(model, pca) for pca in (False, True) for model in ("bp", "pso-bp", "algebraic")),
    Recipe("least-squares"),
)


@dataclass(frozen=True)
class MethodComparison:
    model: str
    pca: bool
    error: float
    """The mean over seeds of the out-of-fold RMSE, or of the error rate for grades."""
    spread: float
    """The standard deviation of that error across seeds."""
    seconds: float
    """The mean time of one fit."""


def compare(
    dataset: Dataset, seeds: int = 3, watch: ProgressCallback | None = None
) -> list[MethodComparison]:
    """Cross-validate each method at its default settings. Only the seed differs between runs."""
    if seeds < 1:
        raise ValueError(f"seeds must be at least 1, not {seeds}.")
    rows = ValidatedDataset.from_dataset(dataset)
    splits = build_folds(rows.groups, rows.targets, np.random.default_rng(0))
    count = len(COMPARED_RECIPES)
    return [
        _cross_validate(
            rows, splits, recipe, seeds, scale_progress(watch, index / count, (index + 1) / count)
        )
        for index, recipe in enumerate(COMPARED_RECIPES)
    ]


def _cross_validate(
    rows: ValidatedDataset,
    splits: list[Mask],
    recipe: Recipe,
    seeds: int,
    watch: ProgressCallback | None,
) -> MethodComparison:
    # A fixed hidden size keeps the noise of a size search out of the comparison.
    hidden = get_default_hidden_size(len(rows.input_names)) if recipe.is_iterative else None
    fits = list(product(range(seeds), splits))
    predicted = np.empty((seeds, len(rows)))
    start = time.perf_counter()
    for fit_index, (seed, test_mask) in enumerate(fits):
        fit_progress = scale_progress(
            watch, fit_index / len(fits), (fit_index + 1) / len(fits), "compare"
        )
        model = Model.fit(rows[~test_mask], replace(recipe, hidden=hidden, seed=seed), fit_progress)
        predicted[seed, test_mask] = model.predict(rows.inputs[test_mask])
    seconds = (time.perf_counter() - start) / len(fits)
    errors = [compute_primary_error(rows, run) for run in predicted]
    return MethodComparison(recipe.model, recipe.pca, mean(errors), pstdev(errors), seconds)
