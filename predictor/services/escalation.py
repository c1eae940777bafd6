"""Opening a case when a low alert is repeated, and retracting it when the alert was wrong."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta

from django.utils import timezone

from core.outbox.models import DISPATCHED_STATUSES
from predictor.calculation.forecast import LOW_ALERTS
from predictor.calculation.marks import Fingerprint, is_same_fingerprint
from predictor.models import AlertRecord, AlertRecordState, Case, CaseReferral
from predictor.models.cases import build_has_records_filter
from predictor.services import digests

GRACE_PERIOD = timedelta(days=7)  # after the first alert, for the student to improve unaided


def open_cases(low_marks: Mapping[int, Mapping[int, Fingerprint]], send_delay: timedelta) -> None:
    """Refer each student whose current low alert repeats an earlier one, opening a case if needed.

    `low_marks` holds the current marks of the students with a low alert, by class and student.
    """
    alerts = _load_valid_alerts(low_marks.keys())
    referrals = CaseReferral.objects.filter(teaching_class__in=low_marks.keys(), is_retracted=False)
    last_cases = {
        (referral.teaching_class_id, referral.case.student_id): referral.case
        for referral in referrals.select_related("case")
    }
    repeats = []
    for (class_id, student_id), records in alerts.items():
        if (fingerprint := low_marks[class_id].get(student_id)) is None:
            continue
        current = [
            record for record in records if is_same_fingerprint(record.fingerprint, fingerprint)
        ]
        previous_time = _get_previous_alert_time(current[-1], records) if current else None
        if previous_time and _is_after_case(previous_time, last_cases.get((class_id, student_id))):
            repeats.append(current[-1])
    cases = lock_or_create_cases({record.student_id for record in repeats})
    CaseReferral.objects.bulk_create(
        CaseReferral(
            case=cases[record.student_id],
            teaching_class_id=record.teaching_class_id,
            alert_record_id=record.pk,
            report_after=timezone.now() + send_delay,
        )
        for record in repeats
    )


def lock_or_create_cases(student_ids: set[int], **defaults: object) -> dict[int, Case]:
    """Return each student's open case, locked. One that is missing is created with `defaults`."""
    cases: dict[int, Case] = {}
    # Another transaction may open or close a case between the insert and the lock.
    while missing_ids := sorted(student_ids - cases.keys()):
        new_cases = (Case(student_id=student_id, **defaults) for student_id in missing_ids)
        Case.objects.bulk_create(new_cases, ignore_conflicts=True)
        locked = Case.objects.filter_open().filter(student__in=missing_ids).select_for_update()
        cases |= {case.student_id: case for case in locked}
    return cases


def retract_cases(class_ids: Collection[int], invalid_ids: Collection[int] = ()) -> None:
    """Retract the open referrals of `class_ids` that no valid repeated alert supports any more.

    `invalid_ids` are further records to disregard.
    """
    active = CaseReferral.objects.filter(
        teaching_class__in=class_ids, is_retracted=False, case__closed=None
    )
    if not (referrals := list(active.select_related("case"))):
        return
    alerts, unsupported = _load_valid_alerts(class_ids, invalid_ids), []
    for referral in referrals:
        records = alerts[referral.teaching_class_id, referral.case.student_id]
        repeat_ids = [
            record.pk
            for record in records
            if record.pk >= (referral.alert_record_id or 0)
            and _get_previous_alert_time(record, records)
        ]
        if not repeat_ids:
            unsupported.append(referral)
        elif repeat_ids[0] != referral.alert_record_id:
            CaseReferral.objects.filter(pk=referral.pk).update(alert_record=repeat_ids[0])
    if unsupported:
        _retract_referrals(unsupported)


def _retract_referrals(referrals: Sequence[CaseReferral]) -> None:
    """Delete `referrals`, or mark those that a counsellor knows of, and end the cases left empty.

    A case that a counsellor opened, or in which they recorded something, is theirs to close.
    """
    cases = Case.objects.filter_open().filter(pk__in=[referral.case_id for referral in referrals])
    locked = cases.select_for_update(of=["self"]).select_related("student")
    counsellor_ids = {case.student.counsellor_id for case in locked}
    untouched = cases.filter(~build_has_records_filter(), opened_by=None)
    retracted = CaseReferral.objects.filter(pk__in=[referral.pk for referral in referrals])
    retracted.filter(case__in=untouched).exclude(digest__status__in=DISPATCHED_STATUSES).delete()
    retracted.update(is_retracted=True)
    untouched.filter(referrals=None).delete()
    untouched.exclude(referrals__is_retracted=False).update(closed=timezone.now())
    digests.rebuild_digests(counsellor_ids)


def _load_valid_alerts(
    class_ids: Collection[int], invalid_ids: Collection[int] = ()
) -> defaultdict[tuple[int, int], list[AlertRecordState]]:
    """Return the low alerts that were neither undone nor corrected, by class id and student id."""
    records = AlertRecord.objects.filter(
        teaching_class__in=class_ids, alert__in=LOW_ALERTS, correction_requested=False
    )
    alerts = defaultdict(list)
    for record in records.list_states():
        if record.snapshot_id is not None and record.pk not in invalid_ids:
            alerts[record.teaching_class_id, record.student_id].append(record)
    return alerts


def _get_previous_alert_time(
    alert: AlertRecordState, records: Sequence[AlertRecordState]
) -> datetime | None:
    """Return the time of the last of `records` that is `GRACE_PERIOD` or more before `alert`."""
    cutoff = alert.created - GRACE_PERIOD
    return max((record.created for record in records if record.created <= cutoff), default=None)


def _is_after_case(alert_time: datetime, case: Case | None) -> bool:
    """Return whether an alert at `alert_time` counts. Closing `case` restarts the count."""
    return case is None or (case.closed is not None and alert_time > case.closed)
