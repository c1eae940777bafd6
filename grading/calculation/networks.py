"""Predicting teachers' scores or grades with trained networks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from grading.calculation.class_scores import ScoredRatingSet
from grading.calculation.rule import Rule
from grading.calculation.teacher_scores import AggregatedScores, TeacherAggregator
from numerics.arrays import Floats
from numerics.learning import Model

type Networks = Mapping[int, Model]
"""Models by the id of the `SchemeAssignment` that each applies to."""


@dataclass(frozen=True)
class NetworkPredictions:
    score: Floats
    grade: list[str]
    """An empty string for a teacher whom no network grades."""


def predict_teachers(
    networks: Networks,
    scored_sets: Sequence[ScoredRatingSet],
    students: AggregatedScores,
    teachers: Mapping[str, int],
    rule: Rule,
) -> NetworkPredictions:
    """Return each teacher's predicted score and grade.

    A regression network is applied to each class, and its outputs are averaged by teacher. A
    classifier is applied to each teacher's indicator means.
    """
    class_scores = []
    grades = [""] * len(teachers)
    for scored_set, teacher_means in zip(scored_sets, students.indicator_means, strict=True):
        scores = np.full((len(scored_set.classes), 1), np.nan)
        model = networks.get(scored_set.rating_set.assignment_id)
        if model and model.grades:
            rows = _find_rated_rows(teacher_means)
            for row, grade in zip(rows, model.predict(teacher_means[rows]), strict=True):
                grades[row] = grades[row] or model.grades[grade]
        elif model:
            rows = _find_rated_rows(scored_set.scores.indicator_means)
            scores[rows, 0] = model.predict(scored_set.scores.indicator_means[rows]).clip(0, 100)
        class_scores.append(scores)
    return NetworkPredictions(
        TeacherAggregator(scored_sets, teachers, rule).average_by_teacher(class_scores, 1)[:, 0],
        grades,
    )


def _find_rated_rows(means: Floats) -> np.ndarray:
    return np.flatnonzero(~np.isnan(means).all(axis=1))
