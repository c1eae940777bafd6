"""Fitting a network to training rows according to a recipe."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from itertools import islice

import numpy as np
from threadpoolctl import ThreadpoolController

from numerics.arrays import Floats, iter_blocks
from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.networks import gradient_descent, swarm
from numerics.networks.algebraic import fit_algebraic, fit_least_squares
from numerics.networks.bayesian import train_bayesian
from numerics.networks.layers import NetworkShape, get_default_hidden_size
from numerics.networks.network import Network
from numerics.networks.objective import Objective, TrainingStep
from numerics.networks.progress import Progress, ProgressCallback, TrainingStage
from numerics.networks.recipe import Recipe
from numerics.networks.scaling import fit_input_scaler, fit_target_scaler


@dataclass(frozen=True)
class NetworkFit:
    network: Network
    curve: list[float]
    """The error after each of the swarm's iterations, then after each epoch."""


@dataclass
class FitMonitor:
    """Records the error curve of one fit, and reports progress to `watch`."""

    goal: float
    max_steps: int
    watch: ProgressCallback | None
    curve: list[float] = field(default_factory=list)
    stage: TrainingStage = "solve"

    @property
    def has_reached_goal(self) -> bool:
        return bool(self.curve) and self.curve[-1] <= self.goal

    def record_step(self, stage: TrainingStage, error: float) -> None:
        self.stage = stage
        self.curve.append(error)
        self._report_progress(len(self.curve) / self.max_steps)

    def run_steps(
        self, stage: TrainingStage, steps: Iterator[TrainingStep], weights: Floats
    ) -> Floats:
        while not self.has_reached_goal and (step := next(steps, None)):
            weights = step.weights
            self.record_step(stage, step.error)
        return weights

    def report_completion(self) -> None:
        """Report full progress if the fit stopped before `max_steps`."""
        if len(self.curve) < self.max_steps:
            self._report_progress(1.0)

    def _report_progress(self, fraction: float) -> None:
        if self.watch and self.curve:
            self.watch(Progress(fraction, self.stage, len(self.curve), self.curve[-1]))


def fit_network(
    inputs: Floats, targets: Floats, recipe: Recipe, watch: ProgressCallback | None = None
) -> NetworkFit:
    """Fit finite `inputs` of shape (rows, inputs) to `targets` of shape (rows, outputs)."""
    with limit_blas_threads():
        input_scaler, target_scaler = (
            fit_input_scaler(inputs, recipe),
            fit_target_scaler(targets, recipe),
        )
        method = _fit_iteratively if recipe.is_iterative else _fit_directly
        layers, weights, curve = method(
            input_scaler.transform(inputs), target_scaler.transform(targets), recipe, watch
        )
    return NetworkFit(Network(input_scaler, layers, weights, target_scaler), curve)


def limit_blas_threads() -> AbstractContextManager[object]:
    """Limit BLAS to one thread, so that workers share cores and results are reproducible."""
    return _get_threadpool_controller().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    import_module("scipy.linalg")  # threadpoolctl finds scipy's own BLAS only once it is loaded
    return ThreadpoolController()


def _fit_directly(
    inputs: Floats, targets: Floats, recipe: Recipe, watch: ProgressCallback | None
) -> tuple[NetworkShape, Floats, list[float]]:
    if recipe.model == "algebraic":
        layers, weights = fit_algebraic(inputs, targets, recipe, np.random.default_rng(recipe.seed))
    else:
        layers, weights = fit_least_squares(inputs, targets)
    errors = [
        Objective.from_rows(layers, inputs[rows], targets[rows]).run_forward(weights).residuals
        for rows in iter_blocks(len(inputs))
    ]
    monitor = FitMonitor(recipe.goal, 1, watch)
    monitor.record_step("solve", float(np.square(np.hstack(errors)).mean()))
    return layers, weights, monitor.curve


def _fit_iteratively(
    inputs: Floats, targets: Floats, recipe: Recipe, watch: ProgressCallback | None
) -> tuple[NetworkShape, Floats, list[float]]:
    input_count, outputs = inputs.shape[1], targets.shape[1]
    hidden = recipe.hidden or get_default_hidden_size(input_count, outputs)
    layers = NetworkShape(input_count, hidden, outputs, recipe.activation, recipe.output)
    objective = Objective.from_rows(layers, inputs, targets)
    rng = np.random.default_rng(recipe.seed)
    iterations = recipe.iterations if recipe.model == "pso-bp" else 0
    monitor = FitMonitor(recipe.goal, iterations + recipe.epochs, watch)

    weights = layers.initialize_weights(rng)
    if iterations:
        weights = monitor.run_steps("swarm", swarm.search_weights(objective, recipe, rng), weights)
    initial_error = objective.run_forward(weights).error
    epochs = islice(_iter_epochs(objective, weights, recipe), recipe.epochs)
    weights = monitor.run_steps("gradient", epochs, weights)
    # With saturating units, too high a rate makes the error oscillate instead of overflowing.
    if recipe.trainer == "gradient" and monitor.curve[-1] > 2 * max(initial_error, targets.var()):
        raise Unlearnable(UnlearnableReason.DIVERGED, {"rate": recipe.rate})
    monitor.report_completion()
    return layers, weights, monitor.curve


def _iter_epochs(objective: Objective, weights: Floats, recipe: Recipe) -> Iterator[TrainingStep]:
    if recipe.trainer == "bayesian":
        return train_bayesian(objective, weights)
    trainer = (
        gradient_descent.train_with_momentum
        if recipe.trainer == "momentum"
        else gradient_descent.train_fixed_rate
    )
    return trainer(objective, weights, recipe.rate)
