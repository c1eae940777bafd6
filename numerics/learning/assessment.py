"""A model's metrics on held-out rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from numerics.arrays import Floats, sample_indexes
from numerics.learning.dataset import ValidatedDataset
from numerics.learning.model import Model, encode_targets

MAX_POINTS = 1000
"""The maximum rows in a chart and in the permutation importance."""
SHUFFLE_COUNT = 5


@dataclass(frozen=True)
class Assessment:
    """Metrics as plain JSON values. One that is undefined or does not apply is None."""

    train_rows: int
    held_out_rows: int
    hidden: int | None
    components: int | None
    """The number of principal components kept."""
    error: float
    """The primary metric: root mean squared error for scores, and error rate for grades."""
    least_squares_error: float
    """The same metric for least squares on all inputs, on the same split."""
    actual: list[float]
    predicted: list[float]
    input_names: list[str]
    importance: list[float]
    """Permutation importance: per input, the increase in RMSE when it is shuffled."""

    rmse: float | None = None
    mae: float | None = None
    worst_relative_error: float | None = None
    r2: float | None = None

    grades: list[str] | None = None
    agreement: float | None = None
    confusion: list[list[int]] | None = None
    """A row for each actual grade and a column for each predicted grade."""


def assess_model(
    model: Model,
    least_squares: Model,
    train_rows: int,
    test_rows: ValidatedDataset,
    rng: np.random.Generator,
) -> Assessment:
    predicted = model.predict(test_rows.inputs)
    plotted = sample_indexes(len(test_rows), MAX_POINTS, rng)
    layers, uses_pca = model.network.layers, model.network.input_scale.factors.ndim == 2
    compute_metrics = _compute_score_metrics if test_rows.grades is None else _compute_grade_metrics
    return Assessment(
        train_rows=train_rows,
        held_out_rows=len(test_rows),
        hidden=None if layers.activation == "linear" else int(layers.hidden),
        components=layers.inputs if uses_pca else None,
        error=compute_primary_error(test_rows, predicted),
        least_squares_error=compute_primary_error(
            test_rows, least_squares.predict(test_rows.inputs)
        ),
        actual=test_rows.targets[plotted].astype(predicted.dtype).tolist(),
        predicted=predicted[plotted].tolist(),
        input_names=list(test_rows.input_names),
        importance=_compute_importance(model, test_rows[plotted], rng),
        **compute_metrics(test_rows, predicted),
    )


def compute_primary_error(rows: ValidatedDataset, predicted: Floats) -> float:
    if rows.grades is None:
        return _root_mean_square(predicted - rows.targets)
    return float(np.mean(predicted != rows.targets))


def _compute_score_metrics(rows: ValidatedDataset, predicted: Floats) -> dict[str, Any]:
    actual = rows.targets
    absolute_errors = np.abs(predicted - actual)
    rmse = _root_mean_square(absolute_errors)
    return {
        "rmse": rmse,
        "mae": float(absolute_errors.mean()),
        "worst_relative_error": float(np.max(absolute_errors / np.abs(actual)))
        if actual.all()
        else None,
        "r2": float(1 - rmse**2 / actual.var()) if np.ptp(actual) > 0 else None,
    }


def _compute_grade_metrics(rows: ValidatedDataset, predicted: Floats) -> dict[str, Any]:
    grades = list(rows.grades or ())
    confusion = np.zeros((len(grades), len(grades)), int)
    np.add.at(confusion, (rows.targets.astype(int), predicted.astype(int)), 1)
    agreement = float(np.trace(confusion) / len(rows))
    return {"grades": grades, "agreement": agreement, "confusion": confusion.tolist()}


def _compute_importance(
    model: Model, rows: ValidatedDataset, rng: np.random.Generator
) -> list[float]:
    expected = encode_targets(rows.targets, model.codes)

    def compute_error(column: int, values: Floats) -> float:
        inputs = rows.inputs.copy()
        inputs[:, column] = values
        return _root_mean_square(model.compute_outputs(inputs) - expected)

    baseline = _root_mean_square(model.compute_outputs(rows.inputs) - expected)
    increases = [
        np.mean(
            [
                compute_error(column, rng.permutation(values)) - baseline
                for _ in range(SHUFFLE_COUNT)
            ]
        )
        for column, values in enumerate(rows.inputs.T)
    ]
    return [max(0.0, float(increase)) for increase in increases]


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.square(values).mean()))
