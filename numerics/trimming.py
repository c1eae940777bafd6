"""Trimmed means of many classes at once, independent of the order of the responses."""

from dataclasses import dataclass

import numpy as np

from numerics.arrays import Floats, Ints
from numerics.grades import FLOAT_TOLERANCE

TIE_TOLERANCE = 10 * FLOAT_TOLERANCE  # wider than the grid that scores are sorted on
_GRID_STEPS = 2**37  # enough steps of FLOAT_TOLERANCE to hold 100 points


@dataclass(frozen=True)
class TrimmedScores:
    share: Floats
    """Per response: 1 if kept, 0 if dropped, and a fraction if tied at a trimming boundary."""
    winsorised: Floats
    """Per response: its score, or the nearest kept score if it is dropped."""
    kept: Ints
    """Per class: the number of responses kept."""


def count_dropped(counts: Ints | int, trim: float) -> Ints:
    """Return floor(count * trim) without float error: 100 * 0.29 is 28.999..."""
    return np.asarray(np.floor(np.asarray(counts) * trim + FLOAT_TOLERANCE), dtype=np.intp)


def trim_classes(
    scores: Floats, class_indexes: Ints, response_counts: Ints, trim: float
) -> TrimmedScores:
    """Drop floor(n * trim) of each class's n responses from either end. Scores are 0 to 100."""
    if not 0 <= trim < 0.5:
        raise ValueError(f"trim must be at least 0 and below 0.5, got {trim}")
    dropped = count_dropped(response_counts, trim)
    ordered = _sorted_within_classes(scores, class_indexes)
    ends = np.cumsum(response_counts)
    lowest = ordered[(ends - response_counts + dropped)[class_indexes]]
    highest = ordered[(ends - dropped - 1)[class_indexes]]

    share = ((scores > lowest) & (scores < highest)).astype(float)
    for boundary in (lowest, highest):
        tied = np.abs(scores - boundary) <= TIE_TOLERANCE
        below = np.bincount(
            class_indexes[scores - boundary < -TIE_TOLERANCE], minlength=len(response_counts)
        )
        ties = np.bincount(class_indexes[tied], minlength=len(response_counts))
        kept_ties = np.minimum(below + ties, response_counts - dropped) - np.maximum(below, dropped)
        share[tied] = (kept_ties / np.maximum(ties, 1))[class_indexes[tied]]
    return TrimmedScores(share, np.clip(scores, lowest, highest), response_counts - 2 * dropped)


def _sorted_within_classes(scores: Floats, class_indexes: Ints) -> Floats:
    # One integer key sorts several times quicker than a lexsort of class and score.
    keys = class_indexes.astype(np.int64) * _GRID_STEPS + np.rint(scores / FLOAT_TOLERANCE).astype(
        np.int64
    )
    return np.asarray(np.sort(keys) % _GRID_STEPS * FLOAT_TOLERANCE)
