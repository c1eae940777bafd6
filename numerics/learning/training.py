"""One training run: fit, assess on held-out rows, then fit again on every row."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from numerics.learning.assessment import Assessment, assess_model
from numerics.learning.dataset import Dataset, ValidatedDataset
from numerics.learning.model import Model
from numerics.networks.progress import ProgressCallback, scale_progress
from numerics.networks.recipe import Recipe
from numerics.networks.splits import select_held_out

REFIT_START_FRACTION = 0.7
"""The progress fraction at which the second fit starts."""


class TrainingResult(NamedTuple):
    model: Model
    assessment: Assessment


def train(
    dataset: Dataset, recipe: Recipe, watch: ProgressCallback | None = None
) -> TrainingResult:
    """Return a model fitted on all rows, and the assessment of one fitted without the test rows.

    Refitting uses every row, so the reported held-out error is slightly pessimistic.
    """
    rows = ValidatedDataset.from_dataset(dataset)
    rng = np.random.default_rng(recipe.seed)
    test = select_held_out(rows.groups, rows.targets, recipe.held_out, rng)
    assessment = _fit_and_assess(
        rows[~test], rows[test], recipe, rng, scale_progress(watch, 0, REFIT_START_FRACTION)
    )
    if recipe.is_iterative:
        recipe = replace(recipe, hidden=assessment.hidden)
    return TrainingResult(
        Model.fit(rows, recipe, scale_progress(watch, REFIT_START_FRACTION, 1, "refit")), assessment
    )


def _fit_and_assess(
    training: ValidatedDataset,
    test: ValidatedDataset,
    recipe: Recipe,
    rng: np.random.Generator,
    watch: ProgressCallback | None,
) -> Assessment:
    model = Model.fit(training, recipe, watch)
    return assess_model(
        model, Model.fit(training, Recipe(model="least-squares")), len(training), test, rng
    )
