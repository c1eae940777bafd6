"""The stored state that decides which alerts may be sent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from core.outbox.models import (
    DISPATCHED_STATUSES,
    NOTIFICATION_LIFETIME,
    UNSENT_STATUSES,
    Exclusion,
    Notification,
    OptOut,
)
from core.outbox.services.queueing import is_student_inactive
from predictor.models import (
    AlertMailMode,
    AlertRecord,
    AlertRecordState,
    AlertRules,
    ConfirmedAddress,
    GradebookRow,
    GradebookSnapshot,
)
from predictor.models.alerts import get_topic
from predictor.queries.confirmation import build_unenrolled_filter


def are_alerts_enabled(snapshot: GradebookSnapshot, rules: AlertRules) -> bool:
    is_running = snapshot.teaching_class.term.includes_today and not snapshot.finished
    return is_running and rules.mode != AlertMailMode.OFF


def list_eligible_rows(snapshot: GradebookSnapshot, rows: list[GradebookRow]) -> list[bool]:
    """Return for each of `rows` whether the student is enrolled and has yet to sit the exam."""
    has_result = snapshot.build_marks(rows).has_result
    return [
        not (row.exempt or has_result[index] or is_student_inactive(row.student))
        for index, row in enumerate(rows)
    ]


@dataclass(frozen=True)
class AlertHistory:
    """Plain values, so that a second load under the course's lock detects any change."""

    records: dict[int, list[AlertRecordState]]
    """By class id."""
    opt_outs: set[tuple[int, str]]
    """Student id and topic."""
    exclusions: set[tuple[int, int]]
    """Student id and class id."""
    confirmed_addresses: set[tuple[int, int, str]]
    """Student id, class id and address."""
    recently_notified: set[tuple[int, int, int]]
    """Student id, term id and class id, for every confirmed class of the course."""
    unenrolled: set[tuple[int, int]]
    """Student id and class id, where the class has enrolments and the student is not in them."""

    @classmethod
    def load(cls, snapshots: Sequence[GradebookSnapshot], now: datetime) -> Self:
        """Load the history of the classes of `snapshots`, which must belong to one course."""
        classes = [snapshot.teaching_class for snapshot in snapshots]
        students = GradebookRow.objects.filter(snapshot__in=snapshots).values("student")
        records = defaultdict(list)
        for record in AlertRecord.objects.filter(teaching_class__in=classes).list_states():
            records[record.teaching_class_id].append(record)
        exclusions = Exclusion.objects.filter(teaching_class__in=classes)
        addresses = ConfirmedAddress.objects.filter(teaching_class__in=classes)
        # Any teacher can create an unconfirmed class, so it must not delay another class's mail.
        notifications = Notification.objects.filter(
            student__in=students,
            teaching_class__course=classes[0].course_id,
            teaching_class__is_confirmed=True,
            status__in=(*UNSENT_STATUSES, *DISPATCHED_STATUSES),
            created__gt=now - NOTIFICATION_LIFETIME,
        )
        unenrolled = GradebookRow.objects.filter(
            build_unenrolled_filter("snapshot__teaching_class"), snapshot__in=snapshots
        )
        return cls(
            dict(records),
            set(OptOut.objects.filter(student__in=students).values_list("student", "topic")),
            set(exclusions.values_list("student", "teaching_class")),
            set(addresses.values_list("student", "teaching_class", "address")),
            set(notifications.values_list("student", "teaching_class__term", "teaching_class")),
            set(unenrolled.values_list("student", "snapshot__teaching_class")),
        )

    def is_suppressed(self, student_id: int, class_id: int, alert: str) -> bool:
        """Return whether an opt-out or an exclusion blocks `alert`."""
        has_opted_out = (student_id, get_topic(alert)) in self.opt_outs
        return has_opted_out or (student_id, class_id) in self.exclusions

    def needs_enrolment_approval(self, row: GradebookRow, class_id: int) -> bool:
        """Return whether the student of `row` is outside the class's enrolments and unapproved."""
        is_approved = (row.student_id, class_id, row.email) in self.confirmed_addresses
        return (row.student_id, class_id) in self.unenrolled and not is_approved

    def has_confirmed_address(self, row: GradebookRow, class_id: int) -> bool:
        """Return False if mail for `row` would go to an address that only a teacher supplied."""
        is_approved = (row.student_id, class_id, row.email) in self.confirmed_addresses
        return row.address == row.student.email or row.email_confirmed or is_approved
