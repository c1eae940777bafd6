"""Holding alerts for approval when they may come from a wrong file or reach the wrong person."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cache
from itertools import compress

from django.db import transaction
from django.db.models import Exists, OuterRef, Q
from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.outbox import recipient_checks
from core.outbox.models import (
    NOTIFICATION_LIFETIME,
    UNSENT_STATUSES,
    Notification,
    NotificationStatus,
)
from core.outbox.services.decisions import release_manager_hold
from core.outbox.services.queueing import hold_notification
from predictor.calculation.forecast import LOW_ALERTS
from predictor.calculation.mailed_text import find_suspicious_text
from predictor.emails.alerts import AlertContext
from predictor.models import (
    AlertKind,
    AlertMailMode,
    ConfirmedAddress,
    GradebookRow,
    GradebookSnapshot,
)
from predictor.permissions import oversees_course
from predictor.queries.alert_history import AlertHistory, list_eligible_rows
from predictor.queries.confirmation import build_unenrolled_filter

_REASON_OTHER_CLASS = TranslatableText(
    N_("This student has mail from another class of this course.")
)
_REASON_UNCONFIRMED = TranslatableText(
    N_(
        "The office or the course's college has yet to confirm this class or this address. Their "
        "approval confirms the class and the addresses that are in its gradebook now."
    )
)
_REASON_UNENROLLED = TranslatableText(
    N_("This student is not enrolled in the class. The office or the college must approve this.")
)
_SUSPICIOUS_TEXT_MESSAGE = N_(
    "“%(text)s” in the gradebook is unusually long, or has a link, an address or a long number. "
    "The office or the college must approve mail that quotes it."
)

type NotificationsByClass = Sequence[tuple[AlertContext, Mapping[int, Notification]]]
"""Each class's unsaved notifications, by row index."""


def apply_holds(by_class: NotificationsByClass, history: AlertHistory) -> None:
    """Hold each notification for every reason that applies. The first reason is displayed."""
    addresses = {
        notification.current_address.lower()
        for _context, by_row in by_class
        for notification in by_row.values()
    }
    owners = _get_address_owners(addresses - {""})
    is_teacher_file = cache(_is_teacher_file)
    notified_classes = defaultdict(set)
    for student_id, term_id, class_id in history.recently_notified:
        notified_classes[student_id, term_id].add(class_id)
    for context, by_row in by_class:
        teaching_class, class_reason = context.teaching_class, get_class_hold_reason(context)
        suspicious_header = _find_suspicious_header(context.snapshot)
        classmates = defaultdict(set)
        for row in context.rows:
            if row.address:
                classmates[row.address.lower()].add(row.student_id)
        for index, notification in by_row.items():
            row = context.rows[index]
            text = suspicious_header or find_suspicious_text([row.name])
            text = text if text and is_teacher_file(context.snapshot) else None
            is_unenrolled = history.needs_enrolment_approval(row, teaching_class.pk)
            _apply_manager_holds(notification, text, is_unenrolled=is_unenrolled)
            owner_ids = owners[row.address.lower()] | classmates[row.address.lower()]
            mismatch = recipient_checks.find_recipient_mismatch(notification, owner_ids)
            class_ids = notified_classes[row.student_id, teaching_class.term_id]
            # One file may have been uploaded under two class names.
            if not mismatch and class_ids - {teaching_class.pk}:
                mismatch = _REASON_OTHER_CLASS
            if reason := mismatch or class_reason:
                hold_notification(notification, reason, needs_review=mismatch is not None)
            if teaching_class.is_confirmed:
                class_ids.add(teaching_class.pk)
            if not (
                teaching_class.is_confirmed
                and history.has_confirmed_address(row, teaching_class.pk)
            ):
                hold_notification(notification, _REASON_UNCONFIRMED, needs_manager=True)


def _apply_manager_holds(
    notification: Notification, suspicious_text: str | None, *, is_unenrolled: bool
) -> None:
    if suspicious_text:
        reason = TranslatableText(_SUSPICIOUS_TEXT_MESSAGE, {"text": suspicious_text})
        hold_notification(notification, reason, needs_manager=True)
    if is_unenrolled:
        hold_notification(notification, _REASON_UNENROLLED, needs_manager=True)


def hold_unconfirmed_alerts() -> None:
    """Hold the waiting alerts of classes whose confirmation was undone or removed."""
    waiting = Notification.objects.filter(
        status=NotificationStatus.WAITING,
        kind__in=AlertKind.values,
        teaching_class__is_confirmed=False,
    )
    if waiting.exists():  # a read does not wait for SQLite's write lock
        with transaction.atomic():
            waiting.filter_for_update(NotificationStatus.WAITING).update(
                status=NotificationStatus.HELD,
                reason=_REASON_UNCONFIRMED.to_json(),
                needs_manager=True,
            )


def release_confirmed_holds() -> None:
    """Release the notifications whose class and address were confirmed after they were held."""
    is_approved = ConfirmedAddress.objects.filter(
        teaching_class=OuterRef("teaching_class"),
        student=OuterRef("student"),
        address=OuterRef("listed_address"),
    )
    confirmed = Notification.objects.filter(
        Q(student__email__gt="") | Q(listed_address="") | Exists(is_approved),
        ~build_unenrolled_filter("teaching_class") | Exists(is_approved),
        status__in=UNSENT_STATUSES,
        needs_manager=True,
        teaching_class__is_confirmed=True,
    )
    snapshots = (
        GradebookSnapshot.objects.latest_per_class()
        .filter(teaching_class__in=confirmed.values("teaching_class"))
        .select_related("teaching_class__course", "uploaded_by")
    )
    # The candidates are read first, so a notification stored after this check is not released.
    candidates = list(confirmed.values_list("pk", "teaching_class", "listed_name"))
    # Only a person's approval releases suspicious text in a teacher's file.
    suspicious_class_ids = {
        snapshot.teaching_class_id for snapshot in snapshots if _find_suspicious_header(snapshot)
    }
    overseer_class_ids = {
        snapshot.teaching_class_id for snapshot in snapshots if not _is_teacher_file(snapshot)
    }
    notification_ids = [
        notification_id
        for notification_id, class_id, name in candidates
        if class_id in overseer_class_ids
        or not (class_id in suspicious_class_ids or find_suspicious_text([name]))
    ]
    if notification_ids:  # a read does not wait for SQLite's write lock
        release_manager_hold(confirmed.filter(pk__in=notification_ids))


def _is_teacher_file(snapshot: GradebookSnapshot) -> bool:
    """Return False if the office, the course's college or a command supplied `snapshot`."""
    return not oversees_course(snapshot.uploaded_by, snapshot.teaching_class.course)


def _find_suspicious_header(snapshot: GradebookSnapshot) -> str | None:
    headers = [column.header for column in snapshot.mark_columns]
    return find_suspicious_text([*headers, snapshot.target])


def get_class_hold_reason(context: AlertContext) -> TranslatableText | None:
    """Return why all the mail and forecasts of a class need approval, if they do."""
    snapshot = context.snapshot
    if snapshot.implausible_reason:
        return TranslatableText.from_json(snapshot.implausible_reason)
    eligibility = list_eligible_rows(snapshot, context.rows)
    alerts = [row.alert for row in compress(context.rows, eligibility)]
    is_approval_mode = context.rules.mode == AlertMailMode.APPROVE
    predates_server = snapshot.predates_mail_server
    conditions = {
        N_("Over half the class would be warned. Check that the marks are right."): (
            2 * sum(alert in LOW_ALERTS for alert in alerts) > len(alerts)
        ),
        N_("Over half the class would be encouraged. Check that the marks are right."): (
            2 * alerts.count(AlertKind.ENCOURAGEMENT) > len(alerts)
        ),
        N_("This class has no forecast, so its marks could not be checked against past terms."): (
            not snapshot.has_forecast
        ),
        N_("This class is forecast from other courses, so its forecasts are less certain."): (
            snapshot.pooled_model_id is not None
        ),
        N_("It is from earlier marks that an undo brought back."): snapshot.restored,
        N_("It is from marks that came while no mail server was set."): predates_server,
        N_("It is from marks that are over a week old."): (
            snapshot.created < timezone.now() - NOTIFICATION_LIFETIME
        ),
        N_("This course's mail is approved before it is sent."): is_approval_mode,
    }
    return next((TranslatableText(text) for text, applies in conditions.items() if applies), None)


def _get_address_owners(addresses: Collection[str]) -> defaultdict[str, set[int]]:
    """Map each of `addresses` to the students who have it on the roster or in a gradebook.

    Only confirmed addresses count, or any teacher's file could hold the mail of other classes.
    """
    owners = recipient_checks.get_students_by_address(addresses)
    is_approved = ConfirmedAddress.objects.filter(
        teaching_class=OuterRef("snapshot__teaching_class"),
        student=OuterRef("student"),
        address=OuterRef("email"),
    )
    rows = GradebookRow.objects.in_latest_snapshots().filter(
        Q(email_confirmed=True) | Exists(is_approved), email__in=addresses, student__email=""
    )
    for address, student_id in rows.values_list("email", "student"):
        owners[address].add(student_id)
    return owners
