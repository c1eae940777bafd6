"""The accuracy and calibration of forecasts on public data."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from numerics import forecasting
from numerics.arrays import Floats, Mask
from numerics.forecasting.training import compute_rmse, predict_least_squares

TASK_DIRECTORY = Path(__file__).resolve().parents[3] / "shared" / "data" / "forecast"
PASS_MARK = 60
PROBABILITY_BINS = 10


class TaskResult(NamedTuple):
    task: str
    past_students: int
    rmse: float
    least_squares_rmse: float
    coverage: float
    fail_probabilities: Floats
    failed: Mask


def evaluate_tasks() -> Iterator[TaskResult]:
    """Learn from each NAME-past.csv, and forecast the Exam column of NAME-next.csv."""
    for task in sorted(
        path.name.removesuffix("-past.csv") for path in TASK_DIRECTORY.glob("*-past.csv")
    ):
        past, later = (
            _read_history(TASK_DIRECTORY / f"{task}-{part}.csv") for part in ("past", "next")
        )
        forecaster, actual = forecasting.fit(past), later.targets
        predicted, low, high = forecaster.forecast(later.marks, later.excused)
        yield TaskResult(
            task,
            len(past),
            compute_rmse(predicted, actual),
            compute_rmse(predict_least_squares(past, later.marks), actual),
            float(np.mean((low <= actual) & (actual <= high))),
            forecaster.chance_below(predicted, PASS_MARK),
            actual < PASS_MARK,
        )


def report_accuracy() -> Iterator[str]:
    results = list(evaluate_tasks())
    if not results:
        yield f"Forecast accuracy is not measured: there are no public tasks at {TASK_DIRECTORY}."
        return
    yield f"{'Task':18} Past students   RMSE  Least squares  In the 80% range"
    for result in results:
        errors = f"{result.rmse:6.2f} {result.least_squares_rmse:14.2f}"
        yield f"{result.task:18} {result.past_students:13} {errors} {result.coverage:17.1%}"
    ratio = np.exp(np.mean([np.log(result.rmse / result.least_squares_rmse) for result in results]))
    yield f"Geometric mean of the RMSE over least squares': {ratio:.3f}"
    yield f"Mean share in the 80% range: {np.mean([result.coverage for result in results]):.1%}"
    yield from report_calibration(
        np.concatenate([result.fail_probabilities for result in results]),
        np.concatenate([result.failed for result in results]),
    )


def report_calibration(probabilities: Floats, failed: Mask) -> Iterator[str]:
    bin_indexes = np.minimum(probabilities * PROBABILITY_BINS, PROBABILITY_BINS - 1).astype(int)
    yield f"Chance given  Fell below {PASS_MARK}  Forecasts"
    for bin_index in np.unique(bin_indexes):
        in_bin = bin_indexes == bin_index
        predicted, actual = probabilities[in_bin].mean(), failed[in_bin].mean()
        yield f"{predicted:12.0%} {actual:14.0%} {in_bin.sum():10}"


def _read_history(path: Path) -> forecasting.History:
    table = pd.read_csv(path, index_col="student_id")
    targets, marks = table.pop("Exam").to_numpy(float), table.to_numpy(float)
    excused, terms = np.zeros(marks.shape, bool), np.zeros(len(marks), np.intp)
    return forecasting.History(marks, excused, targets, terms, tuple(table.columns))
