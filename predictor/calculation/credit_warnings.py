"""Each student's credits, GPA and warning level, from a transcript and a rule."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets.book import FloatArray
from numerics.arrays import Indexes
from numerics.grades import round_half_up
from predictor.calculation.credit_rules import CONDITIONS, CreditRule
from predictor.parsers.transcript import MARK_ROLES, PASS_MARK, TRANSCRIPT_SCHEMA, ParsedTranscript

ADDITIVE_MEASURES = (
    "earned_credits",
    "failed_credits",
    "failed_courses",
    "last_term_failed_courses",
    "last_term_earned_credits",
    "gpa_credits",
    "weighted_points",
)
"""The measures whose value for a student is the sum over their courses."""

type Measures = pd.DataFrame | Mapping[str, Any]

_COURSE_KEY = ["student_id", "course"]
_SUM_DECIMALS = 6  # so that a sum of credits such as 0.1 does not exceed a threshold by rounding


def compute_credit_warnings(transcript: ParsedTranscript, rule: CreditRule) -> pd.DataFrame:
    """Return `transcript.students` with a column for each measure, and `level` ("" for none).

    Raise InputError if `rule` needs data that the transcript lacks.
    """
    _check_required_columns(transcript, rule)
    courses = measure_courses(transcript.attempts, rule)
    return measure_students(transcript.students, courses, rule)


def measure_students(
    students: pd.DataFrame, courses: pd.DataFrame, rule: CreditRule
) -> pd.DataFrame:
    """Return `students` with the totals of `courses`, `gpa`, `severity` and `level`.

    `courses` is from `measure_courses`. `students` needs planned_credits and disciplinary_record.
    """
    totals = courses.groupby("student_id", observed=True)[list(ADDITIVE_MEASURES)].sum()
    has_attempts = students.index.isin(totals.index)
    totals = totals.reindex(students.index, fill_value=0)
    totals["last_term_earned_credits"] = totals["last_term_earned_credits"].where(has_attempts)
    students = students.join(totals)
    students = students.assign(**derive_measures(students))
    severities = compute_severities(students, rule)
    names = np.array(["", *(level.name for level in reversed(rule.levels))], object)
    return students.assign(severity=severities, level=names[severities])


def derive_measures(totals: Measures) -> dict[str, Any]:
    """Return the rounded sums of credits, `gpa` and `credits_behind_plan`."""
    with np.errstate(invalid="ignore"):
        gpa = round_half_up(totals["weighted_points"] / totals["gpa_credits"])
    sums = {name: totals[name] for name in ADDITIVE_MEASURES if name.endswith("ed_credits")}
    sums["credits_behind_plan"] = totals["planned_credits"] - totals["earned_credits"]
    return {name: np.round(values, _SUM_DECIMALS) for name, values in sums.items()} | {"gpa": gpa}


def compute_severities(measures: Measures, rule: CreditRule) -> Indexes:
    """Return 0 where no level applies, 1 for the mildest level, and so on."""
    severities = np.zeros(measures["gpa"].shape, np.intp)
    for severity, level in enumerate(reversed(rule.levels), 1):
        for key, threshold in level.thresholds.items():
            measure, compare = CONDITIONS[key]
            np.copyto(severities, severity, where=np.asarray(compare(measures[measure], threshold)))
    return severities


def select_best_attempts(attempts: pd.DataFrame) -> pd.DataFrame:
    """Return each student's best attempt at each course: a pass first, then the highest mark."""
    ordered = attempts.sort_values(["passed", "mark", "term", "credits"], na_position="first")
    return ordered.drop_duplicates(_COURSE_KEY, keep="last")


def to_half_year(term: str) -> int:
    """Return twice the first year of a code like 2026-2027-1, plus 1 for spring or summer."""
    return 2 * int(term[:4]) + (not term.endswith("-1"))


def format_half_year(half_year: int) -> str:
    year, half = divmod(half_year, 2)
    return f"{year}-{year + 1}-{half + 1}"


def measure_courses(attempts: pd.DataFrame, rule: CreditRule) -> pd.DataFrame:
    """Return the best attempts, with `points`, `last_period` and each of ADDITIVE_MEASURES."""
    # A summer term counts with the spring term, since alone it would have too few credits.
    periods = np.array(list(map(to_half_year, attempts["term"].cat.categories)), np.intp)
    attempts = attempts.assign(period=periods[attempts["term"].cat.codes])
    # A resit may be recorded under the next term, in which it is held. It does not begin that term.
    is_resit, students = (
        attempts["sitting"] == MARK_ROLES.index("resit_mark"),
        attempts["student_id"],
    )
    first_periods = attempts["period"].groupby(students).transform("min")
    exam_periods = attempts["period"].mask(is_resit, first_periods)
    attempts["last_period"] = exam_periods.groupby(students).transform("max")
    is_last = attempts["period"] >= attempts["last_period"]
    flags = attempts[_COURSE_KEY].assign(
        in_last_term=is_last, passed_earlier=attempts["passed"] & ~is_last
    )
    best = select_best_attempts(attempts.join(flags.groupby(_COURSE_KEY).transform("any")))

    passed, course_credits = best["passed"], best["credits"]
    failed = ~passed & (best["compulsory"] | (not rule.compulsory_only))
    gpa_credits = course_credits * (best["mark"].notna() | ~passed)
    points = compute_grade_points(best["mark"].fillna(0).to_numpy(), rule)
    return best.assign(
        points=points,
        earned_credits=course_credits * passed,
        failed_credits=course_credits * failed,
        failed_courses=failed.astype(int),
        last_term_failed_courses=(failed & best["in_last_term"]).astype(int),
        last_term_earned_credits=course_credits * (passed & ~best["passed_earlier"]),
        gpa_credits=gpa_credits,
        weighted_points=gpa_credits * points,
    )


def compute_grade_points(marks: FloatArray, rule: CreditRule) -> FloatArray:
    if not rule.grade_points:
        return np.where(marks >= PASS_MARK, (marks - 50) / 10, 0)
    min_marks, points = zip(*rule.grade_points, strict=True)
    return np.array([0, *points], float)[np.searchsorted(min_marks, marks, side="right")]


def _check_required_columns(transcript: ParsedTranscript, rule: CreditRule) -> None:
    needs_plan = rule.uses_condition("credits_behind_plan_over")
    required_roles = {
        "course_type": rule.compulsory_only,
        "planned_credits": needs_plan,
        "disciplinary_record": rule.uses_condition("disciplinary_record"),
    }
    text = N_("The credit rule needs the column %(header)s, which the transcript lacks.")
    problems = [
        Problem(TranslatableText(text, {"header": spec.names[0]}))
        for spec in TRANSCRIPT_SCHEMA.roles
        if required_roles.get(spec.key) and not transcript.has_column(spec.key)
    ]
    unplanned_ids = transcript.students.index[transcript.students["planned_credits"].isna()]
    if needs_plan and not problems and len(unplanned_ids):
        text = N_("Students with no planned credits: %(count)s. The first is %(student)s.")
        params = {"count": len(unplanned_ids), "student": unplanned_ids[0]}
        problems.append(Problem(TranslatableText(text, params)))
    if problems:
        raise InputError(problems)
