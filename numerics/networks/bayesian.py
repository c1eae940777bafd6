"""Levenberg-Marquardt with Bayesian regularisation.

The objective is βE_D + αE_W, the sums of squared residuals and of squared weights. Only the
ratio α/β moves its minimum, so that ratio, the decay, is all that is kept.
"""

from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import scipy

from numerics.arrays import Floats, iter_blocks
from numerics.networks.layers import ACTIVATIONS, NetworkShape, flatten_weights
from numerics.networks.objective import ForwardPass, Objective, TrainingStep


class DecaySchedule(NamedTuple):
    decay: float
    max_factor: float
    """The maximum factor by which the decay changes in an epoch, so that weights can adapt."""


STRONG_DECAY = DecaySchedule(decay=0.1, max_factor=2.0)
"""Suits noisy data, since a network seldom recovers from fitting the noise."""
WEAK_DECAY = DecaySchedule(decay=1e-5, max_factor=1.25)
"""Suits a sharply curved target, which strong decay would treat as noise."""
WEAK_DECAY_STEEPNESS = 1.5
"""The norm of a unit's weights at which it becomes non-linear over the scaled inputs."""
WEAK_DECAY_ERROR_RATIO = 0.1
"""Weak decay is kept only if its expected error is below this ratio of strong decay's."""

DECAY_MULTIPLIER = 1.5
"""MacKay's estimate linearises the network, and so underestimates the decay needed."""
MAX_DECAY_RATIO = 0.25
"""The maximum decay, relative to the decay at which all weights collapse to zero."""
MIN_DECAY_RATIO = 1e-13
"""The minimum decay, relative to the Gram matrix's trace. Less is lost in rounding error."""

EPSILON = float(np.finfo(float).eps)

INITIAL_DAMPING, MAX_DAMPING = 1.0, 1e10
DAMPING_UP, DAMPING_DOWN = 4.0, 3.0
"""Smaller than the usual factor of ten, so that fewer steps overshoot and are solved again."""

CONVERGENCE_EPOCHS, CONVERGENCE_TOLERANCE = 10, 1e-3
"""Training has converged once the error varies by at most this ratio over these epochs."""


class GaussNewtonSystem:
    """The network linearised at a forward pass, with Jacobian J and residuals e.

    JJᵀ and JᵀJ have the same non-zero eigenvalues and give the same step, so the smaller is used.
    With many rows it is accumulated in blocks, so J is never held whole.
    """

    def __init__(self, objective: Objective, current: ForwardPass) -> None:
        self.forward_pass = current
        size = objective.layers.weight_count
        self.is_dual = current.residuals.size < size
        if self.is_dual:
            self.jacobian = objective.compute_jacobian(current)
            self.gram = self.jacobian.T @ self.jacobian
        else:
            parts = map(
                partial(objective.compute_jacobian, current), iter_blocks(objective.row_count)
            )
            self.gram = sum((part @ part.T for part in parts), np.zeros((size, size)))
            self.gradient = objective.compute_gradient(current) * current.residuals.size
        self.min_decay = MIN_DECAY_RATIO * max(1.0, float(np.trace(self.gram)))

    def count_effective_weights(self, decay: float) -> float:
        """Return γ = Σ λ/(λ + decay) over the eigenvalues λ of the Gram matrix."""
        inverse, _ = scipy.linalg.lapack.dtrtri(self._factor(decay), lower=True, overwrite_c=True)
        return len(self.gram) - decay * float(np.square(inverse).sum())

    def solve_step(self, decay: float, damping: float) -> Floats:
        """Return the step d that minimises |e + Jᵀd|² + decay·|w + d|² + damping·|d|²."""
        shift = decay + damping
        if not self.is_dual:
            return -self._solve(shift, self.gradient + decay * self.forward_pass.weights)
        # The same d, by the Woodbury identity.
        shrink = -decay / shift * self.forward_pass.weights
        residuals = self.forward_pass.residuals.ravel() + shrink @ self.jacobian
        return np.asarray(shrink - self.jacobian @ self._solve(shift, residuals))

    def _solve(self, shift: float, vector: Floats) -> Floats:
        solution: Floats = scipy.linalg.lapack.dpotrs(self._factor(shift), vector, lower=True)[0]
        return solution

    def _factor(self, shift: float) -> Floats:
        shifted = self.gram.copy()
        shifted.flat[:: len(shifted) + 1] += shift
        factor: Floats = scipy.linalg.lapack.dpotrf(shifted.T, lower=True, overwrite_a=True)[0]
        return factor


class EpochResult(NamedTuple):
    step: TrainingStep
    decay: float
    overfitting: bool
    """Whether the estimated decay exceeds what the schedule allows in this epoch."""
    expected_error: float
    """The generalised cross-validation error: the training error divided by (1 − γ/n)²."""


def train_bayesian(objective: Objective, weights: Floats) -> Iterator[TrainingStep]:
    """Train with strong decay, then with weak decay, which is kept only if clearly better.

    Each epoch yields the weights that would be kept if training stopped there.
    """
    strong = None
    for strong in _iter_epochs(objective, weights, STRONG_DECAY):
        yield strong.step
    if strong is None:
        return
    weak_epochs = _iter_epochs(
        objective, _steepen_hidden_layer(objective.layers, weights), WEAK_DECAY
    )
    for weak in takewhile(lambda epoch: epoch.decay < strong.decay, weak_epochs):
        better = weak.expected_error < WEAK_DECAY_ERROR_RATIO * strong.expected_error
        yield weak.step if better and not weak.overfitting else strong.step


def _iter_epochs(
    objective: Objective, weights: Floats, schedule: DecaySchedule
) -> Iterator[EpochResult]:
    """Yield epochs until the error converges or no step lowers the penalised loss."""
    current = objective.run_forward(weights)
    max_decay = MAX_DECAY_RATIO * compute_collapse_decay(objective)
    decay, damping = schedule.decay, INITIAL_DAMPING
    recent_errors: deque[float] = deque(maxlen=CONVERGENCE_EPOCHS)
    while len(recent_errors) < CONVERGENCE_EPOCHS or max(recent_errors) > min(recent_errors) * (
        1 + CONVERGENCE_TOLERANCE
    ):
        system = GaussNewtonSystem(objective, current)
        effective_weights = system.count_effective_weights(max(decay, system.min_decay))
        target_decay = min(_estimate_decay(current, effective_weights), max_decay)
        decay = max(
            min(target_decay, decay * schedule.max_factor),
            decay / schedule.max_factor,
            system.min_decay,
        )
        while True:
            candidate = objective.run_forward(current.weights + system.solve_step(decay, damping))
            if _compute_penalized_loss(candidate, decay) < _compute_penalized_loss(current, decay):
                break
            damping = max(damping, decay) * DAMPING_UP
            if damping > MAX_DAMPING:
                return
        current, damping = candidate, damping / DAMPING_DOWN
        recent_errors.append(current.error)
        freedom_ratio = (
            _residual_degrees_of_freedom(current, effective_weights) / current.residuals.size
        )
        yield EpochResult(
            TrainingStep(current.weights, current.error),
            decay,
            target_decay > decay,
            current.error / freedom_ratio**2,
        )


def compute_collapse_decay(objective: Objective) -> float:
    """Return the decay above which all-zero weights are a local minimum.

    On few rows α can diverge: smaller weights raise the estimated decay, which shrinks them
    further. Near zero the network is linear, and weights u and v in its two layers gain 2·v·uᵀXᵀy
    at a cost of decay·(|u|² + v²), so they grow only while decay < |Xᵀy|.
    """
    layers, inputs = objective.layers, objective.input_matrix[:-1]
    targets = objective.targets - objective.targets.mean(axis=1, keepdims=True)
    max_slope = (
        ACTIVATIONS[layers.activation].max_derivative * ACTIVATIONS[layers.output].max_derivative
    )
    return max_slope * float(np.linalg.norm(inputs @ targets.T, 2))


def _steepen_hidden_layer(layers: NetworkShape, weights: Floats) -> Floats:
    """Return `weights` with the hidden layer scaled up until it is non-linear over the data."""
    hidden_weights, output_weights = layers.split_weights(weights)
    steepness = np.linalg.norm(hidden_weights[:, :-1]) / np.sqrt(layers.hidden)
    return flatten_weights(
        hidden_weights * max(1, WEAK_DECAY_STEEPNESS / steepness), output_weights
    )


def _estimate_decay(current: ForwardPass, effective_weights: float) -> float:
    """Return the ratio of MacKay's estimates α = γ/2E_W and β = (n − γ)/2E_D."""
    noise = (
        current.error
        * current.residuals.size
        / _residual_degrees_of_freedom(current, effective_weights)
    )
    return (
        DECAY_MULTIPLIER
        * noise
        * effective_weights
        / max(float(current.weights @ current.weights), EPSILON)
    )


def _residual_degrees_of_freedom(current: ForwardPass, effective_weights: float) -> float:
    """Return n − γ."""
    return max(current.residuals.size - effective_weights, EPSILON)


def _compute_penalized_loss(current: ForwardPass, decay: float) -> float:
    return current.error * current.residuals.size + decay * float(current.weights @ current.weights)
