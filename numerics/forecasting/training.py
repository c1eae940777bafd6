"""Fitting a forecaster and measuring its accuracy on held-out students."""

from collections.abc import Sequence
from enum import StrEnum
from typing import cast

import numpy as np

from numerics.arrays import Floats, Mask
from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.forecasting import scale_check
from numerics.forecasting.ensemble import Ensemble, build_default_recipe, build_folds, cross_fit
from numerics.forecasting.forecaster import Forecaster, HeldOutAccuracy
from numerics.forecasting.history import History
from numerics.forecasting.intervals import ResidualDistribution
from numerics.learning.imputation import Imputer
from numerics.networks import fitting
from numerics.networks.progress import ProgressCallback, scale_progress
from numerics.networks.recipe import Recipe

MODELS = ("auto", "least-squares", "bp", "pso-bp", "algebraic")
AUTO_MODELS = ("least-squares", "bp", "pso-bp")
MIN_STUDENTS = 30  # fewer give too few held-out residuals for an interval
MIN_LATER_STUDENTS = 20  # an error measured on fewer is mostly noise
MIN_GAIN = 0.02
"""The minimum relative improvement over the error of predicting the mean."""
CHANCE_GAIN = 2.0
"""Divided by n, the improvement that noise seldom exceeds on n students (a χ² of 4)."""


class ForecastReason(StrEnum):
    NO_BETTER_THAN_MEAN = "no_better_than_mean"


class NoBetterThanMeanError(Unlearnable):
    def __str__(self) -> str:
        return (
            "The marks forecast no better than the past mean does: an error of "
            "{rmse:.1f} points against {mean_rmse:.1f}."
        ).format(**self.params)


def fit(
    history: History,
    model: str | Recipe = "auto",
    seed: int = 0,
    watch: ProgressCallback | None = None,
) -> Forecaster:
    """Fit a forecaster to `history`. Raise `Unlearnable` if no forecast should be made."""
    models, history = _resolve_recipes(model), history.to_canonical_order()
    _validate_history(history)
    later = _select_later_terms(history)
    with fitting.limit_blas_threads():
        first_fraction = 0.5 if later.any() else 1
        ensemble, held_out = cross_fit(
            history, models, seed, scale_progress(watch, 0, first_fraction)
        )
        accuracy = _evaluate_accuracy(history, build_folds(history), held_out, on_later_term=False)
        if later.any():
            predicted = _back_test(
                history, later, models, seed, scale_progress(watch, first_fraction, 1)
            )
            accuracy = _evaluate_accuracy(history, [later], predicted, on_later_term=True)
        importance = _compute_importance(ensemble, history, seed)
    return Forecaster(
        input_names=list(history.input_names),
        student_count=len(history),
        accuracy=accuracy,
        importance=importance,
        ensemble=ensemble,
        residuals=ResidualDistribution.fit(history.targets - held_out, history.terms),
        column_summaries=scale_check.summarize_columns(history.marks),
    )


def predict_least_squares(past: History, marks: Floats) -> Floats:
    """Return the baseline forecast: ordinary least squares, with mean imputation."""
    means = Imputer.fit(past.marks).means
    train, test = (np.where(np.isnan(values), means, values) for values in (past.marks, marks))
    linear = fitting.fit_network(train, past.targets[:, None], Recipe("least-squares")).network
    return linear.predict(test)[:, 0].clip(0, 100)


def compute_rmse(predicted: Floats, actual: Floats) -> float:
    return float(np.sqrt(np.mean((predicted - actual) ** 2)))


def _resolve_recipes(model: str | Recipe) -> list[Recipe]:
    if isinstance(model, Recipe):
        return [model]
    if model not in MODELS:
        raise ValueError(f"model must be one of {MODELS}, got {model!r}")
    return [build_default_recipe(name) for name in (AUTO_MODELS if model == "auto" else (model,))]


def _compute_importance(ensemble: Ensemble, history: History, seed: int) -> list[float]:
    shuffled = history[np.random.default_rng(seed).permutation(len(history))]

    def compute_error(permuted: Mask) -> float:
        marks = np.where(permuted, shuffled.marks, history.marks)
        excused = np.where(permuted, shuffled.excused, history.excused)
        return compute_rmse(ensemble.predict(marks, excused), history.targets)

    columns = np.eye(len(history.input_names), dtype=bool)
    baseline = compute_error(np.zeros_like(columns[0]))
    return [max(0.0, compute_error(column) - baseline) for column in columns]


def _validate_history(history: History) -> None:
    if len(history) < MIN_STUDENTS:
        raise Unlearnable(
            UnlearnableReason.TOO_FEW_ROWS, {"needed": MIN_STUDENTS, "rows": len(history)}
        )
    if np.ptp(history.targets) == 0:
        raise Unlearnable(UnlearnableReason.CONSTANT_TARGET)
    if np.ptp(np.nan_to_num(history.marks, nan=-1), axis=0).sum() == 0:
        raise Unlearnable(UnlearnableReason.CONSTANT_INPUTS)


def _select_later_terms(history: History) -> Mask:
    """Return the mask of the fewest latest terms that suffice as a test set. It may be empty."""
    for term in np.unique(history.terms)[::-1]:
        later: Mask = history.terms >= term
        if later.sum() >= MIN_LATER_STUDENTS and (~later).sum() >= MIN_STUDENTS:
            return later
    return np.zeros(len(history), dtype=bool)


def _back_test(
    history: History,
    later: Mask,
    models: Sequence[Recipe],
    seed: int,
    watch: ProgressCallback | None,
) -> Floats:
    ensemble, _ = cross_fit(history[~later], models, seed, watch)
    return ensemble.predict(history.marks, history.excused)


def _evaluate_accuracy(
    history: History, splits: list[Mask], predicted: Floats, *, on_later_term: bool
) -> HeldOutAccuracy:
    """Return the accuracy on the test rows of `splits`. Raise if the mean does as well."""
    linear, mean = np.empty((2, len(history)))
    for test in splits:
        linear[test] = predict_least_squares(history[~test], history.marks[test])
        mean[test] = history.targets[~test].mean()
    tested = np.any(splits, axis=0)
    actual = history.targets[tested]
    error, linear_error, mean_error = (
        compute_rmse(values[tested], actual) for values in (predicted, linear, mean)
    )
    if error >= (1 - max(MIN_GAIN, CHANCE_GAIN / len(history))) * mean_error:
        reason = cast(UnlearnableReason, ForecastReason.NO_BETTER_THAN_MEAN)
        raise NoBetterThanMeanError(reason, {"rmse": error, "mean_rmse": mean_error})
    forecasts = predicted[tested].tolist()
    return HeldOutAccuracy(
        error, linear_error, mean_error, on_later_term, actual.tolist(), forecasts
    )
