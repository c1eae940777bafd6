"""The accuracy on public data of forecasts from transcripts, and from another course."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import OneHotEncoder

from core.spreadsheets import ParseOptions, load_book
from numerics.arrays import Floats, Mask
from numerics.forecasting.training import compute_rmse
from predictor.calculation.credit_rules import PRESETS
from predictor.calculation.marks import ClassMarks
from predictor.calculation.other_courses import fit_from_other_courses, summarize_work
from predictor.calculation.student_forecasts import compute_level_probabilities
from predictor.calculation.term_forecast import forecast_enrolments
from predictor.calculation.warning_lists import StoredTranscript, assess_students
from predictor.parsers.gradebook import read_gradebook
from predictor.parsers.transcript import read_transcript
from tools.benchmarks.forecast_accuracy import TASK_DIRECTORY, report_calibration

TRANSCRIPT_PATH = TASK_DIRECTORY.parent / "transcripts" / "midfield.csv"
REPORTED_TERMS = ("2008-2009-1", "2008-2009-2", "2009-2010-1", "2009-2010-2")
OTHER_COURSE_TASKS = {
    f"term-{course}-{stage}": [f"term-{other}-{stage}" for other in others]
    for course, others in (("ccc", ["ddd1", "ddd2"]), ("ddd1", ["ccc"]), ("ddd2", ["ccc"]))
    for stage in ("late", "mid")
}


class TermResult(NamedTuple):
    rmse: float
    baseline_rmse: float
    auc: float
    baseline_auc: float
    coverage: float
    fail_probabilities: Floats
    failed: Mask


class OtherCourseResult(NamedTuple):
    rmse_ratio: float
    """The RMSE over that of least squares on the course's own history."""
    coverage: float


def read_public_attempts() -> pd.DataFrame:
    return read_transcript(load_book(TRANSCRIPT_PATH.read_bytes()), ParseOptions()).attempts


def evaluate_term(attempts: pd.DataFrame, term: str) -> dict[str, TermResult]:
    """Forecast `term` from earlier terms, and return results for "returning" and "all" students."""
    past, current = attempts[attempts["term"] < term], attempts[attempts["term"] == term]
    keys = ["student_id", "course"]
    rows = forecast_enrolments(past, current[[*keys, "term", "credits"]]).rows
    encoder = OneHotEncoder(handle_unknown="ignore").fit(past[keys])
    mean = past["mark"].mean()
    ridge = Ridge(5, fit_intercept=False).fit(encoder.transform(past[keys]), past["mark"] - mean)
    rows = rows.assign(
        baseline=mean + ridge.predict(encoder.transform(current[keys])), mark=current["mark"]
    )
    returning = rows[rows["student_id"].isin(past["student_id"].unique())]
    return {"returning": _score_rows(returning), "all": _score_rows(rows)}


def evaluate_warning_levels(attempts: pd.DataFrame, term: str) -> pd.DataFrame:
    """Return a row for each student of `term` and each default level that they were not yet at.

    It has whether they `reached` it, its `probability`, and that if failures were `independent`.
    """
    attempts = attempts.assign(student_id=attempts["student_id"].astype(int))
    rule, past = PRESETS["default"], attempts[attempts["term"] < term]
    current = attempts.loc[attempts["term"] == term, ["student_id", "course", "term", "credits"]]
    forecasts = forecast_enrolments(past, current, term)
    students = pd.DataFrame(
        {"major": "", "entry_year": 0, "is_inactive": False, "planned_credits": np.nan},
        pd.Index(attempts["student_id"].unique(), name="student_id"),
    ).assign(disciplinary_record=False)
    actual = assess_students(
        StoredTranscript(attempts[attempts["term"] <= term], students, {}), rule
    )
    correlated, independent = (
        compute_level_probabilities(StoredTranscript(past, students, {}), variant, term, rule)
        for variant in (forecasts, replace(forecasts, failure_correlation=0))
    )
    levels = [
        pd.DataFrame(
            {
                "level": level.name,
                "probability": correlated["probabilities"].str[rank],
                "independent": independent["probabilities"].str[rank],
                "reached": actual.students["severity"].loc[correlated.index] > rank,
                "correlation": forecasts.failure_correlation,
            }
        )[correlated["severity"] <= rank]
        for rank, level in enumerate(reversed(rule.levels))
    ]
    return pd.concat(levels)


def report_warning_levels(attempts: pd.DataFrame) -> Iterator[str]:
    rows = pd.concat(evaluate_warning_levels(attempts, term) for term in REPORTED_TERMS)
    correlations = rows["correlation"]
    yield f"Correlation of failures: {correlations.min():.2f} to {correlations.max():.2f}"
    yield "Level   Not yet at it  Reached  Expected  If independent    AUC"
    for level, group in rows.groupby("level", sort=False):
        yield (
            f"{level:7} {len(group):13} {group['reached'].sum():8} "
            f"{group['probability'].sum():9.0f} {group['independent'].sum():15.0f} "
            f"{roc_auc_score(group['reached'], group['probability']):6.3f}"
        )
    yield from report_calibration(rows["probability"].to_numpy(), rows["reached"].to_numpy())


def evaluate_other_course(task: str) -> OtherCourseResult:
    past_paths = [TASK_DIRECTORY / f"{other}-past.csv" for other in OTHER_COURSE_TASKS[task]]
    forecaster = fit_from_other_courses(list(map(_read_marks, past_paths)))
    own, later = (_read_marks(TASK_DIRECTORY / f"{task}-{part}.csv") for part in ("past", "next"))
    inputs = summarize_work(later)
    predicted, low, high = forecaster.forecast(inputs.values, inputs.excused_gaps)
    means = np.nanmean(own.values, axis=0)
    own_values, later_values = (
        np.where(np.isnan(values), means, values)
        for values in (own.values, later.select_columns(own.keys).values)
    )
    reference = LinearRegression().fit(own_values, own.results).predict(later_values)
    actual = later.results
    return OtherCourseResult(
        compute_rmse(predicted, actual) / compute_rmse(reference, actual),
        float(np.mean((low <= actual) & (actual <= high))),
    )


def report_accuracy() -> Iterator[str]:
    if not TRANSCRIPT_PATH.exists():
        yield f"Transcript forecasts are not measured: there is no file at {TRANSCRIPT_PATH}."
        return
    attempts = read_public_attempts()
    terms = {term: evaluate_term(attempts, term) for term in REPORTED_TERMS}
    yield "Term        Students   RMSE  Baseline    AUC  Baseline  In range  Chance given  Failed"
    for term, groups in terms.items():
        for group, result in groups.items():
            yield (
                f"{term} {group:9} {result.rmse:5.2f} {result.baseline_rmse:9.2f} "
                f"{result.auc:6.3f} {result.baseline_auc:9.3f} {result.coverage:9.1%} "
                f"{result.fail_probabilities.mean():13.1%} {result.failed.mean():7.1%}"
            )
    yield from report_calibration(
        np.concatenate([groups["all"].fail_probabilities for groups in terms.values()]),
        np.concatenate([groups["all"].failed for groups in terms.values()]),
    )
    yield from report_warning_levels(attempts)
    tasks = {task: evaluate_other_course(task) for task in OTHER_COURSE_TASKS}
    yield "From the other course  RMSE over own least squares'  In the 80% range"
    for task, (rmse_ratio, coverage) in tasks.items():
        yield f"{task:22} {rmse_ratio:28.3f} {coverage:17.1%}"
    yield f"Geometric mean: {np.exp(np.mean([np.log(ratio) for ratio, _ in tasks.values()])):.3f}"


def _score_rows(rows: pd.DataFrame) -> TermResult:
    marks, probabilities = rows["mark"].to_numpy(), rows["fail_probability"].to_numpy()
    failed = marks < 60
    return TermResult(
        compute_rmse(rows["predicted"].to_numpy(), marks),
        compute_rmse(rows["baseline"].to_numpy(), marks),
        roc_auc_score(failed, probabilities),
        roc_auc_score(failed, -rows["baseline"]),
        float(rows["mark"].between(rows["low"], rows["high"]).mean()),
        probabilities,
        failed,
    )


def _read_marks(path: Path) -> ClassMarks:
    gradebook = read_gradebook(load_book(path.read_bytes()), ParseOptions())
    return ClassMarks.from_gradebook(gradebook).select_due_columns()
