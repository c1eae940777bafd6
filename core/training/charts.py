"""Charts of a model's training error, predictions and input importance."""

from collections.abc import Mapping, Sequence
from typing import Any

from django.utils.translation import gettext as _

from core.training.models import TrainingMethod
from core.ui import charts

_LOG_SCALE_RATIO = 100  # over a smaller range, a logarithmic axis may have only one tick


def build_error_curve_chart(curves: Sequence[Mapping[str, Any]]) -> charts.Figure | None:
    stage_labels = {"swarm": _("swarm"), "gradient": _("gradient")}
    series = {
        f"{TrainingMethod(curve['method']).label} · {stage_labels[curve['stage']]}": (
            [step for step, _error in curve["points"]],
            [error for _step, error in curve["points"]],
        )
        for curve in curves
    }
    if not (errors := [error for _steps, values in series.values() for error in values]):
        return None
    use_log_scale = max(errors) > _LOG_SCALE_RATIO * min(errors)
    return charts.build_line_chart(series, x=_("Step"), y=_("Training error"), log=use_log_scale)


def build_prediction_chart(assessment: Mapping[str, Any]) -> charts.Figure:
    return charts.build_parity_plot(
        assessment["actual"], assessment["predicted"], x=_("Actual"), y=_("Predicted")
    )


def build_importance_chart(names: Sequence[str], error_increases: Sequence[float]) -> charts.Figure:
    values, labels = zip(
        *sorted(zip(error_increases, names, strict=True), reverse=True), strict=True
    )
    return charts.build_bar_chart(labels, values, x=_("Rise in error when the input is shuffled"))
