"""Detection of a column whose scale has changed, such as marks out of 10 instead of 100."""

import numpy as np

from numerics.arrays import Floats

MAX_RATIO = 0.55  # just over a half, so that marks out of 50 against 100 are caught
SMALL_SAMPLE_SIZE = 5
SMALL_SAMPLE_MAX_RATIO = 0.15  # a few students may simply all be weak
MIN_GAP = 20  # small counts, such as absences, often halve or double


def summarize_columns(marks: Floats) -> Floats:
    """Return each column's lower quartile, 90th percentile and count, ignoring zeros."""
    summaries = np.zeros((marks.shape[1], 3))
    for index, column in enumerate(marks.T):
        if len(positive := column[column > 0]):
            summaries[index] = *np.quantile(positive, (0.25, 0.9)), len(positive)
    return summaries


def find_scale_mismatches(first: Floats, second: Floats) -> list[int]:
    """Return the columns where one summary's high marks are far below the other's marks."""
    lows, highs, counts = np.array([first.T, second.T]).swapaxes(0, 1)
    smaller, larger = highs.min(axis=0), highs.max(axis=0)
    ratio = np.where(counts.min(axis=0) < SMALL_SAMPLE_SIZE, SMALL_SAMPLE_MAX_RATIO, MAX_RATIO)
    mismatched = (smaller > 0) & (smaller < lows.max(axis=0)) & (smaller <= ratio * larger)
    return [int(index) for index in np.flatnonzero(mismatched & (larger - smaller >= MIN_GAP))]
