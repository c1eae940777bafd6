"""Particle swarm search over a network's weights, in single precision."""

import math
from collections.abc import Iterator

import numpy as np

from numerics.arrays import Float32s, sample_indexes
from numerics.networks.objective import Objective, TrainingStep
from numerics.networks.recipe import Recipe
from numerics.networks.swarm_evaluation import SwarmEvaluator

MAX_VELOCITY_RATIO = 1 / 3
"""The largest velocity, as a fraction of the bound on weights."""
MIN_RESCALE_ITERATIONS, MAX_RESCALE_ITERATIONS, RESCALE_SAMPLE_SIZE = 50, 150, 128
"""Rescaling runs for one iteration per weight, within these bounds. Later it only adds noise."""
_DRAW_RANGE = 2**16


class Swarm:
    """The swarm's state, with a row per particle. Arrays are updated in place for speed."""

    def __init__(
        self, objective: Objective, particles: int, bound: float, rng: np.random.Generator
    ) -> None:
        self.objective, self.bound, self.rng = objective, bound, rng
        self.evaluator = SwarmEvaluator(objective)
        starts = [objective.layers.initialize_weights(rng) for _ in range(particles)]
        self.positions = np.clip(starts, -self.bound, self.bound).astype(np.float32)
        self.velocities = np.zeros_like(self.positions)
        self.best_positions = self.positions.copy()
        self.best_errors = np.full(particles, np.inf, np.float32)
        self.update_bests()

    @property
    def best_index(self) -> int:
        return int(self.best_errors.argmin())

    def move_particles(self, inertia: float, pull: float) -> None:
        """Update v ← inertia·v + pull·r₁·(own best − x) + pull·r₂·(global best − x); x ← x + v."""
        steps = self._draw_integers()
        steps[0] *= self.best_positions - self.positions
        steps[1] *= self.best_positions[self.best_index] - self.positions
        steps[0] += steps[1]
        steps[0] *= pull / _DRAW_RANGE
        self.velocities *= inertia
        self.velocities += steps[0]
        max_velocity = MAX_VELOCITY_RATIO * self.bound
        self.velocities.clip(-max_velocity, max_velocity, out=self.velocities)
        self.positions += self.velocities
        self.positions.clip(-self.bound, self.bound, out=self.positions)

    def mutate_particles(self, probability: float) -> None:
        """With `probability`, move one weight of each particle a random way toward a bound."""
        particles, size = self.positions.shape
        chosen = np.flatnonzero(self.rng.random(particles) < probability)
        mutated = chosen, self.rng.integers(size, size=len(chosen))
        jumps = self.rng.uniform(-1, 1, len(chosen))
        bounds = np.copysign(self.bound, jumps)
        self.positions[mutated] += np.abs(jumps) * (bounds - self.positions[mutated])

    def rescale_output_layer(self) -> None:
        """Fit each particle's output scale (clipped to [-1, 1]) and bias by least squares.

        A non-linear fit needs larger hidden weights and smaller output weights together. A swarm
        seldom finds that direction unaided, and stays near the linear fit.
        """
        rows = sample_indexes(self.objective.row_count, RESCALE_SAMPLE_SIZE, self.rng)
        inputs, targets = (
            self.evaluator.input_matrix.take(rows, 1),
            self.evaluator.targets.take(rows, 1),
        )
        outputs = self.evaluator.compute_outputs(self.positions, inputs)
        means = outputs.mean(axis=-1)
        outputs -= means[..., None]
        variances = np.vecdot(outputs, outputs) + np.finfo(np.float32).tiny
        scales = (np.vecdot(outputs, targets) / variances).clip(-1, 1)
        _, output_weights = self.objective.layers.split_weights(self.positions)
        output_weights *= scales[..., None]
        output_weights[..., -1] += targets.mean(axis=-1) - scales * means
        output_weights.clip(-self.bound, self.bound, out=output_weights)

    def update_bests(self) -> None:
        improved, errors = self.evaluator.find_improved(self.positions, self.best_errors)
        self.best_positions[improved] = self.positions[improved]
        self.best_errors[improved] = errors

    def _draw_integers(self) -> Float32s:
        """Return two uniform draws below `_DRAW_RANGE` for every weight.

        Sixteen bits suffice, and taking four draws from each random word is several times faster
        than generating floats.
        """
        count = 2 * self.positions.size
        words = self.rng.bit_generator.random_raw(math.ceil(count / 4))
        draws: Float32s = words.view(np.uint16)[:count].astype(np.float32)
        return draws.reshape(2, *self.positions.shape)


def search_weights(
    objective: Objective, recipe: Recipe, rng: np.random.Generator
) -> Iterator[TrainingStep]:
    """Yield the best particle so far after every iteration."""
    # At 1 / inputs, a unit sums to no more than the mean of its inputs, so it stays nearly linear.
    swarm = Swarm(objective, recipe.particles, recipe.bound or 1 / objective.layers.inputs, rng)
    rescale_iterations = min(
        max(objective.layers.weight_count, MIN_RESCALE_ITERATIONS), MAX_RESCALE_ITERATIONS
    )
    for iteration, elapsed in enumerate(np.linspace(0, 1, recipe.iterations).tolist()):
        swarm.move_particles(compute_inertia(recipe, elapsed), recipe.pull)
        if probability := compute_mutation_probability(recipe, elapsed):
            swarm.mutate_particles(probability)
        if iteration < rescale_iterations and recipe.output == "linear":
            swarm.rescale_output_layer()
        swarm.update_bests()
        best_index = swarm.best_index
        if iteration.bit_count() == 1:  # at powers of two, since the best particle stabilises
            swarm.evaluator.sort_rows_by_error(swarm.best_positions[best_index])
        yield TrainingStep(
            swarm.best_positions[best_index].astype(np.float64),
            float(swarm.best_errors[best_index]),
        )


def compute_inertia(recipe: Recipe, elapsed: float) -> float:
    return recipe.inertia_start + (recipe.inertia_end - recipe.inertia_start) * elapsed


def compute_mutation_probability(recipe: Recipe, elapsed: float) -> float:
    rise = (1 - math.cos(math.pi * elapsed)) / 2
    return recipe.mutation_start + (recipe.mutation_end - recipe.mutation_start) * rise
