"""Loading everything that a year's calculation needs from the database."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from django.db.models import QuerySet

from evaluation.calculation.sources import STUDENT
from evaluation.models import Round
from grading.calculation.course_types import OTHER_TYPES
from grading.calculation.grade_assignment import assign_grades
from grading.calculation.grades import EXEMPT
from grading.calculation.rule import Rule
from grading.calculation.term_overrides import count_override, match_year_grade
from grading.calculation.year_results import YearTeacher
from grading.calculation.year_scores import TermResult
from grading.calculation.year_settings import YearSettings
from grading.models import DecisionKind, ResultVersion

WEIGHTING_FIELDS = (
    "source_weights", "type_weights", "if_missing", "requires_students", "min_weight_share",
)  # fmt: skip
"""The fields of `Rule` that a year averaged by source takes from its last round."""


@dataclass(frozen=True)
class YearInput:
    rule: Rule
    """The year's rule, with the source weights that apply."""
    settings: YearSettings
    version_ids: list[int]
    teachers: list[YearTeacher]
    decision_ids: dict[tuple[int, str], int]
    """The decisions in force, by teacher id and kind."""


def get_term_versions(year: Round) -> QuerySet[ResultVersion]:
    """Return the published versions in effect of the rounds in `year`, oldest first."""
    versions = ResultVersion.objects.filter_in_effect().select_related("round__term")
    in_year = versions.filter(round__term__code__startswith=year.academic_year)
    return in_year.order_by("round__term__code", "round_id")


def load_year_input(year: Round, rule: Rule, settings: YearSettings) -> YearInput:
    versions = list(get_term_versions(year).exclude(round__in=settings.excluded_round_ids))
    teachers: dict[int, YearTeacher] = {}
    for version in versions:
        for teacher_id, college_id, term_result in _load_term_results(version, rule):
            teacher = teachers.setdefault(teacher_id, YearTeacher(teacher_id))
            teacher.college_id = college_id or teacher.college_id
            teacher.terms.append(term_result)
    for teacher_id in _find_streaks(year, settings.streak_years) & teachers.keys():
        teachers[teacher_id].has_streak = True
    decision_ids = {}
    for decision in year.decisions.filter_in_force():
        if decided := teachers.get(decision.teacher_id):
            decision_ids[decision.teacher_id, decision.kind] = decision.pk
            match decision.kind:
                case DecisionKind.VETO:
                    decided.veto_grade = rule.scale.find_grade(decision.grade)
                case DecisionKind.OUTSIDE_QUOTA:
                    decided.is_outside_quota = True
                case _:
                    decided.decided_grade = rule.scale.find_grade(decision.grade)
    return YearInput(
        _apply_source_weights(rule, settings, versions),
        settings,
        [version.pk for version in versions],
        [teachers[teacher_id] for teacher_id in sorted(teachers)],
        decision_ids,
    )


def _apply_source_weights(
    rule: Rule, settings: YearSettings, versions: Sequence[ResultVersion]
) -> Rule:
    if settings.averaging != "source" or not versions:
        return rule
    last_rule = versions[-1].rule
    return replace(rule, **{name: getattr(last_rule, name) for name in WEIGHTING_FIELDS})


def _load_term_results(
    version: ResultVersion, year_rule: Rule
) -> Iterator[tuple[int, int | None, TermResult]]:
    """Yield (teacher id, college id, result) for each teacher of a term's published version."""
    round_, scale = version.round, version.rule.scale
    tied_ids = _find_tied_teachers(version)
    # A merged duplicate keeps its result only where the remaining account has one too.
    rows = version.results.filter(teacher__merged_into=None).values_list(
        "teacher", "college", "classes", "responses", "score",
        "grade", "computed_grade", "breakdown__sources", "breakdown__course_types",
    )  # fmt: skip
    for teacher_id, college_id, classes, responses, score, grade, computed_grade, *stored in rows:
        counted_score, is_lowered = count_override(
            score, computed_grade, grade, scale, was_tied=teacher_id in tied_ids
        )
        sources, course_types = ([], []) if grade == EXEMPT else stored
        scores = {item["source"]: item["score"] for item in sources if item["score"] is not None}
        general = {"name": OTHER_TYPES, "responses": responses}
        general["student_score"] = scores.pop(STUDENT, None)
        parts = [part for part in course_types or [general] if part["student_score"] is not None]
        yield (
            teacher_id,
            college_id,
            TermResult(
                round_id=round_.pk,
                term=round_.term.code,
                round_name=round_.name,
                classes=classes,
                responses=responses,
                score=score,
                grade=grade,
                counted_score=counted_score,
                ceiling=match_year_grade(grade, scale, year_rule.scale) if is_lowered else None,
                staff_scores=scores,
                student_scores={part["name"]: part["student_score"] for part in parts},
                type_responses={part["name"]: part["responses"] for part in parts},
            ),
        )


def _find_tied_teachers(version: ResultVersion) -> set[int]:
    """Return the teachers who were tied across a share limit before the office decided."""
    if not version.rule.scale.has_limits:
        return set()
    groups: dict[int | None, dict[int, float]] = {}
    rows = version.results.exclude(score=None).values_list("teacher", "college", "score")
    for teacher_id, college_id, score in rows:
        group_key = college_id if version.rule.group == "college" else None
        groups.setdefault(group_key, {})[teacher_id] = score or 0
    return {
        teacher_id
        for scores in groups.values()
        for teacher_id, is_tied in zip(
            scores,
            assign_grades(np.array(list(scores.values())), version.rule.scale).tied,
            strict=True,
        )
        if is_tied
    }


def _find_streaks(year: Round, streak_years: int | None) -> set[int]:
    """Return the teachers published with the top grade in each of the preceding `streak_years`."""
    if not streak_years:
        return set()
    start = int(year.academic_year[:4])
    term_codes = [f"{first}-{first + 1}-1" for first in range(start - streak_years, start)]
    versions = ResultVersion.including_years.filter_in_effect().filter(
        round__is_yearly=True, round__term__code__in=term_codes
    )
    counts: Counter[int] = Counter()
    for version in versions:
        top_results = version.results.filter(grade=version.rule.grades[0])
        counts.update(top_results.values_list("teacher", flat=True))
    return {teacher_id for teacher_id, count in counts.items() if count == streak_years}
