"""Each student's forecast, and the alert that follows from it."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from core.i18n import N_
from core.spreadsheets.book import FloatArray
from core.spreadsheets.ignored_columns import is_total_header
from numerics.forecasting import Forecaster
from numerics.grades import compute_ranks, round_half_up
from predictor.calculation.history import NoForecastError
from predictor.calculation.marks import ClassMarks

MISSING_WORK, WARNING, ENCOURAGEMENT, WATCH = "missing_work", "warning", "encouragement", "watch"
LOW_ALERTS = (MISSING_WORK, WARNING)


@dataclass(frozen=True)
class AlertThresholds:
    """The settings that turn a forecast into an alert. All are percentages."""

    pass_mark: float = 60
    warn_below: float = 60
    encourage_above: float = 85
    watch_from: float = 30
    """A probability of failing. Many students who fail are forecast above the pass mark."""
    exam_weight: float = 100
    """The target's share of the course total. Coursework is the rest."""

    def for_target(self, target: str) -> Self:
        """Return these settings, unweighted if `target` is a total that includes coursework."""
        return replace(self, exam_weight=100) if is_total_header(target) else self

    @property
    def is_weighted(self) -> bool:
        return self.exam_weight < 100

    def compute_total(self, exam: ArrayLike, coursework: ArrayLike) -> FloatArray:
        """Return the course total, rounded to one decimal. It is `exam` if `coursework` is NaN."""
        exam = np.asarray(exam, float)
        adjustment = (1 - self.exam_weight / 100) * (np.asarray(coursework, float) - exam)
        return round_half_up(exam + np.nan_to_num(adjustment), 1)

    def compute_required_mark(self, coursework: ArrayLike) -> FloatArray:
        """Return the exam mark that would bring the course total to the pass mark."""
        shortfall = np.nan_to_num(self.pass_mark - np.asarray(coursework, float))
        return np.asarray(self.pass_mark + shortfall * (100 / self.exam_weight - 1))

    def classify_alert(self, total: float, fail_probability: float) -> str:
        """Return the kind of alert, or "" for none."""
        if total < self.warn_below:
            return WARNING
        if total > self.encourage_above:
            return ENCOURAGEMENT
        return WATCH if round(100 * fail_probability, 1) >= self.watch_from else ""


@dataclass(frozen=True)
class ForecastResult:
    """Values by student, rounded as they are shown. NaN means that there is no forecast."""

    predicted: FloatArray
    low: FloatArray
    high: FloatArray
    total: FloatArray
    """What alerts are based on: the implied course total, or else the forecast itself."""
    fail_probability: FloatArray
    alerts: list[str]


def build_result_without_forecast(due: ClassMarks) -> ForecastResult:
    """Return a result that has only the alerts for missing work, which need no model."""
    missing = np.full(len(due), np.nan)
    alerts = [MISSING_WORK if flag else "" for flag in due.has_missing_work & ~due.exempt]
    return ForecastResult(missing, missing, missing, missing, missing, alerts)


def compute_forecast(
    due: ClassMarks, inputs: ClassMarks, forecaster: Forecaster, thresholds: AlertThresholds
) -> ForecastResult:
    """Forecast a class. `due` is all its work so far, and `inputs` what `forecaster` reads."""
    has_marks = (inputs.done if inputs.is_work.any() else ~np.isnan(inputs.values)).any(axis=1)
    predicted, low, high = (
        np.where(has_marks, round_half_up(values, 1), np.nan)
        for values in forecaster.forecast(inputs.values, inputs.excused_gaps)
    )
    total = thresholds.compute_total(predicted, due.coursework)
    required_marks = thresholds.compute_required_mark(due.coursework)
    fail_probability = round_half_up(forecaster.chance_below(predicted, required_marks), 3)
    missing_work_alerts = build_result_without_forecast(due).alerts
    alerts = [
        "" if is_exempt else missing_work or thresholds.classify_alert(*values)
        for is_exempt, missing_work, *values in zip(
            due.exempt, missing_work_alerts, total, fail_probability, strict=True
        )
    ]
    return ForecastResult(predicted, low, high, total, fail_probability, alerts)


def compute_risk_ranks(due: ClassMarks, result: ForecastResult) -> list[int]:
    """Return each student's rank, 1 being most at risk, with ties as 1, 2, 2, 4.

    The order is by forecast total, or by coursework mean if nobody has a forecast. Of those with
    no such value, students with work not done come first and the others last, before the exempt.
    """
    scores = due.coursework if np.isnan(result.total).all() else result.total
    highest = np.nanmax(scores, initial=0)
    fallback = np.where(due.not_done.any(axis=1), -1, highest + 1)
    scores = np.where(due.exempt, highest + 2, np.where(np.isnan(scores), fallback, scores))
    return list(map(int, compute_ranks(-scores)))


def check_scales(inputs: ClassMarks, forecaster: Forecaster) -> None:
    """Raise `NoForecastError` if a column's marks seem to be on another scale than in the past."""
    if indexes := forecaster.find_rescaled_columns(inputs.values):
        text = N_(
            "The marks in %(columns)s are far outside their past range, as if they were out of "
            "other full marks. State the full marks in the header, as in 作业(满分10)."
        )
        raise NoForecastError(
            text, columns=tuple(inputs.columns[index].header for index in indexes)
        )
