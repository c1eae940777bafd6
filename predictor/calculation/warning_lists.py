"""The warning that each student's stored transcript calls for, with the courses behind it."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from predictor.calculation.credit_rules import CONDITIONS, CreditRule
from predictor.calculation.credit_warnings import (
    format_half_year,
    measure_courses,
    measure_students,
)
from predictor.calculation.transcript_storage import UNKNOWN_TYPE
from predictor.parsers.transcript import parse_attempt

MAX_ABSENT_TERMS = 2
"""A student with no mark in more terms than this has left, and gets no new warning."""

type CreditPlans = Mapping[tuple[str, int | None], Mapping[int, float]]
"""The credits of each semester, by major and year of entry. A year of None stands for any."""

_GRADES_BY_MARK = {
    parse_attempt(grade).mark: grade for grade in ("优秀", "良好", "中等", "及格", "不及格")
}
_LACKS_COURSE_TYPES = Problem(
    TranslatableText(
        N_(
            "The rule counts compulsory courses only, but some failed courses came from a "
            "transcript without 课程性质. Upload it again with that column, or change the rule."
        )
    )
)


@dataclass(frozen=True, eq=False)
class StoredTranscript:
    attempts: pd.DataFrame
    """As `ParsedTranscript.attempts`, but student_id is the student's primary key."""
    students: pd.DataFrame
    """By student_id: major, entry_year, is_inactive, planned_credits and disciplinary_record."""
    plans: CreditPlans


class WarningCourse(NamedTuple):
    """A best attempt. `mark` is a number, a grade, or None for a word such as 缺考 or 合格."""

    term: str
    code: str
    name: str
    credits: float
    mark: float | str | None
    passed: bool


class CreditAssessment(NamedTuple):
    courses: pd.DataFrame
    """From `measure_courses`."""
    students: pd.DataFrame
    """From `measure_students`, with `term` and `has_left`. Students with no attempt are absent."""


def assess_students(transcript: StoredTranscript, rule: CreditRule) -> CreditAssessment:
    """Measure each student at the end of their latest term. Raise InputError if `rule` cannot."""
    courses = measure_courses(transcript.attempts, rule)
    if (
        rule.compulsory_only
        and (~courses["passed"] & (courses["course_type"] == UNKNOWN_TYPE)).any()
    ):
        raise InputError([_LACKS_COURSE_TYPES])
    periods = courses.groupby("student_id")["last_period"].first()
    students = transcript.students.loc[periods.index]
    planned = compute_planned_credits(students.assign(period=periods), transcript.plans)
    latest_period = periods.quantile(0.9)  # not the maximum, which one mistyped year would set
    students = students.assign(
        planned_credits=planned.fillna(students["planned_credits"]),
        term=periods.map(format_half_year),
        has_left=students["is_inactive"] | (periods < latest_period - MAX_ABSENT_TERMS),
    )
    return CreditAssessment(courses, measure_students(students, courses, rule))


def compute_planned_credits(students: pd.DataFrame, plans: CreditPlans) -> pd.Series[float]:
    """Return the credits planned up to each student's half-year `period`, or NaN with no plan."""

    @cache
    def sum_plan(major: str, entry_year: int, period: int) -> float:
        plan = {**plans.get((major, None), {}), **plans.get((major, entry_year), {})}
        last_semester = period - 2 * entry_year + 1
        due = (value for semester, value in plan.items() if semester <= last_semester)
        return sum(due) if plan and entry_year else np.nan

    columns = students["major"], students["entry_year"].fillna(0).astype(int), students["period"]
    return pd.Series(list(map(sum_plan, *columns, strict=True)), students.index, float)


def describe_warnings(assessment: CreditAssessment, rule: CreditRule) -> dict[int, dict[str, Any]]:
    """Return the fields of a `CreditWarning` for each student who has a level."""
    students = assessment.students[assessment.students["severity"] > 0]
    courses = defaultdict(list)
    for student_id, course in list_courses(_select_relevant_courses(assessment, rule)):
        courses[student_id].append(list(course))
    warnings = {}
    for student in students.reset_index().to_dict("records"):
        level = rule.get_level(student["severity"])
        warnings[student["student_id"]] = {
            "term": student["term"],
            "level": level.name,
            "severity": student["severity"],
            "needs_parent_notice": level.notify_parents,
            "earned_credits": student["earned_credits"],
            "failed_credits": student["failed_credits"],
            "gpa": None if np.isnan(student["gpa"]) else student["gpa"],
            "conditions": [
                [key, threshold, value]
                for key, threshold in level.thresholds.items()
                if CONDITIONS[key].compare(value := student[CONDITIONS[key].measure], threshold)
            ],
            "courses": courses[student["student_id"]],
        }
    return warnings


def list_courses(courses: pd.DataFrame) -> list[tuple[int, WarningCourse]]:
    """Return (student id, course) for each row of `courses`, failed courses first."""
    rows = courses.sort_values(["passed", "term", "course"])
    marks = rows["mark"].astype(object).where(rows["mark"].notna(), None)
    rows["mark"] = marks.mask(rows["is_grade"], rows["mark"].map(_GRADES_BY_MARK))
    names = ("term", "course", "course_name", "credits", "mark", "passed")
    values = map(WarningCourse, *(rows[name].tolist() for name in names), strict=True)
    return list(zip(rows["student_id"].tolist(), values, strict=True))


def _select_relevant_courses(assessment: CreditAssessment, rule: CreditRule) -> pd.DataFrame:
    """Return warned students' failed courses, and the passed ones that explain a met condition."""
    courses, students = assessment
    courses = courses[courses["student_id"].isin(students.index[students["severity"] > 0])]
    owners = students.loc[courses["student_id"]].set_index(courses.index)
    is_relevant = ~courses["passed"]
    for severity, level in enumerate(reversed(rule.levels), 1):
        has_level = owners["severity"] == severity
        if (gpa := level.thresholds.get("gpa_under")) is not None:
            lowers_gpa = (courses["points"] < gpa) & (courses["gpa_credits"] > 0)
            is_relevant |= has_level & (owners["gpa"] < gpa) & lowers_gpa
        if (earned := level.thresholds.get("last_term_earned_credits_under")) is not None:
            is_met = owners["last_term_earned_credits"] < earned
            is_relevant |= has_level & is_met & courses["in_last_term"]
    return courses[is_relevant]
