"""Array type aliases, and helpers for iterating over and sampling rows."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Float32s = NDArray[np.float32]
type Ints = NDArray[np.intp]
type Indexes = NDArray[np.intp]
type Mask = NDArray[np.bool_]

BLOCK_ROWS = 1024
"""Rows processed at once: enough for BLAS to be efficient, with bounded memory."""


def iter_blocks(count: int, size: int = BLOCK_ROWS) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, count, size))


def sample_indexes(count: int, max_count: int, rng: np.random.Generator) -> Indexes:
    """Return at most `max_count` random indexes below `count`, in ascending order."""
    return np.sort(rng.permutation(count)[:max_count])
