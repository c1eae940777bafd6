"""Each student's start-of-term forecast: their courses, and the probability of each level."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from core.exceptions import InputError
from numerics.arrays import Floats
from numerics.forecasting.term_outcomes import draw_latents, simulate_marks
from predictor.calculation.credit_rules import CreditRule
from predictor.calculation.credit_warnings import (
    ADDITIVE_MEASURES,
    compute_grade_points,
    compute_severities,
    derive_measures,
    measure_students,
    to_half_year,
)
from predictor.calculation.term_forecast import EnrolmentForecasts, forecast_enrolments
from predictor.calculation.warning_lists import (
    StoredTranscript,
    assess_students,
    compute_planned_credits,
)
from predictor.parsers.transcript import PASS_MARK

_COURSE_KEY = ["student_id", "course"]
_STUDENTS_PER_CHUNK = 128  # the draws of a chunk fit in the processor's cache
_RESIT_TERM_COUNT = 4


def forecast_students(
    transcript: StoredTranscript, enrolments: pd.DataFrame, term: str, rule: CreditRule
) -> list[dict[str, Any]]:
    """Return the fields of a `TermForecast` for each active student, or none with too few marks.

    `enrolments` has student_id, class_id, and the course's code and name.
    """
    terms = transcript.attempts["term"]
    past = transcript.attempts[terms.isin(terms.cat.categories[terms.cat.categories < term])]
    active_ids = transcript.students.index[~transcript.students["is_inactive"]]
    enrolments = enrolments[enrolments["student_id"].isin(active_ids)]
    if past.empty or enrolments.empty:
        return []
    known_courses = past["course"].unique()
    uses_name = ~enrolments["code"].isin(known_courses) & enrolments["name"].isin(known_courses)
    enrolments = enrolments.assign(
        course=enrolments["name"].where(uses_name, enrolments["code"]), credits=np.nan
    )
    # A lecture and its laboratory are two classes of one course, whose credits count once.
    enrolments = enrolments.sort_values([*_COURSE_KEY, "class_id"]).drop_duplicates(_COURSE_KEY)
    try:
        forecasts = forecast_enrolments(past, enrolments, term)
    except InputError:
        return []
    students = compute_level_probabilities(
        replace(transcript, attempts=past), forecasts, term, rule
    )

    rows = forecasts.rows.assign(class_id=enrolments["class_id"], credits=forecasts.credits)
    for name in ("predicted", "low", "high"):
        rows[name] = rows[name].astype(object).where(forecasts.is_graded, None)
    courses = defaultdict(list)
    columns = ["student_id", "class_id", "credits", "predicted", "low", "high", "fail_probability"]
    for student_id, *course in zip(*(rows[name].tolist() for name in columns), strict=True):
        courses[student_id].append(course)
    expected = (rows["credits"] * rows["fail_probability"]).groupby(rows["student_id"]).sum()
    names = [level.name for level in reversed(rule.levels)]
    return [
        {
            "student_id": student["student_id"],
            "has_history": student["has_history"],
            "current_level": student["level"],
            "expected_failed_credits": student["expected"],
            "warning_probability": student["probabilities"][0],
            "worsening_probability": [*student["probabilities"], 0.0][student["severity"]],
            "level_probabilities": list(zip(names, student["probabilities"], strict=True)),
            "courses": courses[student["student_id"]],
        }
        for student in students.assign(expected=expected.round(2)).reset_index().to_dict("records")
    ]


def compute_level_probabilities(
    past: StoredTranscript, forecasts: EnrolmentForecasts, term: str, rule: CreditRule
) -> pd.DataFrame:
    """Return, by student_id: has_history, the current level and severity, and `probabilities`.

    Those are of ending `term` at each level or a more severe one, the mildest first.
    """
    history, assessed = assess_students(past, rule)
    rows = _join_earlier_attempts(forecasts, history, rule)
    rows["fail_probability"] *= 1 - _compute_resit_pass_rate(past.attempts)
    student_ids = pd.Index(np.unique(rows["student_id"]), name="student_id")
    students = past.students.loc[student_ids]

    # Without a plan, the transcript's credits planned to date grow by the term's new courses.
    new_credits = rows["credits"].where(rows["passed"].isna()).groupby(rows["student_id"]).sum()
    planned = compute_planned_credits(students.assign(period=to_half_year(term)), past.plans)
    students = students.assign(
        planned_credits=planned.fillna(students["planned_credits"] + new_credits)
    )
    # A course that is taken again counts once, so its earlier attempt leaves the totals.
    other_courses = history.drop(rows["history_row"].dropna().astype(int))
    totals = measure_students(students, other_courses, rule)
    totals[["last_term_failed_courses", "last_term_earned_credits"]] = 0

    rows["student_index"] = student_ids.get_indexer(pd.Index(rows["student_id"]))
    rows = rows.sort_values(["student_index", "course"])
    rows["position"] = rows.groupby("student_index").cumcount()
    latents = draw_latents(rows["position"].max() + 1, forecasts.failure_correlation)
    chunks = [
        _simulate_levels(totals.iloc[chunk["student_index"].unique()], chunk, latents, rule)
        for _key, chunk in rows.groupby(rows["student_index"] // _STUDENTS_PER_CHUNK)
    ]
    return pd.DataFrame(
        {
            "has_history": student_ids.isin(assessed.index),
            "level": assessed["level"].reindex(student_ids, fill_value=""),
            "severity": assessed["severity"].reindex(student_ids, fill_value=0),
            "probabilities": np.vstack(chunks).round(3).tolist(),
        },
        student_ids,
    )


def _join_earlier_attempts(
    forecasts: EnrolmentForecasts, history: pd.DataFrame, rule: CreditRule
) -> pd.DataFrame:
    """Return the forecasts with the best earlier attempt's passed, points and history_row."""
    rows = forecasts.rows.assign(credits=forecasts.credits, is_graded=forecasts.is_graded)
    compulsory_shares = history.groupby("course")["compulsory"].mean().to_dict()
    is_elective = rows["course"].map(compulsory_shares).astype(float) < 0.5
    rows["counts_failure"] = ~(is_elective & rule.compulsory_only)
    earlier = history[[*_COURSE_KEY, "passed", "points"]].rename_axis("history_row").reset_index()
    return rows.astype({"course": str}).merge(earlier.astype({"course": str}), "left", _COURSE_KEY)


def _compute_resit_pass_rate(attempts: pd.DataFrame) -> float:
    """Return the share of recent failures that the student made up within the same term."""
    recent_terms = sorted(attempts["term"].unique())[-_RESIT_TERM_COUNT:]
    recent = attempts[attempts["term"].isin(recent_terms)]
    outcomes = recent.groupby([*_COURSE_KEY, "term"], sort=False)["passed"].agg(["min", "max"])
    made_up = outcomes.loc[~outcomes["min"], "max"]
    return float(made_up.mean()) if len(made_up) else 0.0


def _simulate_levels(
    totals: pd.DataFrame, rows: pd.DataFrame, latents: Floats, rule: CreditRule
) -> Floats:
    """Return the probabilities, with a row for each row of `totals` and a column for each level."""

    def get_column(frame: pd.DataFrame, name: str) -> Floats:
        return frame[name].to_numpy(float)[:, None]

    # From here, an array has a row for each enrolment and a column for each draw.
    forecast = (get_column(rows, name) for name in ("predicted", "low", "high", "fail_probability"))
    marks, failed = simulate_marks(latents[rows["position"]], *forecast)
    had_passed = get_column(rows, "passed") == 1
    failed &= ~had_passed
    points = compute_grade_points(np.where(failed, 0, np.clip(marks, PASS_MARK, 100)), rule)
    course_credits = get_column(rows, "credits")
    gpa_credits = course_credits * (failed | (get_column(rows, "is_graded") == 1))
    counted_failures = failed * get_column(rows, "counts_failure")
    earned_credits = course_credits * ~failed
    by_enrolment = {
        "earned_credits": earned_credits,
        "failed_credits": course_credits * counted_failures,
        "failed_courses": counted_failures,
        "last_term_failed_courses": counted_failures,
        "last_term_earned_credits": earned_credits * ~had_passed,
        "gpa_credits": gpa_credits,
        "weighted_points": gpa_credits * np.fmax(points, get_column(rows, "points")),
    }
    owners = rows["student_index"].to_numpy()
    summation = sparse.csr_array(np.unique(owners)[:, None] == owners, dtype=float)
    measures = {
        name: get_column(totals, name) + summation @ by_enrolment[name]
        for name in ADDITIVE_MEASURES
    } | {name: get_column(totals, name) for name in ("planned_credits", "disciplinary_record")}
    severities = compute_severities(measures | derive_measures(measures), rule)
    return np.column_stack([(severities > rank).mean(axis=1) for rank in range(len(rule.levels))])
