"""Evaluation of a whole particle swarm at once, where nearly all of a swarm's time is spent."""

import math

import numpy as np

from numerics.arrays import Float32s, Indexes, iter_blocks
from numerics.networks.layers import ACTIVATIONS
from numerics.networks.objective import Objective

CACHE_BLOCK_SIZE = 2**17
"""Hidden activations computed at once: 512 KB, which fits a core's L2 cache."""
DEFAULT_BATCH_COUNT, MIN_BATCH_SIZE, MAX_BATCH_SIZE = 8, 96, 2048
"""A smaller batch costs more in call overhead than it saves; a larger one overflows the cache."""


class SwarmEvaluator:
    """Runs many networks over the training rows as one single-precision matrix product.

    A particle's error matters only if it is below that particle's best, and a sum of squares only
    grows. Rows are therefore evaluated in batches, and a particle is dropped once it exceeds its
    best.
    """

    def __init__(self, objective: Objective) -> None:
        self.layers = objective.layers
        self.input_matrix = objective.input_matrix.astype(np.float32)
        self.targets = objective.targets.astype(np.float32)
        self.batches = self._split_into_batches(np.arange(objective.row_count))

    def sort_rows_by_error(self, position: Float32s) -> None:
        """Put first the rows that `position` fits worst, so that particles are dropped earlier.

        The worse half of the rows holds about nine tenths of a good particle's error.
        """
        residuals = self.compute_outputs(position[None], self.input_matrix)[0] - self.targets
        order = np.argsort(-np.square(residuals).sum(axis=0), kind="stable")
        self.batches = self._split_into_batches(order)

    def find_improved(self, positions: Float32s, limits: Float32s) -> tuple[Indexes, Float32s]:
        """Return the indexes and errors of particles whose mean squared error is below `limits`."""
        hidden_weights, output_weights = self._split_positions(positions)
        indexes = np.arange(len(positions))
        error_sums, max_sums = np.zeros(len(positions), np.float32), limits * self.targets.size
        for inputs, targets in self.batches:
            block_size = max(1, CACHE_BLOCK_SIZE // (self.layers.hidden * inputs.shape[1]))
            for block in iter_blocks(len(indexes), block_size):
                outputs = self._run_forward(hidden_weights[block], output_weights[block], inputs)
                outputs -= targets
                residuals = outputs.reshape(len(outputs), -1)
                error_sums[block] += np.vecdot(residuals, residuals)
            if len(kept := (error_sums < max_sums).nonzero()[0]) < len(indexes):
                indexes, error_sums, max_sums = indexes[kept], error_sums[kept], max_sums[kept]
                hidden_weights = hidden_weights.take(kept, axis=0)
                output_weights = output_weights.take(kept, axis=0)
        return indexes, error_sums / np.float32(self.targets.size)

    def compute_outputs(self, positions: Float32s, input_matrix: Float32s) -> Float32s:
        """Return an array of shape (particles, outputs, samples)."""
        return self._run_forward(*self._split_positions(positions), input_matrix)

    def _split_into_batches(self, order: Indexes) -> list[tuple[Float32s, Float32s]]:
        batch_count = max(
            min(len(order) // MIN_BATCH_SIZE, DEFAULT_BATCH_COUNT),
            math.ceil(len(order) / MAX_BATCH_SIZE),
        )
        return [
            (self.input_matrix.take(order[rows], axis=1), self.targets.take(order[rows], axis=1))
            for rows in iter_blocks(len(order), math.ceil(len(order) / batch_count))
        ]

    def _split_positions(self, positions: Float32s) -> tuple[Float32s, Float32s]:
        """Return both layers' weights for hidden units that compute 1 / (1 + exp(net input))."""
        hidden_weights, output_weights = self.layers.split_weights(positions)
        if self.layers.activation == "logistic":
            return -hidden_weights, output_weights
        # tanh(x) = 2 / (1 + exp(-2x)) - 1. With `np.tanh`, a search takes 27% longer on AVX2.
        doubled = 2 * output_weights
        doubled[..., -1] -= output_weights @ np.ones(self.layers.hidden + 1, np.float32)
        return -2 * hidden_weights, doubled

    def _run_forward(
        self, hidden_weights: Float32s, output_weights: Float32s, input_matrix: Float32s
    ) -> Float32s:
        hidden = hidden_weights.reshape(-1, len(input_matrix)) @ input_matrix
        with np.errstate(over="ignore", under="ignore"):  # a saturated unit is exactly 0 or 1
            np.exp(hidden, out=hidden)
            hidden += 1
            np.divide(1, hidden, out=hidden)
        hidden = hidden.reshape(len(hidden_weights), self.layers.hidden, -1)
        outputs = output_weights[..., :-1] @ hidden
        outputs += output_weights[..., -1:]
        return ACTIVATIONS[self.layers.output].apply(outputs)
