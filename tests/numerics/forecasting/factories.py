"""Made-up courses, in which every mark is a student's ability plus noise."""

import numpy as np

from numerics.forecasting import History


def create_history(students, seed=0, *, inputs=4, terms=1, missed=0.0):
    """Each piece of work not done costs six points in the exam."""
    rng = np.random.default_rng(seed)
    ability = rng.normal(size=students)
    marks = 72 + 10 * ability[:, None] + rng.normal(0, 7, (students, inputs))
    marks[rng.random(marks.shape) < missed] = np.nan
    exam = 68 + 11 * ability - 6 * np.isnan(marks).sum(axis=1) + rng.normal(0, 5, students)
    return History(
        marks.clip(0, 100).round(),
        np.zeros(marks.shape, bool),
        exam.clip(0, 100).round(),
        np.arange(students) * terms // students,
        tuple(f"homework {number}" for number in range(inputs)),
    )


def forecast_history(forecaster, students):
    return forecaster.forecast(students.marks, students.excused)
