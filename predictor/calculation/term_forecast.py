"""Forecasts of a term's enrolments from the transcript of earlier terms."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.identifiers import resolve_identifiers
from numerics.arrays import Floats, Indexes, Mask
from numerics.exceptions import Unlearnable
from numerics.forecasting.term_features import CourseRecords
from numerics.forecasting.term_model import forecast_term
from numerics.grades import round_half_up
from predictor.calculation.credit_warnings import to_half_year
from predictor.parsers.transcript import PASS_MARK

_COURSE_KEY = ["student_id", "course"]
_COURSE_NUMBER = r"\d{1,3}\D?$"  # the rest of a course code names its subject


@dataclass(frozen=True, eq=False)
class EnrolmentForecasts:
    rows: pd.DataFrame
    """Columns: student_id, course, predicted, low, high and fail_probability, rounded as shown."""
    notes: list[TranslatableText]
    credits: Floats
    is_graded: Mask
    """False for a course that gives only a pass or a fail."""
    failure_correlation: float


def forecast_enrolments(
    attempts: pd.DataFrame, enrolments: pd.DataFrame, term: str = ""
) -> EnrolmentForecasts:
    """Forecast each enrolment from the attempts before `term`, which is inferred if it is ""."""
    notes = []
    courses = _resolve_course_names(attempts, enrolments["course"].astype(str))
    student_ids = _resolve_student_ids(attempts, enrolments["student_id"].astype(str))
    resolved = enrolments.assign(student_id=student_ids, course=courses)
    if term := term or _infer_term(attempts, resolved):
        categories = attempts["term"].cat.categories
        is_excluded = attempts["term"].isin(categories[categories >= term])
        if is_excluded.any():
            text = N_("Marks of %(term)s and later terms were not used: %(count)s.")
            notes.append(TranslatableText(text, {"term": term, "count": int(is_excluded.sum())}))
        attempts = attempts[~is_excluded]
    exams, ungraded_courses = _select_exams(attempts)
    students, new_students, _student_keys = _encode_keys(
        exams["student_id"], resolved["student_id"]
    )
    course_indexes, new_courses, course_keys = _encode_keys(exams["course"], courses)
    subjects = pd.factorize(course_keys.str.replace(_COURSE_NUMBER, "", regex=True))[0]
    known_credits = exams.groupby("course")["credits"].median().to_dict()
    course_credits = resolved["credits"].fillna(courses.map(known_credits).astype(float))
    past = CourseRecords(
        students,
        course_indexes,
        subjects[course_indexes],
        np.asarray(exams["term"].map(to_half_year), np.intp),
        exams["credits"].to_numpy(float),
        exams["mark"].to_numpy(float),
        ~exams["passed"].to_numpy(bool),
    )
    count = len(enrolments)
    current = CourseRecords(
        new_students,
        new_courses,
        subjects[new_courses],
        np.full(count, to_half_year(term) if term else past.terms.max(initial=0) + 1),
        course_credits.fillna(exams["credits"].median()).to_numpy(float),
        np.full(count, np.nan),
        np.zeros(count, bool),
    )
    try:
        forecasts = forecast_term(past, current, PASS_MARK)
    except Unlearnable as error:
        text = N_("A forecast needs at least %(needed)s earlier marks, and there are %(rows)s.")
        messages = [TranslatableText(text, error.params), *notes]
        raise InputError([Problem(message) for message in messages]) from error
    text = N_(
        "Enrolments: %(count)s. Of students with no earlier mark: %(students)s. In courses with "
        "no earlier mark: %(courses)s."
    )
    counts = {
        "count": count,
        "students": int((~np.isin(new_students, students)).sum()),
        "courses": int((~np.isin(new_courses, course_indexes)).sum()),
    }
    columns = {
        name: round_half_up(getattr(forecasts, name), decimals)
        for name, decimals in {"predicted": 1, "low": 1, "high": 1, "fail_probability": 3}.items()
    }
    return EnrolmentForecasts(
        enrolments[_COURSE_KEY].assign(**columns),
        [*notes, TranslatableText(text, counts)],
        current.credits,
        ~courses.isin(ungraded_courses).to_numpy(),
        forecasts.failure_correlation,
    )


def _resolve_student_ids(attempts: pd.DataFrame, student_ids: pd.Series[str]) -> pd.Series[str]:
    """Replace each id with its spelling in `attempts`, such as 123 with 00123."""
    known_ids = dict.fromkeys(map(str, attempts["student_id"].unique()), "")
    resolved = resolve_identifiers(dict.fromkeys(student_ids, ""), known_ids, {}).resolved
    return student_ids.map(lambda text: resolved.get(text, text))


def _resolve_course_names(attempts: pd.DataFrame, courses: pd.Series[str]) -> pd.Series[str]:
    """Replace each course name that belongs to exactly one code in `attempts` with that code."""
    pairs = attempts[["course_name", "course"]].drop_duplicates().astype(str)
    pairs = pairs[~pairs["course_name"].isin(pairs["course"])]
    codes = pairs.drop_duplicates("course_name", keep=False).set_index("course_name")["course"]
    return courses.where(~courses.isin(codes.index), courses.map(codes).astype(str))


def _infer_term(attempts: pd.DataFrame, enrolments: pd.DataFrame) -> str:
    """Return the first term that `enrolments` names, or else the one that holds their results.

    Students rarely enrol again in courses that they passed, so a term holds the results if over
    half of the enrolments were passed in it.
    """
    if stated_terms := set(enrolments["term"].unique()) - {""}:
        return str(min(stated_terms))
    pairs = enrolments[_COURSE_KEY].astype(str).drop_duplicates()
    passes = attempts.loc[attempts["passed"], [*_COURSE_KEY, "term"]].merge(pairs)
    pass_counts = passes.drop_duplicates().groupby("term").size()
    return str(pass_counts.idxmax()) if 2 * pass_counts.max() > len(pairs) else ""


def _select_exams(attempts: pd.DataFrame) -> tuple[pd.DataFrame, pd.Index[str]]:
    """Return the attempts at regular exams, and the courses that give only a pass or a fail."""
    exams = attempts[attempts["sitting"] == 0]
    is_unmarked_pass = exams["passed"] & exams["mark"].isna()
    shares = is_unmarked_pass.groupby(exams["course"]).mean()
    ungraded_courses = shares.index[shares > 0.5].astype(str)
    is_ungraded = exams["course"].isin(ungraded_courses)
    # An exemption from a graded course is no exam. In an ungraded one, 不合格 is no mark of 50.
    exams = exams.assign(mark=exams["mark"].mask(is_ungraded))[is_ungraded | ~is_unmarked_pass]
    # A term's resit has a higher mark than the exam before it.
    exams = exams.sort_values(["passed", "mark"], na_position="first")
    return exams.drop_duplicates([*_COURSE_KEY, "term"]), ungraded_courses


def _encode_keys(
    past: pd.Series[str], current: pd.Series[str]
) -> tuple[Indexes, Indexes, pd.Index[str]]:
    """Return indexes for both, and the keys that they index. Those of `past` come first."""
    past_indexes, past_keys = pd.factorize(past, sort=True)
    known_keys, current_keys = pd.Index(past_keys.astype(str)), pd.Index(current.astype(str))
    keys = known_keys.append(current_keys.difference(known_keys))
    return past_indexes, keys.get_indexer(current_keys), keys
