"""Each teacher's grade, rank, interval and review flags."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from evaluation.calculation.sources import STUDENT
from evaluation.parsers.grades import GRADES
from grading.calculation import grades
from grading.calculation.course_types import compute_error_factor
from grading.calculation.grade_assignment import assign_grades
from grading.calculation.grade_scale import GradeScale
from grading.calculation.round_scores import RoundScores, ScoringInput
from grading.calculation.rule import Rule
from grading.calculation.serialization import to_json_floats
from numerics import scoring
from numerics.arrays import Floats
from numerics.grades import compute_ranks, find_bands, round_half_up
from numerics.scoring import TeacherScores

# Below this, another sample of students would give another grade almost as often as the same.
BORDERLINE_STABILITY = 0.6


class ReviewFlag(StrEnum):
    """A reason for a reviewer to look at a result."""

    TIE = "tie"
    UNSCORED = "unscored"
    BORDERLINE = "borderline"
    METHODS_DIFFER = "methods-differ"
    LOW_RESPONSE_RATE = "low-response-rate"
    SOURCE_MISSING = "source-missing"
    DECIDED = "decided"


@dataclass
class TeacherResult:
    teacher: str
    classes: int
    responses: int
    grade: str
    score: float | None = None
    low: float | None = None
    high: float | None = None
    steady_score: float | None = None
    stability: float | None = None
    rank: int | None = None
    college_rank: int | None = None
    response_rate: float | None = None
    computed_grade: str = ""
    """The grade under the rule alone, before any override."""
    fuzzy_grade: str = ""
    network_score: float | None = None
    network_grade: str = ""
    supervised_grade: str = ""
    flags: set[ReviewFlag] = field(default_factory=set)


def compute_results(
    scores: RoundScores, scoring_input: ScoringInput, rule: Rule
) -> list[TeacherResult]:
    """Return a result for each teacher, in the order of `scores.teachers`."""
    exempt = [scoring_input.decisions.get(teacher) == grades.EXEMPT for teacher in scores.teachers]
    total = _compute_total_scores(scores, np.array(exempt, dtype=bool))
    colleges = np.array([scoring_input.colleges.get(teacher) or 0 for teacher in scores.teachers])
    results = _build_ungraded_results(scores, total, colleges, rule)
    groups = colleges if rule.group == "college" else np.zeros_like(colleges)
    for group in np.unique(groups):
        members = np.flatnonzero((groups == group) & ~np.isnan(total.score))
        _grade_group(results, members, total, rule)
    students = scores.students.scores
    weighted, steady = (
        _get_band_grades(students.score, rule),
        _get_band_grades(students.steady_score, rule),
    )
    band_names = _get_score_scale(rule).names
    for row, result in enumerate(results):
        if scores.given_grades and result.score is not None:
            result.grade, result.stability = scores.given_grades[row] or grades.UNGRADED, None
        result.computed_grade = result.grade
        _add_review_flags(result, row, scores, rule)
        if _is_method_disagreement(result, weighted[row], steady[row], band_names):
            result.flags.add(ReviewFlag.METHODS_DIFFER)
        if decision := scoring_input.decisions.get(result.teacher):
            result.grade = rule.scale.find_grade(decision)
            result.flags -= {ReviewFlag.TIE, ReviewFlag.UNSCORED}
            result.flags.add(ReviewFlag.DECIDED)
    return results


def _compute_total_scores(scores: RoundScores, exempt: NDArray[np.bool_]) -> TeacherScores:
    """Return the source-weighted scores, with intervals from the students' sample alone."""
    students = scores.students.scores
    score = np.where(exempt, np.nan, scores.sources.score)
    share = scores.sources.shares.get(STUDENT, np.zeros(len(score)))
    share = np.where(share > 0, share, np.nan)
    factor = np.where(share > 0, compute_error_factor(scores.course_types, students), np.nan)
    margin = factor * np.maximum(students.high - students.score, students.score - students.low)
    return replace(
        students,
        score=score,
        low=np.maximum(score - margin, 0),
        high=np.minimum(score + margin, 100),
        steady_score=score + share * (students.steady_score - scores.source_scores[STUDENT]),
        standard_error=factor * students.standard_error,
    )


def _build_ungraded_results(
    scores: RoundScores, total: TeacherScores, colleges: np.ndarray, rule: Rule
) -> list[TeacherResult]:
    columns = {
        "score": to_json_floats(round_half_up(total.score)),
        "low": to_json_floats(round_half_up(total.low)),
        "high": to_json_floats(round_half_up(total.high)),
        "steady_score": to_json_floats(round_half_up(total.steady_score)),
        "network_score": to_json_floats(round_half_up(scores.predictions.score)),
        "network_grade": _get_band_grades(scores.predictions.score, rule),
        "supervised_grade": scores.predictions.grade,
        "fuzzy_grade": [
            GRADES[level] if level >= 0 else "" for level in scores.students.fuzzy.level
        ],
        "rank": [int(rank) or None for rank in compute_ranks(total.score)],
        "college_rank": [
            int(rank) or None for rank in compute_ranks(total.score, colleges) * (colleges > 0)
        ],
    }
    response_rates = _compute_response_rates(scores)
    rated_teachers = {
        class_key.teacher
        for rating_set in scores.rating_sets
        for class_key in compress(rating_set.classes, rating_set.counted)
    }
    return [
        TeacherResult(
            teacher,
            int(total.classes[row]),
            int(total.responses[row]),
            grades.WITHHELD
            if teacher in rated_teachers and not total.classes[row]
            else grades.UNGRADED,
            response_rate=response_rates.get(teacher),
            **{name: values[row] for name, values in columns.items()},
        )
        for teacher, row in scores.teachers.items()
    ]


def _compute_response_rates(scores: RoundScores) -> dict[str, float]:
    """Return each teacher's responses / enrolment, over the classes whose enrolment is known."""
    totals: dict[str, np.ndarray] = {}
    for rating_set in scores.rating_sets:
        for row in np.flatnonzero((rating_set.response_rates > 0) & rating_set.counted):
            teacher, responses = rating_set.classes[row].teacher, rating_set.scores.responses[row]
            totals[teacher] = totals.get(teacher, 0) + np.array(
                [responses, responses / rating_set.response_rates[row]]
            )
    return {
        teacher: round(float(responses / enrolled), 4)
        for teacher, (responses, enrolled) in totals.items()
    }


def _grade_group(
    results: list[TeacherResult], members: np.ndarray, total: TeacherScores, rule: Rule
) -> None:
    assignment = assign_grades(round_half_up(total.score[members]), rule.scale)
    thresholds = np.unique(assignment.thresholds[np.isfinite(assignment.thresholds)])[::-1]
    stability = to_json_floats(scoring.compute_stability(total, thresholds)[members].round(4))
    for index, row in enumerate(members):
        results[row].grade = rule.grades[assignment.grade[index]]
        results[row].stability = stability[index]
        if assignment.tied[index]:
            results[row].flags.add(ReviewFlag.TIE)


def _add_review_flags(result: TeacherResult, row: int, scores: RoundScores, rule: Rule) -> None:
    if scores.unscored[row]:
        result.flags.add(ReviewFlag.UNSCORED)
    if result.score is None:
        return
    conditions = {
        ReviewFlag.BORDERLINE: result.stability is not None
        and result.stability < BORDERLINE_STABILITY,
        ReviewFlag.LOW_RESPONSE_RATE: result.response_rate is not None
        and result.response_rate < rule.min_response_rate,
        ReviewFlag.SOURCE_MISSING: scores.sources.incomplete[row],
    }
    result.flags |= {flag for flag, applies in conditions.items() if applies}


def _is_method_disagreement(
    result: TeacherResult, weighted: str, steady: str, names: tuple[str, ...]
) -> bool:
    """Return whether another method disagrees with the band of the weighted student score."""
    if result.score is None:
        return False
    if {steady, result.network_grade} - {weighted, ""}:
        return True
    # Grades given directly are on a coarser scale, where one grade apart is no disagreement.
    direct_grades = [result.fuzzy_grade, result.supervised_grade]
    grade_indexes = [_find_nearest_grade(grade, names) for grade in direct_grades if grade]
    return bool(weighted) and any(abs(index - names.index(weighted)) > 1 for index in grade_indexes)


def _find_nearest_grade(grade: str, names: tuple[str, ...]) -> int:
    """Return the index in `names` of the built-in `grade`, or else of the same position."""
    standard_names = list(map(grades.get_standard_grade, names))
    if grade in standard_names:
        return standard_names.index(grade)
    return min(GRADES.index(grade), len(names) - 1)


def _get_score_scale(rule: Rule) -> GradeScale:
    """Return the rule's scale, or the default one if only rank separates some of its grades."""
    return rule.scale if (np.diff(rule.scale.min_scores) < 0).all() else GradeScale()


def _get_band_grades(scores: Floats, rule: Rule) -> list[str]:
    scale = _get_score_scale(rule)
    names = (*scale.names, "")  # a NaN score has the index -1
    return [names[index] for index in find_bands(scores, scale.min_scores)]
