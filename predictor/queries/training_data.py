"""Loading a course's finished gradebooks, and the models that were trained on them."""

import json
from collections import defaultdict
from collections.abc import Sequence

from core.training.models import TrainedModel
from numerics.forecasting import Forecaster, History
from predictor.calculation.history import HistoricalGradebooks
from predictor.calculation.marks import ClassMarks, ColumnMatches
from predictor.models import ColumnMatch, GradebookRow, GradebookSnapshot, InputSet
from predictor.models.gradebooks import GradebookSnapshotQuerySet
from predictor.permissions import get_guest_classes


def get_finished_snapshots(
    course_id: int, guest_id: int | None = None
) -> GradebookSnapshotQuerySet:
    """Return the course's history. Of the guests' gradebooks it has only those of `guest_id`."""
    excluded = get_guest_classes().filter(course=course_id)
    if guest_id:
        excluded = excluded.exclude(teachers=guest_id)
    latest = GradebookSnapshot.objects.for_course(course_id).latest_per_class()
    return latest.filter(finished=True).exclude(teaching_class__in=excluded)


def load_historical_gradebooks(
    course_id: int, matches: ColumnMatches, guest_id: int | None = None
) -> HistoricalGradebooks:
    """Return the course's history. Each term is identified by the ordinal of its first day."""
    finished = get_finished_snapshots(course_id, guest_id).select_related("teaching_class__term")
    snapshots = list(finished.order_by("teaching_class__term__starts", "pk"))
    return HistoricalGradebooks(
        [marks.apply_matches(matches) for marks in load_due_marks(snapshots)],
        [snapshot.teaching_class.term.starts.toordinal() for snapshot in snapshots],
    )


def load_due_marks(snapshots: Sequence[GradebookSnapshot]) -> list[ClassMarks]:
    rows = GradebookRow.objects.filter(snapshot__in=snapshots)
    rows_by_snapshot = defaultdict(list)
    for row in rows.only("snapshot", "marks", "excused", "exempt", "result", "transcript_forecast"):
        rows_by_snapshot[row.snapshot_id].append(row)
    return [
        snapshot.build_marks(rows_by_snapshot[snapshot.pk]).select_due_columns()
        for snapshot in snapshots
    ]


def load_history(input_set: InputSet) -> History:
    matches = ColumnMatch.get_matches(input_set.course_id)
    past = load_historical_gradebooks(input_set.course_id, matches, input_set.guest_id)
    return past.filter_by_target(input_set.target).build_history(input_set.keys)


def load_forecaster(model: TrainedModel) -> Forecaster:
    return Forecaster.from_json(json.loads(model.serialized_model))


def load_snapshot_forecaster(snapshot: GradebookSnapshot) -> Forecaster | None:
    """Return the model that made the forecasts of `snapshot`, if it has any."""
    if snapshot.pooled_model and snapshot.pooled_model.parameters:
        return Forecaster.from_json(snapshot.pooled_model.parameters)
    return load_forecaster(snapshot.model) if snapshot.model else None
