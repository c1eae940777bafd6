"""A fitted network with its input and target scalers."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from numerics.arrays import Floats, iter_blocks
from numerics.networks.layers import NetworkShape, build_input_matrix
from numerics.networks.scaling import InputScaler, TargetScaler


@dataclass(frozen=True)
class Network:
    input_scale: InputScaler
    layers: NetworkShape
    weights: Floats
    target_scale: TargetScaler

    def predict(self, inputs: Floats) -> Floats:
        """Return outputs of shape (rows, outputs), on the original scale of the targets."""
        outputs = np.empty((len(inputs), self.layers.outputs))
        for rows in iter_blocks(len(inputs)):
            input_matrix = build_input_matrix(self.input_scale.transform(inputs[rows]))
            outputs[rows] = self.layers.forward(self.weights, input_matrix)[1].T
        return self.target_scale.inverse_transform(outputs)

    def to_dict(self) -> dict[str, Any]:
        return {
            "input_scale": arrays_to_lists(self.input_scale),
            "layers": arrays_to_lists(self.layers),
            "weights": self.weights.tolist(),
            "target_scale": arrays_to_lists(self.target_scale),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        return cls(
            InputScaler(**lists_to_arrays(stored["input_scale"])),
            NetworkShape(**stored["layers"]),
            np.array(stored["weights"]),
            TargetScaler(**lists_to_arrays(stored["target_scale"])),
        )


def arrays_to_lists(record: object) -> dict[str, Any]:
    return {name: np.asarray(value).tolist() for name, value in vars(record).items()}


def lists_to_arrays(stored: dict[str, Any]) -> dict[str, Floats]:
    return {name: np.array(values, dtype=float) for name, values in stored.items()}
