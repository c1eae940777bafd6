"""Charts of a class's forecasts and of one student's marks."""

from collections.abc import Sequence

import numpy as np
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from core.ui import charts
from predictor.calculation.forecast import AlertThresholds
from predictor.calculation.marks import ClassMarks, compute_row_means
from predictor.models import GradebookRow
from predictor.models.gradebooks import nan_to_none

_BIN_EDGES = (0, 30, 40, 50, 60, 70, 80, 90, 101)
_BIN_LABELS = ("< 30%", "30–39", "40–49", "50–59", "60–69", "70–79", "80–89", "≥ 90%")


def build_distribution_chart(totals: Sequence[float], thresholds: AlertThresholds) -> charts.Figure:
    counts = np.histogram(totals, _BIN_EDGES)[0].tolist()
    colours = [charts.PALETTE[5 if edge <= thresholds.pass_mark else 0] for edge in _BIN_EDGES[1:]]
    return charts.build_column_chart(
        _BIN_LABELS, counts, y=pgettext("count", "Students"), colours=colours
    )


def build_accuracy_chart(predicted: Sequence[float], results: Sequence[float]) -> charts.Figure:
    return charts.build_parity_plot(predicted, results, x=_("Forecast"), y=_("Actual mark"))


def build_class_comparison_chart(due: ClassMarks, row_index: int) -> charts.Figure | None:
    work = due.select_columns([column.key for column in due.columns if not column.is_count])
    if not work.columns:
        return None
    series = {
        _("This student"): work.values[row_index],
        _("Class mean"): compute_row_means(work.values[~work.exempt].T),
    }
    return charts.build_grouped_column_chart(
        [column.header for column in work.columns],
        {name: list(map(nan_to_none, values.round(1))) for name, values in series.items()},
        y=_("Out of 100"),
    )


def build_forecast_history_chart(rows: Sequence[GradebookRow]) -> charts.Figure | None:
    """Chart one student's `rows`, oldest first and each with a forecast, on the latest's scale."""
    if not rows:
        return None
    snapshot = rows[-1].snapshot
    ranges = [
        [snapshot.to_points(percent) or 0 for percent in (row.predicted, row.low, row.high)]
        for row in rows
    ]
    days = [f"{timezone.localtime(row.snapshot.created):%m-%d}" for row in rows]
    top = snapshot.forecast_full_marks
    return charts.build_range_chart(days, ranges, y=_("Out of %(top)g") % {"top": top}, top=top)
