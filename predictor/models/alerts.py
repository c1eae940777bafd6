"""The alerts raised for each student, and the addresses that they may be sent to."""

from datetime import datetime
from typing import NamedTuple

from django.db import models
from django.db.models import F, Q
from django.utils import timezone

from core.campus.models import Student, TeachingClass
from core.outbox.models import (
    DISPATCHED_STATUSES,
    UNSENT_STATUSES,
    Notification,
    NotificationStatus,
)
from predictor.calculation.forecast import LOW_ALERTS
from predictor.calculation.marks import Fingerprint, is_same_fingerprint
from predictor.models.gradebooks import AlertKind, GradebookRow, GradebookSnapshot

MIN_FORECAST_CHANGE = 1.0  # percentage points; a smaller change is not worth a correction
_LAPSED_STATUSES = (NotificationStatus.WITHDRAWN, NotificationStatus.EXPIRED)


def get_topic(alert: str) -> str:
    """Return the opt-out topic of `alert`. Missing work shares the topic of warnings."""
    return AlertKind.WARNING.value if alert in LOW_ALERTS else alert


def get_mailed_alert(row: GradebookRow) -> str:
    """Return the alert of `row` if it is of a kind that is mailed, otherwise ""."""
    return "" if row.alert == AlertKind.WATCH else row.alert


class HistoryChange(models.TextChoices):
    """What happened to a finished gradebook after a forecast was made from it."""

    UNDONE = "undone"
    REPLACED = "replaced"


class AlertRecordState(NamedTuple):
    """An `AlertRecord` as plain values, with the statuses of its notification and correction."""

    pk: int
    teaching_class_id: int
    student_id: int
    snapshot_id: int | None
    fingerprint: Fingerprint
    alert: str
    forecast: float | None
    history_change: str
    created: datetime
    notification_id: int | None
    status: str | None
    sent_at: datetime | None
    correction_requested: bool
    correction_id: int | None
    correction_status: str | None

    @property
    def topic(self) -> str:
        return get_topic(self.alert)

    @property
    def was_sent(self) -> bool:
        return self.status in DISPATCHED_STATUSES

    @property
    def has_lapsed(self) -> bool:
        """Whether the notification ended unsent without a person having cancelled it."""
        return self.status in _LAPSED_STATUSES

    @property
    def was_corrected(self) -> bool:
        return self.correction_status in DISPATCHED_STATUSES

    @property
    def awaits_correction(self) -> bool:
        """Whether a correction was requested, and has been neither sent nor cancelled."""
        statuses = None, *UNSENT_STATUSES, *_LAPSED_STATUSES
        return self.correction_requested and self.correction_status in statuses

    def has_revised_marks(self, fingerprint: Fingerprint) -> bool:
        """Return whether `fingerprint` changes or omits a recorded mark, ignoring new columns."""
        # An empty fingerprint means that the marks are unknown.
        is_extension = self.fingerprint and self.fingerprint.items() <= fingerprint.items()
        return not (is_extension or is_same_fingerprint(self.fingerprint, fingerprint))

    def has_revised_forecast(self, row: GradebookRow) -> bool:
        """Return whether the recorded forecast came from removed history and `row` differs."""
        if not self.history_change:
            return False
        if row.alert != self.alert or row.total is None or self.forecast is None:
            return True
        return abs(row.total - self.forecast) >= MIN_FORECAST_CHANGE

    def is_outdated(self, row: GradebookRow, fingerprint: Fingerprint) -> bool:
        return self.has_revised_marks(fingerprint) or self.has_revised_forecast(row)


class AlertRecordQuerySet(models.QuerySet["AlertRecord"]):
    def list_states(self) -> list[AlertRecordState]:
        records = self.annotate(
            status=F("notification__status"),
            sent_at=F("notification__sent_at"),
            correction_status=F("correction__status"),
        )
        return list(map(AlertRecordState._make, records.values_list(*AlertRecordState._fields)))


class AlertRecord(models.Model):
    """The alert decided for one state of a student's marks. Deduplication reads these rows."""

    teaching_class = models.ForeignKey(TeachingClass, models.CASCADE, related_name="+")
    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    snapshot = models.ForeignKey(GradebookSnapshot, models.SET_NULL, null=True, related_name="+")
    """None after its upload is undone."""
    fingerprint = models.JSONField(default=dict)
    """The student's due marks, by column key."""
    alert = models.CharField(max_length=20, choices=AlertKind, blank=True)
    """Blank unless the alert is of a kind that is mailed."""
    forecast = models.FloatField(null=True)
    """The percentage that was compared with the thresholds."""
    evaluated = models.DateTimeField(default=timezone.now)
    """When `forecast` was last computed or verified, and so which history it depends on."""
    history_change = models.CharField(max_length=20, choices=HistoryChange, blank=True)
    notification = models.OneToOneField(Notification, models.SET_NULL, null=True, related_name="+")
    correction_requested = models.BooleanField(default=False)
    correction = models.ForeignKey(
        Notification, models.SET_NULL, null=True, db_index=False, related_name="+"
    )
    """A retraction of `notification`, or the alert that replaces it."""
    created = models.DateTimeField(default=timezone.now)

    objects = AlertRecordQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        indexes = [
            # Partial, or SQLite uses the index for "correction IS NULL", which most rows match.
            models.Index(
                fields=["correction"],
                condition=Q(correction__isnull=False),
                name="corrected_alerts",
            )
        ]

    def __str__(self) -> str:
        return f"{self.student}, {self.teaching_class}"


class ConfirmedAddress(models.Model):
    """An address from a teacher's gradebook that the office or the course's college approved."""

    teaching_class = models.ForeignKey(TeachingClass, models.CASCADE, related_name="+")
    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    address = models.CharField(max_length=254)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["teaching_class", "student", "address"], name="one_confirmed_address"
            )
        ]

    def __str__(self) -> str:
        return self.address
