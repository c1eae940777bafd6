"""A year's results, from the published results of its terms."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from grading.calculation.breakdown import UNIVERSITY
from grading.calculation.grades import EXEMPT, UNGRADED
from grading.calculation.rule import Rule
from grading.calculation.serialization import to_json_floats
from grading.calculation.teacher_results import ReviewFlag
from grading.calculation.year_grades import assign_year_grades
from grading.calculation.year_scores import TermResult, average_by_source, average_by_term
from grading.calculation.year_settings import YearSettings
from numerics.grades import compute_ranks, round_half_up


@dataclass
class YearTeacher:
    """The input for one teacher."""

    teacher_id: int
    college_id: int | None = None
    terms: list[TermResult] = field(default_factory=list)
    decided_grade: str | None = None
    veto_grade: str | None = None
    is_outside_quota: bool = False
    has_streak: bool = False


@dataclass
class YearResult:
    """The field values of a yearly `Result`."""

    teacher_id: int
    college_id: int | None
    classes: int
    responses: int
    breakdown: dict[str, Any]
    score: float | None = None
    grade: str = UNGRADED
    computed_grade: str = UNGRADED
    rank: int | None = None
    college_rank: int | None = None
    flags: set[ReviewFlag] = field(default_factory=set)


def compute_year_results(
    teachers: Sequence[YearTeacher], rule: Rule, settings: YearSettings
) -> list[YearResult]:
    """Return a result for each of `teachers`, in the same order."""
    if not teachers:
        return []
    results = [_start_result(teacher, rule, settings) for teacher in teachers]
    terms = [teacher.terms for teacher in teachers]
    if settings.averaging == "source":
        scores, breakdowns = average_by_source(terms, rule)
        for result, breakdown in zip(results, breakdowns, strict=True):
            result.breakdown |= breakdown
            if breakdown["lacks_source"]:
                result.flags.add(ReviewFlag.SOURCE_MISSING)
    else:
        scores = average_by_term(terms)
    scores[[teacher.decided_grade == EXEMPT for teacher in teachers]] = np.nan
    scores = round_half_up(np.clip(scores, 0, 100))
    colleges = np.array([teacher.college_id or 0 for teacher in teachers])
    ranks, college_ranks = compute_ranks(scores), compute_ranks(scores, colleges) * (colleges > 0)
    for result, score, rank, college_rank in zip(
        results, to_json_floats(scores), ranks.tolist(), college_ranks.tolist(), strict=True
    ):
        result.score, result.rank, result.college_rank = score, rank or None, college_rank or None
    groups = colleges if rule.group == "college" else np.zeros_like(colleges)
    for group in np.unique(groups):
        if members := np.flatnonzero((groups == group) & ~np.isnan(scores)).tolist():
            _grade_group([results[index] for index in members], rule)
    for teacher, result in zip(teachers, results, strict=True):
        _apply_decisions(teacher, result, rule)
    return results


def count_groups(results: Iterable[YearResult]) -> dict[str, dict[str, int]]:
    """Return the `size` of `UNIVERSITY` and of each college, counting teachers with a score."""
    groups: dict[str, dict[str, int]] = {}
    for result in results:
        if result.score is not None:
            for key in filter(None, (UNIVERSITY, result.college_id)):
                groups.setdefault(str(key), {"size": 0})["size"] += 1
    return groups


def _start_result(teacher: YearTeacher, rule: Rule, settings: YearSettings) -> YearResult:
    term_ceilings = [term.ceiling for term in teacher.terms if settings.lowered_grade_is_ceiling]
    breakdown = {
        "terms": [vars(term) for term in teacher.terms],
        "grade_is_given": False,
        "term_ceiling": _get_worst_grade(term_ceilings, rule),
        "veto_grade": teacher.veto_grade,
        "has_streak": teacher.has_streak,
        "is_outside_quota": teacher.is_outside_quota or teacher.has_streak,
    }
    return YearResult(
        teacher.teacher_id,
        teacher.college_id,
        sum(term.classes for term in teacher.terms),
        sum(term.responses for term in teacher.terms),
        breakdown,
    )


def _get_worst_grade(grades: Iterable[str | None], rule: Rule) -> str | None:
    known_grades = [grade for grade in grades if grade in rule.grades]
    return max(known_grades, key=rule.grades.index, default=None)


def _get_ceiling(result: YearResult, rule: Rule) -> str:
    ceilings = [result.breakdown["term_ceiling"], result.breakdown["veto_grade"]]
    return _get_worst_grade(ceilings, rule) or rule.grades[0]


def _grade_group(results: Sequence[YearResult], rule: Rule) -> None:
    scores = np.array([result.score for result in results], dtype=float)
    ceilings = np.array([rule.grades.index(_get_ceiling(result, rule)) for result in results])
    is_outside_quota = np.array([result.breakdown["is_outside_quota"] for result in results])
    grades, tied = assign_year_grades(scores, ceilings, is_outside_quota, rule.scale)
    bypassed_scores = scores[(ceilings > 0) | is_outside_quota]
    for result, index, is_tied in zip(results, grades.tolist(), tied.tolist(), strict=True):
        result.computed_grade = rule.grades[index]
        if rule.scale.has_limits:
            result.breakdown["bypassed_count"] = int((bypassed_scores > (result.score or 0)).sum())
        if is_tied:
            result.flags.add(ReviewFlag.TIE)


def _apply_decisions(teacher: YearTeacher, result: YearResult, rule: Rule) -> None:
    """Set the final grade. A veto prevails over an override and an exemption."""
    if result.score is None and _get_ceiling(result, rule) == rule.grades[-1]:
        result.computed_grade = rule.grades[-1]
    elif all(term.grade == EXEMPT for term in teacher.terms):
        result.computed_grade = EXEMPT
    result.grade = teacher.decided_grade or result.computed_grade
    if teacher.decided_grade:
        result.flags.discard(ReviewFlag.TIE)
    if veto_grade := teacher.veto_grade:
        if veto_grade not in rule.grades[:-1]:  # the lowest, or an obsolete one, which is a blocker
            result.grade = veto_grade
        else:
            result.grade = rule.scale.apply_ceiling(result.grade, veto_grade)
    is_overridden_in_term = any(
        term.ceiling or term.counted_score != term.score for term in teacher.terms
    )
    if teacher.decided_grade or veto_grade or teacher.is_outside_quota or is_overridden_in_term:
        result.flags.add(ReviewFlag.DECIDED)
