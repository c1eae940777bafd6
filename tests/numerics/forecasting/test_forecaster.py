import json
from dataclasses import replace

import numpy as np
import pytest
from numpy import nan
from numpy.testing import assert_allclose, assert_array_equal

from numerics.forecasting import Forecaster, fit
from tests.numerics.forecasting.factories import create_history, forecast_history

LEAST_SQUARES = "least-squares"


@pytest.fixture(scope="module")
def forecaster():
    return fit(create_history(400, missed=0.1))


@pytest.fixture(scope="module")
def current():
    return create_history(3000, 1, missed=0.1)


def predict_marks(forecaster, *marks, excused=False):
    return forecaster.forecast(marks, np.full(np.shape(marks), excused)).predicted


def test_a_forecast_does_not_depend_on_classmates(forecaster, current):
    together = np.array(forecast_history(forecaster, current))
    for student in range(10):
        assert_allclose(forecast_history(forecaster, current[[student]]), together[:, [student]])


def test_a_stored_forecaster_gives_the_same_numbers(forecaster, current):
    stored = json.loads(json.dumps(forecaster.to_json(), allow_nan=False, sort_keys=True))
    loaded = Forecaster.from_json(stored)
    assert loaded.to_json() == stored
    assert_array_equal(forecast_history(loaded, current), forecast_history(forecaster, current))


def test_work_not_done_lowers_a_forecast_and_excused_work_does_not(forecaster):
    [done, not_done] = predict_marks(forecaster, [85, 85, 85, 85], [85, 85, 85, nan])
    [excused] = predict_marks(forecaster, [85, 85, 85, nan], excused=True)
    assert (excused - done, not_done - done) == pytest.approx((0, -6), abs=2)


def test_forecasts_and_ranges_stay_on_the_scale(forecaster):
    marks = [[0] * 4, [100] * 4, [1000] * 4, [nan] * 4]
    predicted, low, high = forecaster.forecast(marks, np.zeros((4, 4)))
    assert (np.diff([[0] * 4, low, predicted, high, [100] * 4], axis=0) >= 0).all()
    assert (low < high).all()


def test_a_class_without_students_has_no_forecasts(forecaster, current):
    assert np.shape(forecast_history(forecaster, current[:0])) == (3, 0)


def test_marks_for_other_columns_are_refused(forecaster):
    with pytest.raises(ValueError, match="a column for each"):
        predict_marks(forecaster, [80] * 5)


@pytest.mark.parametrize("column", [[100], [nan], [99, 100, 100]])
def test_a_column_that_hardly_varied_cannot_swing_a_forecast(column):
    past = create_history(120)
    past.marks[:, 0] = np.resize(column, 120)
    forecaster = Forecaster.from_json(json.loads(json.dumps(fit(past).to_json(), allow_nan=False)))
    present, absent = predict_marks(forecaster, [100, 80, 80, 80], [0, 80, 80, 80])
    assert absent == pytest.approx(present, abs=3)


def test_ranges_cover_four_results_in_five_when_the_exam_moves(forecaster, current):
    _, low, high = forecast_history(forecaster, current)
    moved = current.targets + np.random.default_rng(2).normal(0, 3.5, len(current))
    assert np.mean((low <= moved) & (moved <= high)) == pytest.approx(0.8, abs=0.03)


def test_ranges_are_wider_for_a_course_whose_exams_have_moved():
    steady = create_history(600, terms=4)
    moving = replace(steady, targets=steady.targets + np.array([-8, 8, 8, -8])[steady.terms])
    one_term = replace(steady, terms=np.zeros(600, int))
    widths = [
        np.ptp(forecast_history(fit(history, LEAST_SQUARES), steady[:1]))
        for history in (steady, one_term, moving)
    ]
    assert widths[0] < widths[1] < widths[2] / 1.4


def test_the_probability_of_failing_is_calibrated(forecaster, current):
    probability = forecaster.chance_below(forecast_history(forecaster, current).predicted, 60)
    for band in range(4):
        inside = np.floor(probability * 4) == band
        assert np.mean(current.targets[inside] < 60) == pytest.approx(
            probability[inside].mean(), abs=0.08
        )


def test_the_chance_agrees_with_the_range_and_falls_as_the_forecast_rises(forecaster):
    predicted, low, high = forecaster.forecast([[70] * 4], [[False] * 4])
    assert_allclose(forecaster.chance_below(predicted, [low, high]), [[0.1], [0.9]])
    assert (np.diff(forecaster.chance_below(np.arange(101), 60)) <= 0).all()
    assert_array_equal(forecaster.chance_below([0, 100, nan], [0, 101, 60]), [0, 1, nan])


def test_the_weak_or_missing_mark_would_help_most(forecaster):
    marks = [[72, 40, 72, 72], [72, 72, nan, 72], [50, 50, 50, nan]]
    excused = [[False] * 4, [False] * 4, [False, False, False, True]]
    gains = forecaster.compute_gains(marks, excused)
    assert (gains[:2].argmax(axis=1).tolist(), gains[2, 3]) == ([1, 2], 0)
    average = np.nanmean(create_history(400, missed=0.1).marks[:, 1])
    weak, improved = predict_marks(forecaster, marks[0], [72, average, 72, 72])
    assert gains[0, 1] == pytest.approx(improved - weak)


def test_an_unrelated_input_matters_least():
    past = create_history(300)
    past.marks[:, 2] = create_history(300, 1).marks[:, 2]
    importance = fit(past).importance
    assert importance.pop(2) < min(importance) / 3


@pytest.mark.parametrize(
    ("change", "students", "rescaled"),
    [
        (lambda marks: marks / 10, 40, [1]),
        (lambda marks: marks / 2, 40, [1]),
        (lambda marks: marks * 7.5, 40, [1]),
        (lambda marks: marks * 0.65, 40, []),
        (lambda marks: marks - 20, 40, []),
        (lambda marks: marks * (np.arange(40) % 3 == 0), 40, []),
        (lambda marks: marks * nan, 40, []),
        (lambda marks: marks / 3, 5, [1]),
        (lambda marks: marks / 3, 4, []),
        (lambda marks: marks / 10, 4, [1]),
    ],
)
def test_a_column_on_another_scale_is_detected(forecaster, change, students, rescaled):
    marks = create_history(students, 2).marks
    marks[:, 1] = change(marks[:, 1])
    assert forecaster.find_rescaled_columns(marks) == rescaled


@pytest.mark.parametrize(("absences", "rescaled"), [(21, []), (22, [0])])
def test_small_counts_may_multiply_without_being_flagged(absences, rescaled):
    past = create_history(60)
    past.marks[:, 0] = np.arange(60) % 3
    marks = create_history(20, 1).marks
    marks[:, 0] = absences
    assert fit(past, LEAST_SQUARES).find_rescaled_columns(marks) == rescaled
