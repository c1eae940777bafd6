"""Grading a year's ranking group, in which teachers may have a ceiling or be outside the quota."""

import numpy as np
from numpy.typing import NDArray

from grading.calculation.grade_assignment import assign_grades
from grading.calculation.grade_scale import GradeScale
from numerics.arrays import Floats, Ints

# Scores lie in [0, 100], so these rank a teacher before or after all others.
_FIRST, _LAST = 101.0, -1.0


def assign_year_grades(
    scores: Floats, ceilings: Ints, is_outside_quota: NDArray[np.bool_], scale: GradeScale
) -> tuple[Ints, NDArray[np.bool_]]:
    """Return each teacher's index into `scale.names`, and a mask of ties across a share limit.

    `ceilings` holds the index of each teacher's best possible grade. All teachers count in the
    group's size, but none competes for a grade above their ceiling. One outside the quota gets
    the top grade by its score line alone, and still counts toward the limits of lower grades.
    """
    has_free_top_grade = (
        is_outside_quota & (ceilings == 0) & (scores >= (scale.bands[0].min_score or 0))
    )
    max_counts = scale.get_max_counts(len(scores))
    grades = np.full(len(scores), len(scale.names) - 1)
    tied = np.zeros(len(scores), dtype=bool)
    for index in reversed(range(len(scale.names) - 1)):
        competes = (ceilings <= index) & ~has_free_top_grade
        ranking = np.where(competes, scores, _LAST)
        if index:
            ranking[has_free_top_grade] = _FIRST
        admitted = competes & (assign_grades(ranking, scale).grade <= index)
        grades[admitted] = index
        is_last = admitted & (scores == scores[admitted].min(initial=_FIRST))
        if is_last.sum() > 1 and admitted.sum() + (ranking == _FIRST).sum() > max_counts[index]:
            tied |= is_last
    grades[has_free_top_grade] = 0
    return grades, tied
