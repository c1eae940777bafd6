"""Encoding of grades as network targets, and decoding of outputs as grades."""

import numpy as np

from numerics.arrays import Floats, Indexes
from numerics.networks.recipe import Recipe

BINARY_CODES = ((0, 0, 1), (0, 1, 0), (0, 1, 1))
"""The study's codes for 优秀, 良好 and 一般."""


def build_grade_codes(count: int, recipe: Recipe) -> Floats:
    """Return a row of targets per grade: its index, or its code under `binary` coding."""
    if recipe.coding == "binary" and count == len(BINARY_CODES):
        return np.array(BINARY_CODES, dtype=float)
    return np.arange(count, dtype=float)[:, None]


def find_nearest_code(outputs: Floats, codes: Floats) -> Indexes:
    indexes: Indexes = np.square(outputs[:, None] - codes).sum(axis=2).argmin(axis=1)
    return indexes
