"""The shape of a network, and the layout of its flat weight vector."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import median_low
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from numerics.arrays import Floats


class Activation(NamedTuple):
    apply: Callable[[NDArray[Any]], NDArray[Any]]
    derivative: Callable[[Floats], Floats]
    """The derivative, as a function of the unit's output."""

    @property
    def max_derivative(self) -> float:
        return float(self.derivative(self.apply(np.zeros(1)))[0])


ACTIVATIONS = {
    "tanh": Activation(np.tanh, lambda value: 1 - value * value),
    "logistic": Activation(
        lambda net_input: (1 + np.tanh(net_input / 2)) / 2, lambda value: value * (1 - value)
    ),
    "linear": Activation(lambda net_input: net_input, np.ones_like),
}


@dataclass(frozen=True)
class NetworkShape:
    """Layer sizes and activation names. Arrays of activations have shape (units, samples)."""

    inputs: int
    hidden: int
    outputs: int
    activation: str = "tanh"
    output: str = "linear"

    @property
    def weight_count(self) -> int:
        return self.hidden * (self.inputs + 1) + self.outputs * (self.hidden + 1)

    def split_weights[Number: (np.float32, np.float64)](
        self, weights: NDArray[Number]
    ) -> tuple[NDArray[Number], NDArray[Number]]:
        """Return views of both layers, with a row per unit and its bias last. Accepts a batch."""
        stack, boundary = weights.shape[:-1], self.hidden * (self.inputs + 1)
        return (
            weights[..., :boundary].reshape(*stack, self.hidden, self.inputs + 1),
            weights[..., boundary:].reshape(*stack, self.outputs, self.hidden + 1),
        )

    def forward(self, weights: Floats, input_matrix: Floats) -> tuple[Floats, Floats]:
        """Return the activations of the hidden layer and of the output layer."""
        hidden_weights, output_weights = self.split_weights(weights)
        hidden = ACTIVATIONS[self.activation].apply(hidden_weights @ input_matrix)
        return hidden, ACTIVATIONS[self.output].apply(
            output_weights[:, :-1] @ hidden + output_weights[:, -1:]
        )

    def initialize_weights(self, rng: np.random.Generator) -> Floats:
        """Return small random weights. Any part that training leaves unchanged is noise."""
        hidden_weights = rng.normal(0, 0.3 / np.sqrt(self.inputs), (self.hidden, self.inputs + 1))
        output_weights = rng.normal(0, 0.2 / np.sqrt(self.hidden), (self.outputs, self.hidden + 1))
        return flatten_weights(hidden_weights, output_weights)


def list_hidden_sizes(inputs: int, outputs: int) -> range:
    """Return the candidate hidden sizes: √(inputs + outputs), plus 1 to 10."""
    base = round((inputs + outputs) ** 0.5)
    return range(base + 1, base + 11)


def get_default_hidden_size(inputs: int, outputs: int = 1) -> int:
    return median_low(list_hidden_sizes(inputs, outputs))


def flatten_weights(hidden_weights: Floats, output_weights: Floats) -> Floats:
    return np.concatenate([hidden_weights.ravel(), output_weights.ravel()])


def build_input_matrix(rows: Floats) -> Floats:
    """Return `rows` transposed, with a last row of ones for the biases."""
    input_matrix = np.ones((rows.shape[1] + 1, len(rows)))
    input_matrix[:-1] = rows.T
    return input_matrix
