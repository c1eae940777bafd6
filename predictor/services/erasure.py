"""Erasing students' marks, forecasts, messages and cases. The caller writes the audit event."""

from collections.abc import Collection
from datetime import date

from django.db import transaction
from django.db.models import Q, QuerySet

from core.campus import terms
from core.campus.models import Student, TeachingClass
from core.outbox.models import Exclusion, Notification
from predictor.emails.digests import format_student_reference
from predictor.emails.kinds import DIGEST
from predictor.models import (
    AlertRecord,
    BackTest,
    Case,
    CaseNote,
    CaseReferral,
    ConfirmedAddress,
    GradebookRow,
    GradebookSnapshot,
    ParentContactConsent,
    PooledModel,
    TalkRecord,
    lock_course,
)
from predictor.models.cases import build_has_records_filter
from predictor.services import digests


@transaction.atomic
def erase_student(student: Student) -> None:
    """Erase `student`'s data, except opt-outs and exclusions, which later uploads must obey."""
    rows = GradebookRow.objects.filter(student=student)
    affected = GradebookSnapshot.objects.filter(rows__in=rows)
    snapshots = list(affected.select_related("teaching_class"))
    for course_id in sorted({snapshot.teaching_class.course_id for snapshot in snapshots}):
        lock_course(course_id)
    for model in (Case, AlertRecord, ConfirmedAddress, ParentContactConsent, Notification):
        model.objects.filter(student=student).delete()
    rows.delete()
    for snapshot in snapshots:
        snapshot.update_counts(snapshot.rows.only("snapshot", "alert"))
        snapshot.save(update_fields=["student_count", "warned_count", "watched_count"])
    digests.rebuild_digests([student.counsellor_id])
    reference = format_student_reference(student)
    for digest in Notification.objects.filter(kind=DIGEST, text__contains=reference):
        digest.text = "\n".join(line for line in digest.text.split("\n") if reference not in line)
        digest.save(update_fields=["text"])


@transaction.atomic
def erase_terms(before: str) -> None:
    """Erase the terms whose code is lower than `before`, and with them their use as history."""
    start_date, _end_date = terms.get_default_dates(before)
    classes = TeachingClass.objects.filter(term__code__lt=before)
    snapshots = GradebookSnapshot.objects.filter(teaching_class__in=classes)
    for course_id in sorted(set(snapshots.values_list("teaching_class__course", flat=True))):
        lock_course(course_id)
    _erase_cases(classes, start_date)
    for model in (AlertRecord, ConfirmedAddress, Notification, Exclusion, GradebookSnapshot):
        model.objects.filter(teaching_class__in=classes).delete()
    BackTest.objects.filter(term__lt=before).delete()
    in_use = GradebookSnapshot.objects.exclude(pooled_model=None).values("pooled_model")
    PooledModel.objects.filter(sources=None).exclude(pk__in=in_use).delete()


def erase_class_alerts(class_ids: Collection[int]) -> None:
    """Delete the alert records and mail of classes whose term has ended, and so mails nobody."""
    for model in (AlertRecord, Notification):
        model.objects.filter(teaching_class__in=class_ids).delete()


def _erase_cases(classes: QuerySet[TeachingClass], start_date: date) -> None:
    """Erase the referrals of `classes`, the records before `start_date`, and the emptied cases."""
    referrals = CaseReferral.objects.filter(teaching_class__in=classes)
    notes = CaseNote.objects.filter(created__date__lt=start_date)
    Notification.objects.filter(pk__in=notes.values("notification")).delete()
    Notification.objects.filter(pk__in=referrals.values("digest")).delete()
    Notification.objects.filter(kind=DIGEST, created__date__lt=start_date).delete()
    notes.delete()
    TalkRecord.objects.filter(created__date__lt=start_date).delete()
    expired = Q(opened__date__lt=start_date) | Q(pk__in=referrals.values("case"), opened_by=None)
    retained = CaseReferral.objects.exclude(teaching_class__in=classes).values("case")
    Case.objects.filter(expired, ~build_has_records_filter()).exclude(pk__in=retained).delete()
    referrals.delete()
    Case.objects.filter(opened__date__lt=start_date).update(reason="")
