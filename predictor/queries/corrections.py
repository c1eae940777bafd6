"""Finding sent alerts that disagree with the current marks or history."""

from collections import defaultdict
from dataclasses import dataclass

from django.utils import timezone

from core.campus.models import Student, TeachingClass
from core.outbox.models import (
    DISPATCHED_STATUSES,
    NOTIFICATION_LIFETIME,
    UNSENT_STATUSES,
    Notification,
)
from core.outbox.services.queueing import is_student_inactive
from predictor.calculation.marks import NOT_DONE, Fingerprint
from predictor.models import (
    AlertKind,
    AlertRecord,
    AlertRecordState,
    AlertRules,
    GradebookRow,
    GradebookSnapshot,
    HistoryChange,
)
from predictor.models.alerts import get_mailed_alert, get_topic
from predictor.queries.alert_history import AlertHistory, are_alerts_enabled, list_eligible_rows

CORRECTION_WINDOW = 2 * NOTIFICATION_LIFETIME  # a later correction would confuse more than help


@dataclass(frozen=True)
class OutdatedAlert:
    record: AlertRecord
    replacement: str
    """The student's current alert, which the correction will carry. Blank for a retraction."""
    is_known_wrong: bool
    """False if the marks may have been right when the alert was sent, and have changed since."""


@dataclass(frozen=True)
class CorrectionOffer:
    """One student's outdated alerts, which one message corrects together."""

    student: Student
    alerts: list[OutdatedAlert]

    @property
    def is_known_wrong(self) -> bool:
        return any(alert.is_known_wrong for alert in self.alerts)

    @property
    def listed_name(self) -> str:
        notification = self.alerts[-1].record.notification
        return notification.listed_name if notification else ""

    @property
    def replacement_label(self) -> str:
        replacement = self.alerts[-1].replacement
        return str(AlertKind(replacement).label) if replacement else ""


def list_correction_offers(teaching_class: TeachingClass) -> list[CorrectionOffer]:
    alerts_by_student = defaultdict(list)
    for alert in _find_outdated_alerts(teaching_class):
        alerts_by_student[alert.record.student].append(alert)
    return [CorrectionOffer(*item) for item in alerts_by_student.items()]


def _find_outdated_alerts(teaching_class: TeachingClass) -> list[OutdatedAlert]:
    """Return the alerts of `teaching_class` for which a correction can be sent now."""
    if not (records := _load_uncorrected_records(teaching_class)):
        return []
    latest = GradebookSnapshot.objects.get_latest(teaching_class)
    if latest is None:
        return [OutdatedAlert(record, "", is_known_wrong=True) for record in records]
    if latest.pending:
        return []
    comparison = _SnapshotComparison(latest)
    return [alert for record in records if (alert := comparison.compare_record(record))]


def _load_uncorrected_records(teaching_class: TeachingClass) -> list[AlertRecord]:
    recent = Notification.objects.filter(
        teaching_class=teaching_class,
        status__in=DISPATCHED_STATUSES,
        sent_at__gt=timezone.now() - CORRECTION_WINDOW,
    )
    if not recent.exists():
        return []
    records = (
        AlertRecord.objects.filter(notification__in=recent.exclude_suppressed())
        .exclude(correction__status__in=(*UNSENT_STATUSES, *DISPATCHED_STATUSES))
        .exclude(snapshot__is_latest=True, history_change="")
        .select_related("notification", "student", "snapshot")
    )
    return [record for record in records if not is_student_inactive(record.student)]


class _SnapshotComparison:
    """Compares sent alerts with `latest`, the current snapshot of their class."""

    def __init__(self, latest: GradebookSnapshot) -> None:
        self._latest, self._history = latest, AlertHistory.load([latest], timezone.now())
        rows = list(latest.rows.select_related("student"))
        fingerprints = latest.build_marks(rows).select_due_columns().build_fingerprints()
        self._marks: dict[int, tuple[GradebookRow, Fingerprint]] = {
            row.student_id: (row, fingerprint)
            for row, fingerprint in zip(rows, fingerprints, strict=True)
        }
        rules = AlertRules.get_effective(latest.teaching_class.course_id)
        self._eligible_ids = {
            row.student_id
            for row, is_eligible in zip(rows, list_eligible_rows(latest, rows), strict=True)
            if is_eligible and are_alerts_enabled(latest, rules)
        }
        self._states: dict[int, dict[int, AlertRecordState]] = defaultdict(dict)
        for state in self._history.records.get(latest.teaching_class_id, []):
            self._states[state.student_id][state.pk] = state

    def compare_record(self, record: AlertRecord) -> OutdatedAlert | None:
        """Return None if `record` still holds, or if its correction could only be misleading."""
        if not (state := self._states[record.student_id].get(record.pk)):
            return None
        if record.student_id not in self._marks:
            return OutdatedAlert(record, "", is_known_wrong=record.snapshot is None)
        row, fingerprint = self._marks[record.student_id]
        if not state.is_outdated(row, fingerprint):
            return None
        alert = get_mailed_alert(row)
        is_suppressed = self._history.is_suppressed(row.student_id, state.teaching_class_id, alert)
        can_replace = row.student_id in self._eligible_ids and not is_suppressed
        if get_topic(alert) == state.topic and not can_replace:
            return None
        is_superseded = any(
            other.was_sent
            and other.topic == state.topic
            and not other.is_outdated(row, fingerprint)
            for other in self._states[row.student_id].values()
            if (other.notification_id or 0) > (state.notification_id or 0)
        )
        is_known_wrong = self._was_taken_back(record, fingerprint) and not is_superseded
        return OutdatedAlert(record, alert if can_replace else "", is_known_wrong)

    def _was_taken_back(self, record: AlertRecord, fingerprint: Fingerprint) -> bool:
        """Return whether an undo, or a mark corrected on the page, outdated `record`."""
        if record.snapshot is None or record.history_change == HistoryChange.UNDONE:
            return True
        is_edit = record.snapshot != self._latest and (
            record.snapshot.upload_id == self._latest.upload_id
        )
        # Entering late work on the page does not make the earlier alert a mistake.
        has_corrected_mark = any(
            mark != NOT_DONE and mark != fingerprint.get(key)
            for key, mark in record.fingerprint.items()
        )
        return is_edit and has_corrected_mark and record.alert != AlertKind.MISSING_WORK
