"""Turning forecasts into alert records, notifications and cases."""

from collections.abc import Sequence
from datetime import datetime, time

from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.outbox.models import Notification, NotificationStatus
from core.outbox.services import queueing
from core.outbox.services.staff import use_mail_language
from predictor.emails.alerts import AlertContext, AlertEmailBuilder
from predictor.emails.kinds import CORRECTION
from predictor.models import AlertRecord
from predictor.models.alerts import get_mailed_alert, get_topic
from predictor.queries.alert_history import AlertHistory
from predictor.services import escalation, holds, reminders
from predictor.services.alert_planning import AlertPlan, AlertPlanner

_REASON_ALERT_APPLIES = TranslatableText(N_("The student has an alert on their current marks."))


class AlertBatch:
    """The alerts of one or more classes of a course. Building it only reads, and needs no lock."""

    def __init__(self, contexts: Sequence[AlertContext]) -> None:
        self._snapshots = [context.snapshot for context in contexts]
        self._now, self._send_delay = timezone.now(), contexts[0].rules.send_delay
        self._history = AlertHistory.load(self._snapshots, self._now)
        self._plans = [
            AlertPlanner(context, self._history, self._now).build_plan() for context in contexts
        ]
        with use_mail_language():
            builder = AlertEmailBuilder()
            by_class = [(plan.context, self._build_emails(plan, builder)) for plan in self._plans]
            holds.apply_holds(by_class, self._history)
            self._reminders = reminders.build_reminders(by_class)
        self._notifications = [
            notification for _context, by_row in by_class for notification in by_row.values()
        ]

    def is_current(self) -> bool:
        return AlertHistory.load(self._snapshots, self._now) == self._history

    def save(self) -> None:
        """Store the batch. The caller holds the course's lock and has checked `is_current`."""
        plans = self._plans
        if obsolete_ids := [pk for plan in plans for pk in plan.obsolete_correction_ids]:
            corrections = Notification.objects.filter(pk__in=obsolete_ids, kind=CORRECTION)
            queueing.withdraw_notifications(corrections, _REASON_ALERT_APPLIES)
        queueing.queue_notifications(self._notifications)
        reminders.send_reminders(self._reminders)
        for plan in plans:
            _update_earlier_records(plan)
        AlertRecord.objects.bulk_create(
            [record for plan in plans for record in plan.records],
            update_conflicts=True,
            unique_fields=["pk"],
            update_fields=["snapshot", "notification", "forecast", "evaluated", "history_change"],
        )
        class_ids = [snapshot.teaching_class_id for snapshot in self._snapshots]
        escalation.retract_cases(class_ids, {pk for plan in plans for pk in plan.overturned_ids})
        if deleted_ids := [pk for plan in plans for pk in plan.deleted_ids]:
            AlertRecord.objects.filter(pk__in=deleted_ids).delete()
        low_marks = {plan.context.teaching_class.pk: plan.low_fingerprints for plan in plans}
        escalation.open_cases(low_marks, self._send_delay)

    def _build_emails(self, plan: AlertPlan, builder: AlertEmailBuilder) -> dict[int, Notification]:
        """Build the notifications of `plan`, attach them to its records, and return them by row."""
        context = plan.context
        term_end = timezone.make_aware(datetime.combine(context.teaching_class.term.ends, time.max))
        notifications = builder.build_alerts(context, plan.alerts)
        for alert in plan.alerts:
            notification = alert.record.notification = notifications[alert.row_index]
            notification.due += self._send_delay
            notification.expires = min(notification.expires, term_end)
        return notifications


def withdraw_obsolete_retractions(context: AlertContext) -> None:
    """Withdraw the unsent retractions of alerts that apply again, for a class whose mail is off."""
    topics = {row.student_id: get_topic(get_mailed_alert(row)) for row in context.rows}
    records = AlertRecord.objects.filter(
        teaching_class=context.teaching_class, correction__kind=CORRECTION
    ).exclude(correction__status=NotificationStatus.SENT)
    if obsolete_ids := [
        record.correction_id
        for record in records
        if record.correction_id and get_topic(record.alert) == topics.get(record.student_id)
    ]:
        retractions = Notification.objects.filter(pk__in=obsolete_ids)
        queueing.withdraw_notifications(retractions, _REASON_ALERT_APPLIES)


def _update_earlier_records(plan: AlertPlan) -> None:
    records = AlertRecord.objects
    if plan.restored_ids:
        records.filter(pk__in=plan.restored_ids).update(snapshot=plan.context.snapshot)
    if plan.revalidated_ids:
        records.filter(pk__in=plan.revalidated_ids).update(
            evaluated=timezone.now(), history_change="", correction_requested=False, correction=None
        )
    for alert in plan.alerts:
        if replaced_ids := [record.pk for record in alert.replaced]:
            records.filter(pk__in=replaced_ids).update(correction=alert.record.notification)
