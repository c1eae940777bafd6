"""Generated data for the networks' benchmarks and accuracy figures."""

import numpy as np

from numerics.arrays import Floats, Indexes


def generate_indicators(rows: int, width: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return correlated indicators (a teacher's level plus noise) and their weighted sum."""
    levels = rng.uniform(0.55, 0.95, (rows, 1))
    inputs = np.clip(levels + rng.normal(0, 0.07, (rows, width)), 0, 1)
    return inputs, inputs @ rng.dirichlet(np.full(width, 3))


def generate_grades(rows: int, width: int, rng: np.random.Generator) -> tuple[Floats, Indexes]:
    """Return indicators and one of three grades, assigned with noise of 0.02."""
    inputs, scores = generate_indicators(rows, width, rng)
    return inputs, np.digitize(scores + rng.normal(0, 0.02, rows), [0.83, 0.68])


def generate_marks(rows: int, width: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return independent marks and a noisy exam mark that is a sigmoid of them."""
    inputs = rng.random((rows, width))
    weighted_sum = (inputs - 0.5) @ rng.dirichlet(np.full(width, 3)) * np.sqrt(width)
    exam = 0.6 + 0.3 * np.tanh(4 * weighted_sum) + 0.1 * inputs[:, 0] * inputs[:, -1]
    return inputs, exam + rng.normal(0, 0.03, rows)


def generate_ripples(rows: int, width: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return samples of a sinusoidal surface, whose many local minima favour a swarm."""
    inputs = rng.random((rows, width))
    waves = np.sin(3 * np.pi * inputs).mean(axis=1)
    return inputs, 0.5 + 0.4 * waves + rng.normal(0, 0.03, rows)
