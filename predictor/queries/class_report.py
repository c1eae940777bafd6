"""The data of a class's page: its latest marks, and how accurate its forecasts turned out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from django.utils.translation import gettext as _

from core.i18n import join_list
from core.outbox.models import Notification, NotificationStatus
from core.training.models import TrainingMethod
from numerics.forecasting import Forecaster
from predictor.emails.alerts import format_mark
from predictor.models import (
    AlertKind,
    AlertRules,
    ColumnMatch,
    GradebookRow,
    GradebookSnapshot,
)
from predictor.models.gradebooks import nan_to_none
from predictor.queries import training_data
from predictor.queries.cases import get_referral_statuses

type TableRecord = dict[str, Any]


class ClassReport:
    """Forecasts, results and errors are in points of the target, as students' mail gives them."""

    def __init__(self, snapshot: GradebookSnapshot) -> None:
        self.snapshot = snapshot
        self.rows = list(snapshot.rows.select_related("student"))
        self.due = snapshot.build_marks(self.rows).select_due_columns()
        self.rules = AlertRules.get_effective(snapshot.teaching_class.course_id)
        self.thresholds = self.rules.thresholds.for_target(snapshot.forecast_target)

    @cached_property
    def forecaster(self) -> Forecaster | None:
        return training_data.load_snapshot_forecaster(self.snapshot)

    @property
    def encouraged_count(self) -> int:
        return sum(row.alert == AlertKind.ENCOURAGEMENT for row in self.rows)

    @property
    def totals(self) -> list[float]:
        return [row.total for row in self.rows if row.total is not None]

    @property
    def threshold_points(self) -> dict[str, float | None]:
        """The thresholds on the scale of what they are compared with: the total or the exam."""
        percents = vars(self.thresholds)
        if self.thresholds.is_weighted:
            return percents
        return {name: self.snapshot.to_points(percent) for name, percent in percents.items()}

    @property
    def error_points(self) -> dict[str, float | None]:
        """The held-out errors of the model and of forecasting the mean."""
        assert self.forecaster, "only a class with a forecast shows its errors"
        accuracy, to_points = self.forecaster.accuracy, self.snapshot.to_points
        return {"model": to_points(accuracy.rmse), "mean": to_points(accuracy.mean_rmse)}

    @property
    def input_names(self) -> str:
        return join_list(self.snapshot.input_set.input_names if self.snapshot.input_set else [], _)

    @cached_property
    def unused_headers(self) -> str:
        """The due columns that the model does not read."""
        if not (input_set := self.snapshot.input_set):
            return ""
        columns = self.due.apply_matches(ColumnMatch.get_matches(input_set.course_id)).columns
        return join_list(
            (column.header for column in columns if column.key not in input_set.keys), _
        )

    @property
    def blend_text(self) -> str:
        weights = self.forecaster.weights if self.forecaster else {}
        shares = (f"{TrainingMethod(name).label} {share:.0%}" for name, share in weights.items())
        return join_list(shares, _)

    def build_records(self) -> list[TableRecord]:
        """Return the student table's records, most at risk first."""
        class_id = self.snapshot.teaching_class_id
        notifications = Notification.objects.filter(teaching_class=class_id).order_by("pk")
        latest_mail = {
            student_id: (pk, status)
            for student_id, pk, status in notifications.values_list("student", "pk", "status")
        }
        status_labels = {status: str(label) for status, label in NotificationStatus.choices}
        case_labels = {
            student_id: str(status.label)
            for student_id, (_case_id, status) in get_referral_statuses(class_id).items()
        }
        scales = [1 if column.is_count else column.full_marks / 100 for column in self.due.columns]
        points, records = (self.due.values * scales).round(1).tolist(), []
        for index, row in sorted(
            enumerate(self.rows), key=lambda pair: _get_risk_sort_key(pair[1])
        ):
            mail_id, status = latest_mail.get(row.student_id, (None, ""))
            marks = list(map(nan_to_none, points[index]))
            records.append(
                _build_identity_cells(row)
                | {
                    "alert": row.alert,
                    "risk_rank": row.risk_rank,
                    "predicted": row.predicted_points,
                    "range": _format_range(row),
                    "total": row.total,
                    "fail_probability": row.fail_probability,
                    "result": row.result_points,
                    "mail": status_labels.get(status),
                    "mail_id": mail_id,
                    "case": case_labels.get(row.student_id),
                    "marks": marks,
                    "mark_texts": [
                        format_mark(self.due, index, column) if mark is None else f"{mark:g}"
                        for column, mark in enumerate(marks)
                    ],
                }
            )
        return records


@dataclass(frozen=True)
class ForecastAccuracy:
    """A finished class's last forecasts beside its results, in points of the exam."""

    forecast_snapshot: GradebookSnapshot
    records: list[TableRecord]

    @classmethod
    def from_snapshot(
        cls, finished: GradebookSnapshot, rows: Sequence[GradebookRow]
    ) -> Self | None:
        """Return None if no student has both a forecast and a result."""
        snapshots = finished.teaching_class.snapshots.exclude(model=None, pooled_model=None)
        if not (forecast_snapshot := snapshots.first()):
            return None
        forecasts = {row.student_id: row for row in forecast_snapshot.rows.all()}
        records = [
            _build_identity_cells(row)
            | {
                "predicted": finished.to_points(forecast.predicted),
                "result": row.result_points,
                "residual": finished.to_points(row.result - forecast.predicted),
                "is_in_range": (forecast.low or 0) <= row.result <= (forecast.high or 0),
            }
            for row in rows
            if (forecast := forecasts.get(row.student_id))
            and forecast.predicted is not None
            and row.result is not None
        ]
        return cls(forecast_snapshot, records) if records else None

    def get_column(self, name: str) -> list[float]:
        return [record[name] for record in self.records]

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean(np.square(self.get_column("residual")))))

    @property
    def coverage(self) -> float:
        """The share of results that fell within their forecast's range."""
        return float(np.mean(self.get_column("is_in_range")))

    @property
    def outliers(self) -> list[TableRecord]:
        outside = (record for record in self.records if not record["is_in_range"])
        return sorted(outside, key=lambda record: -abs(record["residual"]))


def _build_identity_cells(row: GradebookRow) -> TableRecord:
    return {"row": row, "number": row.student.number, "name": row.name}


def _format_range(row: GradebookRow) -> str | None:
    return None if row.low is None else f"{row.low_points:.0f}–{row.high_points:.0f}"


def _get_risk_sort_key(row: GradebookRow) -> tuple[bool, bool, float, str]:
    if row.risk_rank and not row.snapshot.has_forecast:
        return row.exempt, False, row.risk_rank, row.student.number
    mark = next((value for value in (row.total, row.result) if value is not None), np.inf)
    return row.exempt, row.alert != AlertKind.MISSING_WORK, mark, row.student.number
