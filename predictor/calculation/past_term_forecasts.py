"""The start-of-term forecasts that a past term's students would have had."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from core.exceptions import InputError
from predictor.calculation.term_forecast import forecast_enrolments

_COURSE_KEY = ["student_id", "course"]


def forecast_past_term(
    attempts: pd.DataFrame, term: str, rows: Iterable[tuple[int, int, str, str]]
) -> dict[int, float]:
    """Return forecasts by row id, from the attempts before `term`.

    Each of `rows` is a row id, a student id, and a course's code and name. It gets a forecast only
    if the transcript lists that student in that course in `term`, as a gradebook can name anyone.
    """
    frame = pd.DataFrame(list(rows), columns=["row_id", "student_id", "code", "name"])
    taken = attempts.loc[attempts["term"] == term, _COURSE_KEY].astype({"course": str})
    courses = frame["code"].where(frame["code"].isin(taken["course"].unique()), frame["name"])
    enrolments = frame.assign(course=courses, credits=np.nan).merge(taken.drop_duplicates())
    terms = attempts["term"].cat.categories
    past = attempts[attempts["term"].isin(terms[terms < term])]
    if past.empty or enrolments.empty:
        return {}
    try:
        forecasts = forecast_enrolments(past, enrolments, term)
    except InputError:  # too few earlier marks
        return {}
    graded = forecasts.rows.assign(row_id=enrolments["row_id"])[forecasts.is_graded]
    return dict(zip(graded["row_id"].tolist(), graded["predicted"].tolist(), strict=True))
