"""Forecasts of a result from marks so far, with an interval and a probability of failing."""

from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.forecasting.forecaster import Forecaster, Forecasts, HeldOutAccuracy
from numerics.forecasting.history import History
from numerics.forecasting.training import MIN_STUDENTS, MODELS, NoBetterThanMeanError, fit

__all__ = [
    "MIN_STUDENTS",
    "MODELS",
    "Forecaster",
    "Forecasts",
    "HeldOutAccuracy",
    "History",
    "NoBetterThanMeanError",
    "Unlearnable",
    "UnlearnableReason",
    "fit",
]
