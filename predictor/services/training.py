"""Fitting a forecaster, in the form in which the training pages store and show a model."""

import json
from dataclasses import replace

import numpy as np

from core.training.models import TrainingMethod
from core.training.sources import FitResult
from numerics.forecasting import Forecaster, History
from numerics.learning import Assessment, Progress, ProgressCallback, Recipe
from predictor.calculation.history import fit_forecaster

SOURCE_NAME = "marks"
_MAX_CHART_POINTS = 1000  # more make the chart of predicted against actual marks unreadable


def fit_model(history: History, recipe: Recipe | None, watch: ProgressCallback) -> FitResult:
    """Fit `recipe`, or the automatic blend for None. Raises `NoForecastError`."""
    forecaster = fit_forecaster(history, recipe or "auto", _keep_first_curve_per_stage(watch))
    method = recipe.model if recipe else TrainingMethod.AUTO
    parameters = json.dumps(forecaster.to_json())
    return FitResult(method, parameters, _build_assessment(forecaster), recipe)


def _keep_first_curve_per_stage(watch: ProgressCallback) -> ProgressCallback:
    """Wrap `watch` to report later fits as "refit", as their dozens of curves would overlap."""
    last_steps: dict[str, float] = {}

    def forward_progress(progress: Progress) -> None:
        stage = progress.stage
        is_first_fit = stage not in last_steps or progress.step == last_steps[stage] + 1
        last_steps[stage] = progress.step if is_first_fit else np.inf
        watch(progress if is_first_fit else replace(progress, stage="refit"))

    return forward_progress


def _build_assessment(forecaster: Forecaster) -> Assessment:
    accuracy, row_count = forecaster.accuracy, len(forecaster.accuracy.actual)
    stride = -(-row_count // _MAX_CHART_POINTS)
    variance = float(np.var(accuracy.actual))
    return Assessment(
        train_rows=forecaster.student_count,
        held_out_rows=row_count,
        hidden=None,
        components=None,
        error=accuracy.rmse,
        least_squares_error=accuracy.least_squares_rmse,
        actual=accuracy.actual[::stride],
        predicted=accuracy.predicted[::stride],
        input_names=forecaster.input_names,
        importance=forecaster.importance,
        rmse=accuracy.rmse,
        r2=1 - accuracy.rmse**2 / variance if variance else None,
    )
