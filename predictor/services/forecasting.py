"""Updating a course's forecasts, together with the alerts and mail that follow from them.

SQLite has one write lock for all workers. So a batch is read and computed without a lock, and a
short transaction saves it only if the data that it was computed from is unchanged.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence

from django.db import transaction
from django.utils import timezone

from core.i18n import TranslatableText
from predictor.calculation import forecast
from predictor.calculation.forecast import ForecastResult
from predictor.calculation.history import NoForecastError
from predictor.calculation.other_courses import summarize_work
from predictor.emails.alerts import AlertContext
from predictor.models import AlertRules, GradebookRow, GradebookSnapshot, InputSet, lock_course
from predictor.models.gradebooks import nan_to_none
from predictor.parsers.gradebook import MarkColumn
from predictor.queries.alert_history import are_alerts_enabled
from predictor.queries.pooling import compute_pool_digest
from predictor.queries.training_data import load_snapshot_forecaster
from predictor.queries.transcript_inputs import load_term_forecasts
from predictor.services.alerts import AlertBatch, withdraw_obsolete_retractions
from predictor.services.holds import get_class_hold_reason
from predictor.services.model_selection import ModelNotTrainedError, ModelSelector

# The classes of a batch share their queries and one transaction.
CLASS_BATCH_SIZE = 20
STUDENT_BATCH_SIZE = 1000  # a larger class is a batch of its own

_FORECAST_FIELDS = ("predicted", "low", "high", "total", "fail_probability")
_VERSION_FIELDS = ("revision", "student_count")  # erasing a student changes only the count
_SNAPSHOT_FIELDS = (
    "input_set",
    "model",
    "no_forecast_reason",
    "pooled_model",
    "pooling_reason",
    "pool_digest",
    "release_after",
    "forecast_full_marks",
    "warned_count",
    "watched_count",
    "pending",
)


def update_course_forecasts(
    course_id: int, report_progress: Callable[[float], None]
) -> set[InputSet]:
    """Forecast the course's pending classes. Return the input sets that need training first."""
    pending, untrained = PendingForecasts(course_id), set()
    batches = list(pending.split_into_batches())
    for index, snapshot_ids in enumerate(batches):
        while True:
            report_progress(index / len(batches))
            batch = ForecastBatch(pending, snapshot_ids)
            if batch.save_if_current():
                break
        untrained |= batch.untrained
    return untrained


class PendingForecasts:
    """A course's pending snapshots, with the rules and models to forecast them by."""

    def __init__(self, course_id: int) -> None:
        self.course_id = course_id
        # Revisions are read first. Whoever changes the rules or the models afterwards increments
        # them and queues another job.
        snapshots = GradebookSnapshot.objects.for_course(course_id).filter(pending=True)
        versions = list(snapshots.order_by("pk").values_list("pk", *_VERSION_FIELDS))
        self.revisions = {pk: revision for pk, revision, _ in versions}
        self._student_counts = {pk: student_count for pk, _, student_count in versions}
        self.rules, self.models = AlertRules.get_effective(course_id), ModelSelector(course_id)

    def split_into_batches(self) -> Iterator[list[int]]:
        """Yield the snapshots' ids, in batches within both size limits."""
        batch: list[int] = []
        for pk in self._student_counts:
            student_count = sum(self._student_counts[member] for member in (*batch, pk))
            if batch and (len(batch) == CLASS_BATCH_SIZE or student_count > STUDENT_BATCH_SIZE):
                yield batch
                batch = []
            batch.append(pk)
        if batch:
            yield batch


class ForecastBatch:
    """The forecasts and mail of some pending snapshots, computed but not yet saved."""

    def __init__(self, pending: PendingForecasts, snapshot_ids: Sequence[int]) -> None:
        self.untrained: set[InputSet] = set()
        self._course_id = pending.course_id
        self._contexts: list[AlertContext] = []
        self._versions: dict[int, list[int]] = {}
        for context in _load_contexts(pending, snapshot_ids):
            version = [getattr(context.snapshot, name) for name in _VERSION_FIELDS]
            try:
                _apply_forecast(context, pending.models)
            except ModelNotTrainedError as error:
                self.untrained.add(error.input_set)
            else:
                self._contexts.append(context)
                self._versions[context.snapshot.pk] = version
        mailed = [
            context
            for context in self._contexts
            if are_alerts_enabled(context.snapshot, context.rules)
        ]
        self._alerts = AlertBatch(mailed) if mailed else None

    def save_if_current(self) -> bool:
        """Save everything and return True, or save nothing and return False if it is stale."""
        if not self._contexts:
            return True
        with transaction.atomic():
            lock_course(self._course_id)
            if not self._is_current():
                return False
            _store_forecasts([row for context in self._contexts for row in context.rows])
            for context in self._contexts:
                context.snapshot.save(update_fields=_SNAPSHOT_FIELDS)
                if not are_alerts_enabled(context.snapshot, context.rules):
                    withdraw_obsolete_retractions(context)
            if self._alerts:
                self._alerts.save()
        return True

    def _is_current(self) -> bool:
        pending = GradebookSnapshot.objects.filter(pk__in=self._versions, pending=True)
        versions = {pk: version for pk, *version in pending.values_list("pk", *_VERSION_FIELDS)}
        return versions == self._versions and (self._alerts is None or self._alerts.is_current())


def _load_contexts(pending: PendingForecasts, snapshot_ids: Sequence[int]) -> list[AlertContext]:
    stored = (
        GradebookSnapshot.objects.filter(pk__in=snapshot_ids, pending=True)
        .select_related("teaching_class__term", "teaching_class__course", "uploaded_by")
        .prefetch_related("teaching_class__teachers", "uploaded_by__grants")
        .order_by("pk")
    )
    snapshots = {
        snapshot.pk: snapshot
        for snapshot in stored
        if snapshot.revision == pending.revisions[snapshot.pk]
    }
    rows = defaultdict(list)
    term_forecasts = load_term_forecasts(snapshots.values())
    for row in GradebookRow.objects.filter(snapshot__in=snapshots).select_related("student"):
        row.snapshot = snapshots[row.snapshot_id]
        row.transcript_forecast = term_forecasts.get(
            (row.snapshot.teaching_class_id, row.student_id)
        )
        rows[row.snapshot_id].append(row)
    weights = pending.rules.coursework_weights
    return [
        AlertContext(
            snapshot,
            rows[pk],
            snapshot.build_marks(rows[pk]).select_due_columns().with_weights(weights),
            pending.rules,
        )
        for pk, snapshot in snapshots.items()
    ]


def _apply_forecast(context: AlertContext, models: ModelSelector) -> None:
    """Set the forecast's fields on the snapshot and rows of `context`, without saving them."""
    snapshot = context.snapshot
    snapshot.input_set = snapshot.model = snapshot.no_forecast_reason = None
    snapshot.pooled_model = snapshot.pooling_reason = snapshot.release_after = None
    try:
        result = _compute_result(context, models)
    except NoForecastError as error:
        result = forecast.build_result_without_forecast(context.due)
        snapshot.no_forecast_reason = error.message.to_json()
    for name in _FORECAST_FIELDS:
        for row, value in zip(context.rows, getattr(result, name).tolist(), strict=True):
            setattr(row, name, nan_to_none(value))
    ranks = forecast.compute_risk_ranks(context.due, result)
    for row, alert, rank in zip(context.rows, result.alerts, ranks, strict=True):
        row.alert, row.risk_rank = alert, rank if context.due.is_work.any() else None
    if are_alerts_enabled(snapshot, context.rules) and not get_class_hold_reason(context):
        snapshot.release_after = timezone.now() + context.rules.send_delay
    snapshot.update_counts(context.rows)
    snapshot.pending = False


def _compute_result(context: AlertContext, models: ModelSelector) -> ForecastResult:
    snapshot, due = context.snapshot, context.due
    try:
        inputs, selected = models.select_model(snapshot, due)
        snapshot.input_set = selected.input_set
        if selected.input_set.training_error:
            reason = TranslatableText.from_json(selected.input_set.training_error)
            raise NoForecastError(reason.text, **reason.params)
    except NoForecastError as error:
        if not error.allows_other_courses:
            raise
        return _compute_pooled_result(context, models, error)
    assert selected.forecaster, "an input set without a training error has a model"
    forecast.check_scales(inputs, selected.forecaster)
    inputs, selected = models.try_transcript_input(snapshot, inputs, selected)
    assert selected.forecaster, "a further input is chosen only if it has a model"
    snapshot.input_set = selected.input_set
    context.target = due.target or selected.target
    context.inputs, context.forecaster = inputs, selected.forecaster
    snapshot.model, snapshot.forecast_full_marks = selected.model, context.target.full_marks
    return forecast.compute_forecast(due, inputs, selected.forecaster, context.thresholds)


def _compute_pooled_result(
    context: AlertContext, models: ModelSelector, own_error: NoForecastError
) -> ForecastResult:
    """Forecast from other courses, or raise `own_error` if they give no model either."""
    snapshot, due = context.snapshot, context.due
    snapshot.pooling_reason = own_error.message.to_json()
    snapshot.pool_digest = compute_pool_digest(models.pool)
    if not (due.is_work.any() and (model := models.select_pooled_model(snapshot))):
        raise own_error
    snapshot.pooled_model = model
    # Another course's full marks say nothing about this one's.
    context.target = due.target or MarkColumn("", snapshot.forecast_target, 100)
    snapshot.forecast_full_marks = context.target.full_marks
    forecaster = load_snapshot_forecaster(snapshot)
    assert forecaster, "select_pooled_model returns only a model that has parameters"
    return forecast.compute_forecast(due, summarize_work(due), forecaster, context.thresholds)


def _store_forecasts(rows: Sequence[GradebookRow]) -> None:
    # An upsert of 1,000 stored rows takes 0.2 s, and `bulk_update` 1.3 s.
    GradebookRow.objects.bulk_create(
        rows,
        update_conflicts=True,
        unique_fields=["pk"],
        update_fields=[*_FORECAST_FIELDS, "alert", "risk_rank", "transcript_forecast"],
    )
