"""The two first-order trainers. Each yields one step per epoch, indefinitely."""

from collections.abc import Iterator

import numpy as np

from numerics.arrays import Floats
from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.networks.objective import Objective, TrainingStep

MOMENTUM = 0.75
RATE_INCREASE, RATE_DECREASE = 1.05, 0.7
MAX_ERROR_INCREASE = 1.04
"""The ratio by which momentum may raise the error, to escape a shallow local minimum."""

DIVERGED_ERROR = 100.0
"""Targets span 0…1, so an error this large means that training has diverged."""


def train_fixed_rate(objective: Objective, weights: Floats, rate: float) -> Iterator[TrainingStep]:
    """Yield the steps of full-batch back-propagation at a fixed learning rate."""
    current = objective.run_forward(weights)
    while True:
        current = objective.run_forward(
            current.weights - rate * objective.compute_gradient(current)
        )
        if not current.error < DIVERGED_ERROR:
            raise Unlearnable(UnlearnableReason.DIVERGED, {"rate": rate})
        yield TrainingStep(current.weights, current.error)


def train_with_momentum(
    objective: Objective, weights: Floats, rate: float
) -> Iterator[TrainingStep]:
    """Yield the steps of back-propagation with momentum and an adaptive learning rate."""
    current = objective.run_forward(weights)
    velocity = np.zeros_like(weights)
    while True:
        velocity = MOMENTUM * velocity - rate * objective.compute_gradient(current)
        candidate = objective.run_forward(current.weights + velocity)
        if candidate.error <= current.error * MAX_ERROR_INCREASE:
            rate *= RATE_INCREASE if candidate.error < current.error else 1
            current = candidate
        else:
            rate *= RATE_DECREASE
            velocity = np.zeros_like(weights)
        yield TrainingStep(current.weights, current.error)
