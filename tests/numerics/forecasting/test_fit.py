import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from numerics import forecasting
from numerics.forecasting import NoBetterThanMeanError, Unlearnable, UnlearnableReason, fit
from numerics.forecasting.training import compute_rmse, predict_least_squares
from tests.numerics.forecasting.factories import create_history, forecast_history
from tests.support.skip_markers import needs_shared
from tools.benchmarks import forecast_accuracy

LEAST_SQUARES = "least-squares"


def compute_error_ratio(past, current, model="auto"):
    predicted = forecast_history(fit(past, model), current).predicted
    return compute_rmse(predicted, current.targets) / compute_rmse(
        predict_least_squares(past, current.marks), current.targets
    )


@pytest.mark.parametrize("model", forecasting.MODELS[1:])
def test_a_named_model_is_used_alone_and_keeps_up_with_least_squares(model):
    assert fit(create_history(60), model).weights == {model: pytest.approx(1)}
    assert compute_error_ratio(create_history(150), create_history(1000, 1), model) < 1.05


def test_an_unknown_model_is_refused():
    with pytest.raises(ValueError, match="one of"):
        fit(create_history(40), "forest")


def test_networks_take_over_where_the_exam_follows_the_weakest_mark():
    past, current = (
        replace(history, targets=history.marks.min(axis=1))
        for history in (create_history(300), create_history(500, 1))
    )
    assert fit(past).weights.get(LEAST_SQUARES, 0) < 0.3
    assert compute_error_ratio(past, current) < 0.8


@pytest.mark.parametrize(
    ("students", "inputs", "max_ratio"), [(30, 4, 1.02), (60, 4, 1.02), (40, 50, 0.7)]
)
def test_small_courses_lose_little_to_a_true_line_and_are_not_overfitted(
    students, inputs, max_ratio
):
    current = create_history(500, 99, inputs=inputs)
    ratios = [
        compute_error_ratio(create_history(students, seed, inputs=inputs), current)
        for seed in range(4)
    ]
    assert np.mean(ratios) < max_ratio


def test_an_exam_that_is_a_sum_of_the_marks_is_found_exactly():
    past, current = (
        replace(history, targets=history.marks @ [0.1, 0.2, 0.2, 0.5])
        for history in (create_history(80), create_history(9))
    )
    assert_allclose(forecast_history(fit(past), current).predicted, current.targets, atol=0.05)


def test_the_order_of_rows_and_columns_and_float_noise_change_nothing():
    past, current = create_history(80, terms=2, missed=0.1), create_history(20, 1, missed=0.1)
    columns = [2, 0, 3, 1]
    shuffled = past[np.random.default_rng(0).permutation(80)]
    shuffled = replace(shuffled, marks=shuffled.marks[:, columns] * 0.2 / 20 * 100)
    first, second = fit(past), fit(shuffled)
    assert_array_equal(
        second.forecast(current.marks[:, columns], current.excused),
        forecast_history(first, current),
    )
    assert_allclose(second.importance, np.array(first.importance)[columns])


def test_thirty_students_with_a_result_are_enough_and_twenty_nine_are_not():
    past = create_history(31)
    past.targets[0] = np.nan
    assert fit(past, LEAST_SQUARES).student_count == 30
    past.targets[1] = np.nan
    with pytest.raises(Unlearnable) as caught:
        fit(past)
    assert caught.value.reason == UnlearnableReason.TOO_FEW_ROWS
    assert caught.value.params == {"needed": 30, "rows": 29}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"targets": np.full(40, 75.0)}, UnlearnableReason.CONSTANT_TARGET),
        ({"marks": np.full((40, 4), 100.0)}, UnlearnableReason.CONSTANT_INPUTS),
        ({"marks": np.full((40, 4), np.nan)}, UnlearnableReason.CONSTANT_INPUTS),
        (
            {"marks": np.empty((40, 0)), "excused": np.empty((40, 0))},
            UnlearnableReason.CONSTANT_INPUTS,
        ),
    ],
)
def test_a_past_that_never_varies_gives_no_forecast(change, reason):
    with pytest.raises(Unlearnable) as caught:
        fit(replace(create_history(40), **change))
    assert caught.value.reason == reason


def test_marks_unrelated_to_the_exam_give_no_forecast():
    with pytest.raises(NoBetterThanMeanError, match="no better than the past mean") as caught:
        fit(replace(create_history(200), targets=create_history(200, 1).targets))
    error = pickle.loads(pickle.dumps(caught.value))
    assert error.reason == "no_better_than_mean"
    assert error.params["rmse"] == pytest.approx(error.params["mean_rmse"], rel=0.02)


def is_refused(past):
    try:
        fit(past, LEAST_SQUARES)
    except NoBetterThanMeanError:
        return True
    return False


@pytest.mark.parametrize(("explained", "refused"), [(0.02, True), (0.07, False)])
def test_a_model_must_beat_the_mean_by_the_minimum_gain(explained, refused):
    past = create_history(20_000, inputs=1)
    noise = np.random.default_rng(1).normal(0, past.marks.std(), 20_000)
    exam = 50 + (past.marks[:, 0] - 72) * explained**0.5 + noise * (1 - explained) ** 0.5
    assert is_refused(replace(past, targets=exam)) == refused


def test_noise_is_seldom_accepted_as_a_model_among_thirty_students():
    courses = [create_history(30, seed) for seed in range(60)]
    unrelated = [replace(first, targets=second.targets) for first, second in pairwise(courses)]
    assert np.mean(list(map(is_refused, unrelated))) >= 0.95
    assert not any(map(is_refused, courses))


def test_a_model_that_fails_on_the_latest_term_gives_no_forecast():
    past = create_history(330)
    later = np.arange(330) >= 300
    with pytest.raises(NoBetterThanMeanError):
        fit(replace(past, terms=later, targets=abs(136 * later - past.targets)), LEAST_SQUARES)


def test_accuracy_is_that_of_the_earlier_terms_on_the_latest():
    past = create_history(150, terms=3).to_canonical_order()
    earlier, latest = past[past.terms < 2], past[past.terms == 2]
    predicted = forecast_history(fit(earlier), latest).predicted
    assert vars(fit(past).accuracy) == {
        "rmse": pytest.approx(compute_rmse(predicted, latest.targets)),
        "least_squares_rmse": compute_rmse(
            predict_least_squares(earlier, latest.marks), latest.targets
        ),
        "mean_rmse": compute_rmse(earlier.targets.mean(), latest.targets),
        "on_later_term": True,
        "actual": latest.targets.tolist(),
        "predicted": pytest.approx(predicted),
    }


@pytest.mark.parametrize(
    ("sizes", "tested"), [((30, 20), 20), ((30, 19), 49), ((29, 20), 49), ((40, 12, 12), 24)]
)
def test_a_later_term_tests_the_model_if_both_sides_are_large_enough(sizes, tested):
    past = replace(create_history(sum(sizes)), terms=np.repeat(range(len(sizes)), sizes))
    accuracy = fit(past, LEAST_SQUARES).accuracy
    assert (len(accuracy.actual), accuracy.on_later_term) == (tested, tested < len(past))


def test_progress_increases_to_the_end_and_a_callback_can_cancel():
    seen = []
    fit(create_history(60, terms=2), watch=seen.append)
    fractions = [progress.fraction for progress in seen]
    assert fractions == sorted(fractions)
    assert fractions[-1] > 0.98
    assert {progress.stage for progress in seen} == {"solve", "swarm", "gradient"}
    with pytest.raises(ZeroDivisionError):
        fit(create_history(60), watch=lambda progress: 1 / 0)


def test_forecasting_starts_without_the_slow_libraries():
    script = "import sys, numerics.forecasting; print(*sys.modules)"
    root = Path(__file__).parents[3]
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True)
    assert {"sklearn", "pandas", "scipy.stats"} & set(loaded.split()) == set()


@needs_shared
def test_real_courses_beat_least_squares_with_calibrated_intervals():
    results = list(forecast_accuracy.evaluate_tasks())
    ratios = [result.rmse / result.least_squares_rmse for result in results]
    coverage = [result.coverage for result in results]
    assert len(results) == 10
    assert np.exp(np.log(ratios).mean()) <= 0.975
    assert max(ratios) <= 1.03
    assert 0.75 <= np.mean(coverage) <= 0.85
    assert min(coverage) >= 0.70


def test_the_benchmark_says_when_it_has_no_data(tmp_path, monkeypatch):
    monkeypatch.setattr(forecast_accuracy, "TASK_DIRECTORY", tmp_path)
    [line] = forecast_accuracy.report_accuracy()
    assert line.startswith("Forecast accuracy is not measured")
