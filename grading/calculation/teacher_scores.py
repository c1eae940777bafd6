"""Aggregating class scores into teacher scores, by every method."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from grading.calculation.class_scores import FIVE_POINT_LEVELS, ScoredRatingSet
from grading.calculation.rule import Rule
from numerics import fuzzy, scoring
from numerics.arrays import Floats, Ints
from numerics.scoring import ClassScores, TeacherScores


@dataclass(frozen=True)
class AggregatedScores:
    """Every array has a row for each teacher of the round, rated by students or not."""

    scores: TeacherScores
    fuzzy: fuzzy.FuzzyResult
    indicator_means: list[Floats]
    """One array for each rating set, since their indicators differ."""


def aggregate_by_teacher(
    scored_sets: Sequence[ScoredRatingSet], teachers: Mapping[str, int], rule: Rule
) -> AggregatedScores:
    aggregator = TeacherAggregator(scored_sets, teachers, rule)
    return AggregatedScores(
        scores=scoring.score_teachers(
            aggregator.classes, aggregator.teacher_indexes, weighted=rule.weighs_classes
        ),
        fuzzy=_evaluate_fuzzy(scored_sets, aggregator, rule),
        indicator_means=[
            _compute_indicator_means(scored_set, teachers, rule) for scored_set in scored_sets
        ],
    )


def _evaluate_fuzzy(
    scored_sets: Sequence[ScoredRatingSet], aggregator: TeacherAggregator, rule: Rule
) -> fuzzy.FuzzyResult:
    shares = [scored_set.compute_membership(rule.fuzzy_operator) for scored_set in scored_sets]
    points = [
        share * scored_set.levels for share, scored_set in zip(shares, scored_sets, strict=True)
    ]
    membership, mean_points = (
        aggregator.average_by_teacher(values, len(FIVE_POINT_LEVELS)) for values in (shares, points)
    )
    result = fuzzy.evaluate_tree(
        np.nan_to_num(membership)[:, None], [fuzzy.FuzzyNode(1, 0)], FIVE_POINT_LEVELS
    )
    return replace(result, score=mean_points.sum(axis=1))


def _compute_indicator_means(
    scored_set: ScoredRatingSet, teachers: Mapping[str, int], rule: Rule
) -> Floats:
    means = scored_set.scores.indicator_means
    return TeacherAggregator([scored_set], teachers, rule).average_by_teacher(
        [means], means.shape[1], require_all=False
    )


class TeacherAggregator:
    """Averages by teacher over the classes of several rating sets.

    It appends an empty class for every teacher, which has no weight but gives them an output row.
    """

    def __init__(
        self, scored_sets: Sequence[ScoredRatingSet], teachers: Mapping[str, int], rule: Rule
    ) -> None:
        teacher_count = len(teachers)
        empty = scoring.score_means(
            np.full((teacher_count, 1), np.nan), np.zeros(teacher_count), [1]
        )
        parts = [*(scored_set.counted_scores for scored_set in scored_sets), empty]
        self.classes = ClassScores.concatenate(
            [replace(part, indicator_means=part.indicator_means[:, :0]) for part in parts]
        )
        class_teachers = [
            teachers[key.teacher] for scored_set in scored_sets for key in scored_set.classes
        ]
        self.teacher_indexes: Ints = np.array(
            [*class_teachers, *range(teacher_count)], dtype=np.intp
        )
        self._teacher_count, self._weighted = teacher_count, rule.weighs_classes

    def average_by_teacher(
        self, class_values: Sequence[ArrayLike], width: int, *, require_all: bool = True
    ) -> Floats:
        """Return a (teachers, `width`) array from a (classes, `width`) array for each rating set.

        With `require_all`, a teacher gets NaN if any of their scored classes has a missing value.
        """
        values = np.concatenate([*class_values, np.full((self._teacher_count, width), np.nan)])
        means = scoring.average_by_teacher(
            values, self.classes, self.teacher_indexes, weighted=self._weighted
        )
        if require_all:
            incomplete = np.isnan(values).any(axis=1) & ~np.isnan(self.classes.score)
            means[self.teacher_indexes[incomplete]] = np.nan
        return means
