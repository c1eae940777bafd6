"""A class's marks as they stood at each upload, with the forecasts made from them."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student, TeachingClass, User
from core.training.models import TrainedModel
from core.uploads.models import Upload
from predictor.calculation import forecast
from predictor.calculation.marks import ClassMarks, convert_to_points
from predictor.models.courses import InputSet
from predictor.parsers.gradebook import MarkColumn


class AlertKind(models.TextChoices):
    MISSING_WORK = forecast.MISSING_WORK, _("Missing work")
    WARNING = forecast.WARNING, _("Warning")
    WATCH = forecast.WATCH, _("Watch")
    ENCOURAGEMENT = forecast.ENCOURAGEMENT, _("Encouragement")


def get_alert_style(alert: str) -> str:
    """Return the tone of the badge of `alert`."""
    return {forecast.WATCH: "warn", forecast.ENCOURAGEMENT: "good"}.get(alert, "bad")


class PooledModel(models.Model):
    """A model of other courses' finished gradebooks, for the courses that have no history."""

    digest = models.CharField(max_length=64, unique=True)
    """The hash of the ids of `sources`."""
    sources = models.ManyToManyField("GradebookSnapshot", related_name="pooled_models")
    target = models.TextField()
    course_count = models.PositiveIntegerField()
    parameters = models.JSONField(null=True)
    """The `Forecaster`, or None if `sources` give no model."""

    def __str__(self) -> str:
        return self.target


class GradebookSnapshotQuerySet(models.QuerySet["GradebookSnapshot"]):
    def latest_per_class(self) -> Self:
        return self.filter(is_latest=True)

    def get_latest(self, teaching_class: TeachingClass) -> GradebookSnapshot | None:
        return self.latest_per_class().filter(teaching_class=teaching_class).first()

    def in_progress(self) -> Self:
        return self.filter(is_latest=True, finished=False)

    def for_course(self, course_id: int) -> Self:
        return self.filter(teaching_class__course=course_id)


class GradebookSnapshot(models.Model):
    """One class's marks after an upload, or after a correction on a student's page."""

    teaching_class = models.ForeignKey(TeachingClass, models.PROTECT, related_name="snapshots")
    upload = models.ForeignKey(Upload, models.SET_NULL, null=True, related_name="+")
    """A correction keeps the upload of the marks that it corrected, and is undone with it."""
    uploaded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None for a load by command. A correction does not change it."""
    created = models.DateTimeField(default=timezone.now)
    is_latest = models.BooleanField(default=True)
    restored = models.BooleanField(default=False)
    """Whether it became the latest again through an undo."""
    predates_mail_server = models.BooleanField(default=False)
    """Whether no mail server was set at its upload, so that the uploader expected no mail."""

    columns = models.JSONField()
    target = models.TextField(blank=True)
    """The header of the column to forecast, if the file has it or the upload named it."""
    target_full_marks = models.FloatField(null=True)
    finished = models.BooleanField()
    implausible_reason = models.JSONField(null=True)
    """A `TranslatableText` that names inputs which may be misread. It holds the class's mail."""

    pending = models.BooleanField(default=False)
    """Whether its forecasts have yet to be computed, or recomputed."""
    revision = models.PositiveIntegerField(default=0)
    """Incremented on invalidation, so that a worker with stale data stores nothing."""
    input_set = models.ForeignKey(InputSet, models.SET_NULL, null=True, related_name="+")
    model = models.ForeignKey(TrainedModel, models.SET_NULL, null=True, related_name="+")
    no_forecast_reason = models.JSONField(null=True)
    pooled_model = models.ForeignKey(PooledModel, models.SET_NULL, null=True, related_name="+")
    """Set instead of `model` if the forecasts come from other courses."""
    pooling_reason = models.JSONField(null=True)
    """The `TranslatableText` that says why the course's own history was not used."""
    pool_digest = models.CharField(max_length=64, blank=True)
    """Identifies the campus's finished gradebooks when the class last had no model of its own."""
    transcript_digest = models.CharField(max_length=64, blank=True)
    """If it is finished, identifies the transcripts behind its rows' `transcript_forecast`."""
    release_after = models.DateTimeField(null=True)
    """When students may see its forecasts. None while they need a person's approval."""
    forecast_full_marks = models.FloatField(default=100)
    """The scale on which pages and mail show forecasts: the target's, or else the past target's."""

    student_count = models.PositiveIntegerField(default=0)
    warned_count = models.PositiveIntegerField(default=0)
    watched_count = models.PositiveIntegerField(default=0)

    objects = GradebookSnapshotQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["teaching_class"], condition=Q(is_latest=True), name="one_latest_snapshot"
            )
        ]

    def __str__(self) -> str:
        return f"{self.teaching_class} #{self.pk}"

    @property
    def version(self) -> str:
        """A value that changes whenever the class's marks or forecasts do."""
        return f"{self.pk}.{self.revision}"

    @property
    def has_forecast(self) -> bool:
        return bool(self.model_id or self.pooled_model_id)

    @property
    def forecast_target(self) -> str:
        """The header of what was forecast, or "" if there is no forecast or input set."""
        if self.pooled_model:
            return self.target or self.pooled_model.target
        return self.input_set.target if self.input_set else ""

    @property
    def mark_columns(self) -> list[MarkColumn]:
        return [MarkColumn(**column) for column in self.columns]

    def build_marks(self, rows: Sequence[GradebookRow]) -> ClassMarks:
        columns = self.mark_columns
        shape = len(rows), len(columns)
        full_marks = self.target_full_marks
        return ClassMarks(
            columns,
            np.array([row.marks for row in rows], dtype=float).reshape(shape),
            np.array([row.excused for row in rows], dtype=bool).reshape(shape),
            np.array([row.exempt for row in rows], dtype=bool),
            np.array([row.result for row in rows], dtype=float),
            MarkColumn("", self.target, full_marks) if full_marks else None,
            transcript_forecasts=np.array([row.transcript_forecast for row in rows], dtype=float),
        )

    def update_counts(self, rows: Iterable[GradebookRow]) -> None:
        alert_counts = Counter(row.alert for row in rows)
        self.student_count, self.watched_count = alert_counts.total(), alert_counts[AlertKind.WATCH]
        self.warned_count = sum(alert_counts[alert] for alert in forecast.LOW_ALERTS)

    def to_points(self, percent: float | None) -> float | None:
        """Return a forecast or a result, which is stored as a percentage, on the target's scale."""
        return None if percent is None else convert_to_points(percent, self.forecast_full_marks)


class GradebookRowQuerySet(models.QuerySet["GradebookRow"]):
    def visible_to(self, user: User) -> Self:
        if user.is_office:  # avoids subqueries that list every class and student
            return self
        classes, students = TeachingClass.objects.visible_to(user), Student.objects.visible_to(user)
        return self.filter(Q(snapshot__teaching_class__in=classes) | Q(student__in=students))

    def in_latest_snapshots(self) -> Self:
        return self.filter(snapshot__is_latest=True)


class GradebookRow(models.Model):
    """One student's marks. Its name and address are the file's, and never reach the roster."""

    snapshot = models.ForeignKey(GradebookSnapshot, models.CASCADE, related_name="rows")
    student = models.ForeignKey(Student, models.PROTECT, related_name="+")
    name = models.TextField(blank=True)
    email = models.CharField(max_length=254, blank=True, db_index=True)
    email_confirmed = models.BooleanField(default=False)
    """Whether `email` came from the office, the course's college or a load by command."""
    exempt = models.BooleanField(default=False)
    marks = models.JSONField()
    excused = models.JSONField()
    result = models.FloatField(null=True)

    transcript_forecast = models.FloatField(null=True)
    """The start-of-term forecast, from earlier terms only. A model may read it as an input."""
    predicted = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    total = models.FloatField(null=True)
    fail_probability = models.FloatField(null=True)
    risk_rank = models.PositiveIntegerField(null=True)
    """The rank in the class, 1 being most at risk. It needs no forecast."""
    alert = models.CharField(max_length=20, choices=AlertKind, blank=True)

    objects = GradebookRowQuerySet.as_manager()

    FILE_FIELDS = (
        "student_id",
        "name",
        "email",
        "email_confirmed",
        "exempt",
        "marks",
        "excused",
        "result",
    )
    """The fields that come from the file, as opposed to the forecast."""

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["snapshot", "student"], name="one_row_per_student")
        ]
        indexes = [
            models.Index(fields=["snapshot", "alert", "fail_probability"], name="rows_by_alert"),
            models.Index(fields=["student", "alert", "snapshot"], name="rows_by_student_alert"),
        ]

    def __str__(self) -> str:
        return self.name or self.student.number

    def get_absolute_url(self) -> str:
        return reverse("predictor:student", args=[self.snapshot.teaching_class_id, self.student_id])

    @property
    def alert_style(self) -> str:
        return get_alert_style(self.alert)

    @property
    def address(self) -> str:
        return self.student.email or self.email

    @property
    def predicted_points(self) -> float | None:
        return self.snapshot.to_points(self.predicted)

    @property
    def low_points(self) -> float | None:
        return self.snapshot.to_points(self.low)

    @property
    def high_points(self) -> float | None:
        return self.snapshot.to_points(self.high)

    @property
    def result_points(self) -> float | None:
        return self.snapshot.to_points(self.result)

    @property
    def fail_probability_text(self) -> str:
        return "" if self.fail_probability is None else format_probability(self.fail_probability)


def format_probability(probability: float) -> str:
    """Format a probability as a percentage, but never as 0% or 100%: no result is certain."""
    return "< 1%" if probability < 0.01 else "> 99%" if probability > 0.99 else f"{probability:.0%}"


def nan_to_none(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
