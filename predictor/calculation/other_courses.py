"""Forecasts for a course with too little history, from other courses' finished gradebooks."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from core.i18n import N_
from numerics.forecasting import Forecaster, History
from numerics.forecasting.intervals import ResidualDistribution
from predictor.calculation.history import NoForecastError, fit_forecaster
from predictor.calculation.marks import ClassMarks, compute_row_means

COURSE_SHIFT = 1.0
"""Replaces TERM_SHIFT: exams differ more between courses than between one course's terms."""
PRIOR_STUDENT_COUNT = 2
PRIOR_MEAN, PRIOR_DEVIATION = 75.0, 10.0
"""A column's mean and variance are pooled with this prior. Otherwise nearly equal marks would give
extreme scores, and the only student of a class would be average whatever their marks."""
MAX_PRIOR_DEVIATIONS = 3


def summarize_work(due: ClassMarks) -> ClassMarks:
    """Return the inputs of a forecast: those of `_standardize_work`, bounded by the marks.

    A class's standard scores make its weakest students poor and its strongest good, whatever
    their marks. So each stays within one deviation of the student's score against the prior.
    """
    summary = _standardize_work(due)
    deviations = (compute_row_means(due.values[:, due.is_work]) - PRIOR_MEAN) / PRIOR_DEVIATION
    absolute_scores = 50 + 10 * deviations.clip(-MAX_PRIOR_DEVIATIONS, MAX_PRIOR_DEVIATIONS)
    scores = summary.values[:, 0].clip(absolute_scores - 10, absolute_scores + 10)
    return replace(summary, values=np.column_stack([scores, summary.values[:, 1]]))


def _standardize_work(due: ClassMarks) -> ClassMarks:
    """Return two inputs that any course has: the mean standard score, and the share not done.

    The first is 50 at the class mean, with 10 for a standard deviation. It is NaN, like the
    second, for a student who has done no work. Raise NoForecastError if no work is due.
    """
    if not due.is_work.any():
        raise NoForecastError(N_("No column is due yet: none has a mark for half the class."))
    work = due.values[:, due.is_work]
    counts = due.done[:, due.is_work].sum(axis=0) + PRIOR_STUDENT_COUNT
    deviations = work - (np.nansum(work, axis=0) + PRIOR_STUDENT_COUNT * PRIOR_MEAN) / counts
    variances = (
        np.nansum(deviations**2, axis=0) + PRIOR_STUDENT_COUNT * PRIOR_DEVIATION**2
    ) / counts
    scores = 50 + 10 * compute_row_means(deviations / np.sqrt(variances))
    not_done_counts = due.not_done.sum(axis=1)
    shares = 100 * not_done_counts / np.maximum(not_done_counts + due.done.sum(axis=1), 1)
    values = np.column_stack([scores, np.where(np.isnan(scores), np.nan, shares)])
    template = due.columns[int(due.is_work.argmax())]
    columns = [replace(template, key=key, header=key) for key in ("standard_score", "not_done")]
    return replace(due, columns=columns, values=values, excused=np.zeros(values.shape, bool))


def fit_from_other_courses(
    gradebooks: Sequence[ClassMarks], course_ids: Sequence[int] | None = None
) -> Forecaster:
    """Return a linear model of the result on `summarize_work`, with intervals for a new course.

    Without `course_ids`, gradebooks that have the same columns count as one course.
    """
    if course_ids is None:
        column_keys = [set(marks.keys) for marks in gradebooks]
        course_ids = list(map(column_keys.index, column_keys))
    # Unbounded, since one course's lenient marking would otherwise shift every forecast.
    has_work = [marks.is_work.any() for marks in gradebooks]
    if not (summaries := list(map(_standardize_work, compress(gradebooks, has_work)))):
        raise NoForecastError(N_("The other courses' gradebooks have no coursework marks."))
    values = np.vstack([summary.values for summary in summaries])
    results = np.concatenate([summary.results for summary in summaries])
    # More classes of one course say nothing about the shift between courses.
    sources = np.repeat(list(compress(course_ids, has_work)), list(map(len, summaries)))
    is_known = ~np.isnan(values[:, 0] + results)
    # The gradebooks have no order in time, so they are one term and are cross-validated.
    history = History(
        values, np.zeros(values.shape, bool), results, 0 * sources, tuple(summaries[0].keys)
    )[is_known]
    forecaster = fit_forecaster(history, "least-squares")
    residuals = history.targets - forecaster.forecast(history.marks, history.excused).predicted
    distribution = ResidualDistribution.fit(residuals, sources[is_known], COURSE_SHIFT)
    return replace(forecaster, residuals=distribution)
