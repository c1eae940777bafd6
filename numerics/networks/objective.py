"""A network's error on its training rows, and the derivatives of that error."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from numerics.arrays import Floats
from numerics.networks.layers import ACTIVATIONS, NetworkShape, build_input_matrix, flatten_weights


class TrainingStep(NamedTuple):
    """The weights and error after a trainer's epoch or a swarm's iteration."""

    weights: Floats
    error: float


@dataclass(frozen=True)
class ForwardPass:
    """The activations and residuals of one weight vector on the training rows."""

    weights: Floats
    hidden: Floats
    outputs: Floats
    residuals: Floats
    error: float
    """The mean of the squared residuals."""


@dataclass(frozen=True)
class Objective:
    layers: NetworkShape
    input_matrix: Floats
    targets: Floats
    """An array of shape (outputs, samples)."""

    @classmethod
    def from_rows(cls, layers: NetworkShape, inputs: Floats, targets: Floats) -> Self:
        return cls(layers, build_input_matrix(inputs), np.ascontiguousarray(targets.T))

    @property
    def row_count(self) -> int:
        return int(self.targets.shape[1])

    def run_forward(self, weights: Floats) -> ForwardPass:
        hidden, outputs = self.layers.forward(weights, self.input_matrix)
        residuals = outputs - self.targets
        error = float(np.vdot(residuals, residuals)) / residuals.size
        return ForwardPass(weights, hidden, outputs, residuals, error)

    def compute_gradient(self, forward_pass: ForwardPass) -> Floats:
        """Return the gradient of half the mean squared error, by back-propagation."""
        _, output_weights = self.layers.split_weights(forward_pass.weights)
        output_deltas = forward_pass.residuals * ACTIVATIONS[self.layers.output].derivative(
            forward_pass.outputs
        )
        hidden_deltas = output_weights[:, :-1].T @ output_deltas
        hidden_deltas *= ACTIVATIONS[self.layers.activation].derivative(forward_pass.hidden)
        output_part = np.column_stack(
            [output_deltas @ forward_pass.hidden.T, output_deltas.sum(axis=1)]
        )
        return (
            flatten_weights(hidden_deltas @ self.input_matrix.T, output_part)
            / forward_pass.residuals.size
        )

    def compute_jacobian(self, forward_pass: ForwardPass, rows: slice = slice(None)) -> Floats:
        """Return the derivatives of `residuals[:, rows].ravel()`, with a row per weight."""
        layers, inputs, hidden = (
            self.layers,
            self.input_matrix[:, rows],
            forward_pass.hidden[:, rows],
        )
        _, output_weights = layers.split_weights(forward_pass.weights)
        output_deltas = ACTIVATIONS[layers.output].derivative(forward_pass.outputs[:, rows])
        slopes = ACTIVATIONS[layers.activation].derivative(hidden)
        hidden_deltas = output_weights[:, :-1].T[:, :, None] * slopes[:, None] * output_deltas

        jacobian = np.empty((layers.weight_count, *output_deltas.shape))
        boundary = layers.hidden * len(inputs)
        hidden_part = jacobian[:boundary].reshape(layers.hidden, len(inputs), *output_deltas.shape)
        np.multiply(hidden_deltas[:, None], inputs[:, None], out=hidden_part)
        output_part = jacobian[boundary:].reshape(
            layers.outputs, layers.hidden + 1, *output_deltas.shape
        )
        output_part.fill(0)
        for output, slope in enumerate(output_deltas):
            output_part[output, :-1, output] = hidden * slope
            output_part[output, -1, output] = slope
        return jacobian.reshape(layers.weight_count, -1)
