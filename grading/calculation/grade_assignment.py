"""Assigning grades to the scores of one group of teachers.

A teacher takes the best grade whose minimum score they reach and whose limit their rank does not
exceed. Equal scores share a rank, so a tie across a limit puts more teachers in a grade than the
limit allows.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from grading.calculation.grade_scale import GradeScale
from numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class GradeAssignment:
    grade: Ints
    """Indexes into `scale.names`."""
    thresholds: Floats
    """The lowest score that earns each grade but the last, or a better one, under the limits."""
    tied: NDArray[np.bool_]


def assign_grades(
    scores: Floats, scale: GradeScale, group_size: int | None = None
) -> GradeAssignment:
    """Grade a group's scores, which must be rounded and not NaN.

    The limits are shares of `group_size`, which defaults to the number of scores.
    """
    min_scores = np.array(scale.min_scores, dtype=float)
    max_counts = np.minimum(
        scale.get_max_counts(len(scores) if group_size is None else group_size), len(scores)
    )
    ranked = np.concatenate([[np.inf], np.sort(scores)[::-1], [-np.inf]])
    last_inside, first_outside = ranked[max_counts], ranked[max_counts + 1]
    thresholds = np.minimum.accumulate(
        np.where(first_outside >= min_scores, last_inside, min_scores)
    )
    grade = (scores[:, None] < thresholds).sum(axis=1)
    tied_scores = np.where(last_inside == first_outside, last_inside, np.nan)
    return GradeAssignment(grade, thresholds, scores == np.append(tied_scores, np.nan)[grade])
