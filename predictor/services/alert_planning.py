"""Deciding which students of a class are mailed, without touching the database."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from core.outbox.models import NotificationStatus
from predictor.calculation.forecast import LOW_ALERTS
from predictor.calculation.marks import Fingerprint, is_same_fingerprint
from predictor.emails.alerts import AlertContext, PlannedAlert
from predictor.models import AlertRecord, AlertRecordState, GradebookRow, HistoryChange
from predictor.models.alerts import get_mailed_alert, get_topic
from predictor.queries.alert_history import AlertHistory, list_eligible_rows

WARNING_COOLDOWN = timedelta(days=7)  # time to act on a warning before the next one
REEVALUATION_WINDOW = timedelta(days=1)
"""How long a decision not to alert stays provisional, unless the class's mail is sent first. It
lets a teacher upload history one term at a time."""


@dataclass
class AlertPlan:
    """The changes that a class's latest forecasts make to its alert records."""

    context: AlertContext
    records: list[AlertRecord] = field(default_factory=list)
    """The records to insert, or to update where they have a primary key."""
    alerts: list[PlannedAlert] = field(default_factory=list)
    deleted_ids: list[int] = field(default_factory=list)
    overturned_ids: list[int] = field(default_factory=list)
    """Low alerts that ended because their marks or history were revised."""
    restored_ids: list[int] = field(default_factory=list)
    """Records whose upload was undone, and whose marks a later upload brought back."""
    revalidated_ids: list[int] = field(default_factory=list)
    """Records that were marked as wrong, and agree with the current forecast again."""
    obsolete_correction_ids: list[int] = field(default_factory=list)
    """Notifications that would retract an alert which the student has now."""
    low_fingerprints: dict[int, Fingerprint] = field(default_factory=dict)
    """The marks of each student who has a low alert now, by student id."""


class AlertPlanner:
    def __init__(self, context: AlertContext, history: AlertHistory, now: datetime) -> None:
        self._context, self._history, self._now = context, history, now
        self._class_id = context.snapshot.teaching_class_id
        self._plan = AlertPlan(context)

    def build_plan(self) -> AlertPlan:
        rows, records_by_student = self._context.rows, self._drop_provisional_records()
        eligibility = list_eligible_rows(self._context.snapshot, rows)
        for index, fingerprint in enumerate(self._context.due.build_fingerprints()):
            row = rows[index]
            records = self._review_records(row, fingerprint, records_by_student[row.student_id])
            # No alert from other courses' model must not suppress a later one from its own.
            is_evaluated = row.predicted is not None and not self._context.snapshot.pooled_model_id
            if eligibility[index] and (get_mailed_alert(row) or is_evaluated):
                self._plan_alert(index, fingerprint, records)
        return self._plan

    def _drop_provisional_records(self) -> defaultdict[int, list[AlertRecordState]]:
        """Delete the records within `REEVALUATION_WINDOW`, and return the rest by student id."""
        records = self._history.records.get(self._class_id, [])
        sent_times = [record.sent_at for record in records if record.was_sent and record.sent_at]
        final_until = max([self._now - REEVALUATION_WINDOW, *sent_times])
        records_by_student = defaultdict(list)
        for record in records:
            if not record.alert and record.created > final_until:
                self._plan.deleted_ids.append(record.pk)
            else:
                records_by_student[record.student_id].append(record)
        return records_by_student

    def _review_records(
        self, row: GradebookRow, fingerprint: Fingerprint, records: list[AlertRecordState]
    ) -> list[AlertRecordState]:
        """Compare a student's `records` with their current marks, and return those that remain."""
        plan, topic, remaining = self._plan, get_topic(get_mailed_alert(row)), []
        for record in records:
            if record.snapshot_id is None and not record.has_revised_marks(fingerprint):
                plan.restored_ids.append(record.pk)
            if _is_overturned(record, row, fingerprint):
                plan.overturned_ids.append(record.pk)
                if record.status is None or record.has_lapsed:
                    plan.deleted_ids.append(record.pk)  # it must not count as a first alert
                    continue
            if record.topic == topic:
                self._drop_correction(record)
                is_marked = record.history_change or record.awaits_correction
                if is_marked and not (record.was_corrected or record.is_outdated(row, fingerprint)):
                    plan.revalidated_ids.append(record.pk)
                    remaining.append(record._replace(history_change="", correction_requested=False))
                    continue
            remaining.append(record)
        return remaining

    def _drop_correction(self, record: AlertRecordState) -> None:
        # An unconfirmed hand-over counts too, since it could be retried after the new alert.
        if record.correction_id and record.correction_status != NotificationStatus.SENT:
            self._plan.obsolete_correction_ids.append(record.correction_id)

    def _plan_alert(
        self, index: int, fingerprint: Fingerprint, records: list[AlertRecordState]
    ) -> None:
        """Record the alert of row `index` unless these marks have one, and mail it if allowed."""
        row = self._context.rows[index]
        alert = get_mailed_alert(row)
        if alert in LOW_ALERTS:
            self._plan.low_fingerprints[row.student_id] = fingerprint
        same_marks = [
            record for record in records if is_same_fingerprint(record.fingerprint, fingerprint)
        ]
        can_mail = alert and not self._history.is_suppressed(row.student_id, self._class_id, alert)
        replaced = [record for record in records if can_mail and record.awaits_correction]
        is_reinstated = bool(can_mail) and _is_retracted(get_topic(alert), records, same_marks)
        is_required = bool(replaced) or is_reinstated
        if not is_required and any(_is_decided(record, row) for record in same_marks):
            return
        new_record = self._build_record(row, fingerprint, same_marks)
        self._plan.records.append(new_record)
        if is_required or (can_mail and self._is_cooldown_over(alert, records)):
            self._plan.alerts.append(PlannedAlert(index, new_record, replaced, is_reinstated))
            for record in replaced:
                self._drop_correction(record)

    def _build_record(
        self, row: GradebookRow, fingerprint: Fingerprint, same_marks: list[AlertRecordState]
    ) -> AlertRecord:
        """Build the record of `row`. An alert on unchanged marks keeps the time when it began."""
        alert = get_mailed_alert(row)
        same_alert = [record for record in same_marks if record.alert == alert]
        unsent = [record for record in same_alert if record.status is None or record.has_lapsed]
        return AlertRecord(
            pk=unsent[0].pk if unsent else None,
            teaching_class_id=self._class_id,
            student_id=row.student_id,
            snapshot_id=self._context.snapshot.pk,
            fingerprint=fingerprint,
            alert=alert,
            forecast=row.total,
            created=min((record.created for record in same_alert), default=self._now),
        )

    def _is_cooldown_over(self, alert: str, records: list[AlertRecordState]) -> bool:
        """Return whether `alert` may follow the sent `records`. Encouragement is sent only once."""
        sent = [record for record in records if record.was_sent and not record.was_corrected]
        if alert not in LOW_ALERTS:
            return all(record.alert != alert for record in sent)
        last = max(sent, key=lambda record: record.notification_id or 0, default=None)
        # Encouragement must not remain the last message to a student who has a low alert.
        if last is None or last.alert not in LOW_ALERTS:
            return True
        return (last.sent_at or last.created) <= self._now - WARNING_COOLDOWN


def _is_overturned(record: AlertRecordState, row: GradebookRow, fingerprint: Fingerprint) -> bool:
    """Return whether revised marks or history, rather than new work, ended a low alert."""
    if record.alert not in LOW_ALERTS or row.alert in LOW_ALERTS:
        return False
    is_evaluated = row.exempt or row.predicted is not None
    is_revised = row.exempt or record.has_revised_marks(fingerprint)
    return bool(record.history_change) or (is_evaluated and is_revised)


def _is_decided(record: AlertRecordState, row: GradebookRow) -> bool:
    """Return whether `record`, which has the marks of `row`, rules out another alert on them."""
    is_baseless = record.history_change == HistoryChange.UNDONE and record.has_revised_forecast(row)
    return not (record.has_lapsed or record.was_corrected or is_baseless)


def _is_retracted(
    topic: str, records: list[AlertRecordState], same_marks: list[AlertRecordState]
) -> bool:
    """Return whether the student's last message on `topic` told them to ignore an alert."""
    on_topic = [record for record in records if record.topic == topic]
    correction_ids = [record.correction_id or 0 for record in on_topic if record.was_corrected]
    # A person who cancelled the alert on these marks has decided against reinstating it.
    alert_ids = [
        record.notification_id or 0
        for record in on_topic
        if record.was_sent or (record in same_marks and not record.has_lapsed)
    ]
    return max(correction_ids, default=0) > max(alert_ids, default=0)
