"""The input of a round's calculation, and its scores before grading."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evaluation.calculation.rating_sets import RatingSet
from evaluation.calculation.sources import STUDENT
from evaluation.parsers.grades import GRADES
from grading.calculation import course_types, networks, source_weighting, teacher_scores
from grading.calculation.class_scores import ScoredRatingSet, score_rating_set
from grading.calculation.networks import NetworkPredictions, Networks
from grading.calculation.rule import Rule
from numerics import scoring
from numerics.arrays import Floats, Ints


@dataclass(frozen=True)
class ScoringInput:
    rating_sets: Sequence[RatingSet]
    colleges: Mapping[str, int | None] = field(default_factory=dict)
    enrolments: Mapping[tuple[str, str], int] = field(default_factory=dict)
    """By course code and class name."""
    decisions: Mapping[str, str] = field(default_factory=dict)
    """The overriding grade, or `exempt`, by staff number."""
    network_of_record: Networks = field(default_factory=dict)
    score_networks: Networks = field(default_factory=dict)
    grade_networks: Networks = field(default_factory=dict)
    course_types: Mapping[str, str] = field(default_factory=dict)
    """The roster's types by course code, for the classes whose ratings file gave none."""


@dataclass(frozen=True)
class RoundScores:
    """`teachers` maps each staff number to its row in the arrays."""

    teachers: dict[str, int]
    rating_sets: list[ScoredRatingSet]
    students: teacher_scores.AggregatedScores
    rater_counts: dict[str, Ints]
    source_scores: dict[str, Floats]
    sources: source_weighting.WeightedSources
    course_types: list[course_types.CourseTypeScores]
    given_grades: list[str] | None
    """None unless the method of record outputs grades rather than scores."""
    predictions: NetworkPredictions
    unscored: np.ndarray
    """A mask of the teachers whose students' responses the method of record cannot score."""


def compute_scores(scoring_input: ScoringInput, rule: Rule) -> RoundScores:
    numbers = sorted(
        {teacher for rating_set in scoring_input.rating_sets for teacher in rating_set.teachers}
    )
    teachers = {number: row for row, number in enumerate(numbers)}
    scored_sets = [
        score_rating_set(rating_set, rule, scoring_input.enrolments, scoring_input.course_types)
        for rating_set in scoring_input.rating_sets
        if rating_set.source == STUDENT
    ]
    students = teacher_scores.aggregate_by_teacher(scored_sets, teachers, rule)

    def predict(models: Networks) -> NetworkPredictions:
        return networks.predict_teachers(models, scored_sets, students, teachers, rule)

    student_scores, given_grades = _apply_method(
        students, predict(scoring_input.network_of_record), rule
    )
    source_scores, rater_counts = {STUDENT: student_scores}, {STUDENT: students.scores.responses}
    for source in set(rule.sources) - {STUDENT}:
        source_scores[source], rater_counts[source] = _score_staff_source(
            scoring_input, source, teachers, rule.source_trims.get(source, 0)
        )
    by_type = course_types.score_course_types(
        scored_sets, teachers, students.scores, source_scores, rule
    )
    sources = source_weighting.average_weighted_sources(
        [part.sources for part in by_type], [part.fraction for part in by_type]
    )
    predictions = NetworkPredictions(
        predict(scoring_input.score_networks).score, predict(scoring_input.grade_networks).grade
    )
    has_no_output = np.equal(given_grades, "") if given_grades else np.isnan(student_scores)
    unscored = has_no_output & ~np.isnan(students.scores.score) & (STUDENT in sources.shares)
    return RoundScores(
        teachers,
        scored_sets,
        students,
        rater_counts,
        source_scores,
        sources,
        by_type,
        given_grades,
        predictions,
        unscored,
    )


def _apply_method(
    students: teacher_scores.AggregatedScores, network: NetworkPredictions, rule: Rule
) -> tuple[Floats, list[str] | None]:
    """Return the students' score under the method of record, and its grades if it gives any."""
    weighted = students.scores.score
    match rule.method:
        case "steady":  # class means have no variance, and so no steady score
            steady = students.scores.steady_score
            return np.where(np.isnan(steady), weighted, steady), None
        case "fuzzy":
            levels = students.fuzzy.level
            return students.fuzzy.score, [
                rule.grades[level] if level >= 0 else "" for level in levels
            ]
        case "network":
            if not any(network.grade):
                return network.score, None
            return weighted, [grade and rule.grades[GRADES.index(grade)] for grade in network.grade]
    return weighted, None


def _score_staff_source(
    scoring_input: ScoringInput, source: str, teachers: Mapping[str, int], trim: float
) -> tuple[Floats, Ints]:
    """Return each teacher's trimmed mean and number of scores from a source other than students.

    A row of class means counts as that many equal scores. Nothing is withheld.
    """
    # A blank score for every teacher gives each one an output row.
    scores, rows = [np.full(len(teachers), np.nan)], [np.arange(len(teachers))]
    for rating_set in scoring_input.rating_sets:
        if rating_set.source != source:
            continue
        weights = [indicator.weight for indicator in rating_set.tree.indicators]
        for block in rating_set.response_blocks:
            scores.append(scoring.compute_weighted_means(block.get_points({}), weights))
            rows.append(np.repeat([teachers[key.teacher] for key in block.classes], block.counts))
        for means in rating_set.means_blocks:
            class_scores = scoring.compute_weighted_means(means.means, weights)
            scores.append(np.repeat(class_scores, means.counts))
            rows.append(np.repeat([teachers[key.teacher] for key in means.classes], means.counts))
    by_teacher = scoring.score_responses(
        np.concatenate(scores)[:, None], np.concatenate(rows), [1], trim=trim, min_responses=1
    )
    return by_teacher.score, by_teacher.responses
