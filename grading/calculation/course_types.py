"""Weighting the sources separately for each course type that has its own weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evaluation.calculation.sources import STUDENT
from grading.calculation.class_scores import ScoredRatingSet
from grading.calculation.rule import Rule
from grading.calculation.source_weighting import WeightedSources, weight_sources
from grading.calculation.teacher_scores import TeacherAggregator
from numerics import scoring
from numerics.arrays import Floats
from numerics.scoring import TeacherScores

OTHER_TYPES = ""


@dataclass(frozen=True)
class CourseTypeScores:
    """Every array has a row for each teacher of the round."""

    name: str
    """`OTHER_TYPES` for all the classes that have the general weights."""
    students: TeacherScores
    student_score: Floats
    """The students' score under the method of record."""
    fraction: Floats
    """This type's weight in the teacher's score."""
    sources: WeightedSources


def score_course_types(
    scored_sets: Sequence[ScoredRatingSet],
    teachers: Mapping[str, int],
    students: TeacherScores,
    source_scores: Mapping[str, Floats],
    rule: Rule,
) -> list[CourseTypeScores]:
    """Return the scores under the general weights, and then under each type's own weights."""
    aggregator = TeacherAggregator(scored_sets, teachers, rule)
    class_types = [name for scored_set in scored_sets for name in scored_set.course_types]
    class_groups = np.array(
        [name if name in rule.type_weights else OTHER_TYPES for name in class_types]
        + [OTHER_TYPES] * len(teachers)
    )
    total_count = students.responses if rule.weighs_classes else students.classes
    parts = []
    for name in [OTHER_TYPES, *sorted(rule.type_weights)]:
        class_scores = np.where(class_groups == name, aggregator.classes.score, np.nan)
        own = scoring.score_teachers(
            replace(aggregator.classes, score=class_scores),
            aggregator.teacher_indexes,
            weighted=rule.weighs_classes,
        )
        count = own.responses if rule.weighs_classes else own.classes
        # A teacher with no counted class has the general weights.
        fraction = np.where(
            total_count > 0, count / np.maximum(total_count, 1), name == OTHER_TYPES
        )
        # A steady or network score is per teacher, so its adjustment applies to each type alike.
        student_score = source_scores[STUDENT] + (own.score - students.score)
        sources = weight_sources(
            {**source_scores, STUDENT: student_score},
            rule.type_weights.get(name, rule.source_weights),
            rule.if_missing,
            min_weight_share=rule.min_weight_share,
            required=[STUDENT] if rule.requires_students else [],
        )
        parts.append(CourseTypeScores(name, own, student_score, fraction, sources))
    return parts


def compute_error_factor(parts: Sequence[CourseTypeScores], students: TeacherScores) -> Floats:
    """Return the standard error of each teacher's total, divided by that of the students' score."""
    variances = [
        (part.fraction * part.sources.shares.get(STUDENT, 0) * part.students.standard_error) ** 2
        for part in parts
    ]
    return np.asarray(np.sqrt(np.nansum(variances, axis=0)) / students.standard_error)
