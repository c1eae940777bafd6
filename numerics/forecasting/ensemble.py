"""An ensemble of models, each fitted once per fold and weighted by its out-of-fold error."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Self

import numpy as np

from numerics.arrays import Floats, Indexes, Mask
from numerics.forecasting.encoding import VIEW_COUNT, FeatureEncoder
from numerics.forecasting.history import History
from numerics.forecasting.ridge import fit_ridge
from numerics.networks import fitting
from numerics.networks.network import Network
from numerics.networks.progress import Progress, ProgressCallback, scale_progress
from numerics.networks.recipe import Recipe

FOLDS = 5
HIDDEN = 4  # marks are too noisy to determine more units
EPOCHS = 30
PARTICLES, ITERATIONS = 20, 20
WEIGHT_REGULARIZATION = 10.0
"""The strength of the prior toward equal ensemble weights, in students."""


@dataclass(frozen=True)
class EnsembleMember:
    model: str
    view: int
    weight: float
    networks: list[Network]
    """One network per fold. Their mean varies less than a refit, and needs no further fit."""

    def predict(self, views: Floats) -> Floats:
        return np.asarray(
            np.mean(
                [_predict_marks(network, views[self.view]) for network in self.networks], axis=0
            )
        )


@dataclass(frozen=True)
class Ensemble:
    encoding: FeatureEncoder
    members: list[EnsembleMember]

    def predict(self, marks: Floats, excused: Mask) -> Floats:
        views = self.encoding.encode_views(marks, excused)
        weights = np.array([member.weight for member in self.members])
        return np.asarray(weights @ [member.predict(views) for member in self.members]).clip(0, 100)

    def to_dict(self) -> dict[str, Any]:
        members = [
            vars(member) | {"networks": [network.to_dict() for network in member.networks]}
            for member in self.members
        ]
        return {"encoding": self.encoding.to_dict(), "members": members}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        members = [
            EnsembleMember(
                **member | {"networks": list(map(Network.from_dict, member["networks"]))}
            )
            for member in stored["members"]
        ]
        return cls(FeatureEncoder.from_dict(stored["encoding"]), members)


def build_folds(history: History) -> list[Mask]:
    """Return each fold's test mask. `history` is sorted, so each fold spans the targets."""
    return [np.arange(len(history)) % FOLDS == fold for fold in range(FOLDS)]


def build_default_recipe(model: str) -> Recipe:
    return Recipe(model, epochs=EPOCHS, particles=PARTICLES, iterations=ITERATIONS)


def cross_fit(
    history: History, models: Sequence[Recipe], seed: int, watch: ProgressCallback | None
) -> tuple[Ensemble, Floats]:
    """Return the fitted ensemble and each student's out-of-fold prediction."""
    encoding = FeatureEncoder.fit(history)
    views, targets = encoding.encode_views(history.marks, history.excused), history.targets
    candidates = list(product(models, range(VIEW_COUNT)))
    networks: list[list[Network]] = [[] for _ in candidates]
    held_out = np.empty((len(history), len(candidates)))
    fits = list(product(enumerate(candidates), build_folds(history)))
    for fit_index, ((candidate, (model, view)), test_mask) in enumerate(fits):
        fit_progress = scale_progress(watch, fit_index / len(fits), (fit_index + 1) / len(fits))
        network = _fit_network(
            model,
            views[view, ~test_mask],
            targets[~test_mask],
            seed * len(fits) + fit_index,
            fit_progress,
        )
        networks[candidate].append(network)
        held_out[test_mask, candidate] = _predict_marks(network, views[view, test_mask])

    residuals, predictions = held_out - targets[:, None], np.empty(len(history))
    for test_mask in build_folds(history):
        predictions[test_mask] = held_out[test_mask] @ _solve_ensemble_weights(
            residuals[~test_mask]
        )
    members = [
        EnsembleMember(model.model, view, weight, fitted)
        for (model, view), weight, fitted in zip(
            candidates, _solve_ensemble_weights(residuals).tolist(), networks, strict=True
        )
        if weight
    ]
    return Ensemble(encoding, members), predictions


def _fit_network(
    recipe: Recipe, features: Floats, targets: Floats, seed: int, watch: ProgressCallback | None
) -> Network:
    if recipe.model == "least-squares" and not recipe.pca:
        linear_model = fit_ridge(features, targets)
        if watch:
            residuals = (_predict_marks(linear_model, features) - targets) / (np.ptp(targets) or 1)
            watch(Progress(1, "solve", 1, float(np.mean(residuals**2))))
        return linear_model
    hidden = recipe.hidden or (HIDDEN if recipe.is_iterative else None)
    recipe = replace(recipe, hidden=hidden, seed=seed)
    return fitting.fit_network(features, targets[:, None], recipe, watch).network


def _predict_marks(network: Network, features: Floats) -> Floats:
    return network.predict(features)[:, 0].clip(0, 100)


def _solve_ensemble_weights(residuals: Floats) -> Floats:
    """Return weights w that minimise |residuals @ w|² plus a penalty toward equal weights.

    Models with a negative weight are dropped one at a time, the most negative first.
    """
    student_count, model_count = residuals.shape
    gram = residuals.T @ residuals
    noise = max(gram.diagonal().min() / student_count, 1e-6)
    gram += WEIGHT_REGULARIZATION * noise * np.eye(model_count)
    kept: Indexes = np.arange(model_count)
    while (shares := np.linalg.solve(gram[np.ix_(kept, kept)], np.ones(len(kept)))).min() < 0:
        kept = np.delete(kept, shares.argmin())
    return np.bincount(kept, shares / shares.sum(), minlength=model_count).astype(float)
