"""Converting arrays to JSON values."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike


def to_json_floats(values: ArrayLike, decimal_places: int = 6) -> Any:
    """Return `values` as nested lists of rounded floats, with None for NaN."""
    array = np.asarray(values, dtype=float)
    return np.where(np.isnan(array), np.array(None), array.round(decimal_places)).tolist()
