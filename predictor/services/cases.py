"""A counsellor's actions on a case."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Student, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from core.outbox.addresses import get_address_error
from core.outbox.models import Notification
from core.outbox.services import queueing
from predictor.emails.kinds import PARENT
from predictor.models import Case, CaseNote, CaseReferral, ParentContactConsent, TalkRecord
from predictor.permissions import check_can_edit_talk, check_counsellor
from predictor.services import digests

_RESUBMISSION_WINDOW = timedelta(minutes=1)


@transaction.atomic
def open_case(student: Student, user: User, reason: str) -> Case:
    """Open a case for `student` and return it. Raise `ActionNotAllowedError` if one is open."""
    check_counsellor(user, student)
    case, is_new = Case.objects.get_or_create(
        student=student, closed=None, defaults={"opened_by": user, "reason": reason}
    )
    if not is_new:
        raise ActionNotAllowedError(_("This student has an open case already."))
    AuditEvent.record(user, N_("Opened case %(number)s."), number=case.pk)
    return case


@transaction.atomic
def add_note(case: Case, user: User, kind: str, text: str) -> None:
    """Store a private note, unless `user` stored the same `text` within `_RESUBMISSION_WINDOW`."""
    check_counsellor(user, case.student)
    _lock_case(case)
    recent = case.notes.filter(created__gt=timezone.now() - _RESUBMISSION_WINDOW)
    if not recent.filter(author=user, text=text).exists():
        case.notes.create(author=user, kind=kind, text=text)


@transaction.atomic
def record_talk(case: Case, user: User, values: Mapping[str, Any]) -> None:
    """Store a talk record with the field `values`, unless `user` has stored an equal one."""
    check_counsellor(user, case.student)
    _lock_case(case)
    if not case.talks.filter(author=user, **values).exists():
        case.talks.create(author=user, **values)
        AuditEvent.record(user, N_("Recorded a talk in case %(number)s."), number=case.pk)


@transaction.atomic
def correct_talk(talk: TalkRecord, user: User, values: Mapping[str, Any]) -> None:
    check_can_edit_talk(user, talk)
    TalkRecord.objects.filter(pk=talk.pk).update(edited=timezone.now(), **values)
    AuditEvent.record(user, N_("Corrected a talk record in case %(number)s."), number=talk.case_id)


@transaction.atomic
def delete_talk(talk: TalkRecord, user: User) -> None:
    check_can_edit_talk(user, talk)
    talk.delete()
    AuditEvent.record(user, N_("Deleted a talk record in case %(number)s."), number=talk.case_id)


@transaction.atomic
def close_case(case: Case, user: User) -> None:
    check_counsellor(user, case.student)
    if (
        not Case.objects.filter_open()
        .filter(pk=case.pk)
        .update(closed=timezone.now(), closed_by=user)
    ):
        raise ActionNotAllowedError(_("This case is closed already."))
    AuditEvent.record(user, N_("Closed case %(number)s."), number=case.pk)
    digests.rebuild_digests({case.student.counsellor_id})


@transaction.atomic
def record_consent(student: Student, given: date, user: User) -> None:
    check_counsellor(user, student)
    _consent, created = ParentContactConsent.objects.get_or_create(
        student=student, defaults={"given": given, "recorded_by": user}
    )
    if created:
        AuditEvent.record(user, N_("Recorded a student's consent to writing to a parent."))


@transaction.atomic
def withdraw_consent(student: Student, user: User) -> None:
    check_counsellor(user, student)
    if ParentContactConsent.objects.filter(student=student).delete()[0]:
        AuditEvent.record(user, N_("Recorded that a student's consent was withdrawn."))
    letters = Notification.objects.filter(student=student, kind=PARENT)
    reason = TranslatableText(N_("The student's consent was withdrawn."))
    queueing.withdraw_notifications(letters, reason)


@transaction.atomic
def send_parent_letter(case: Case, user: User, subject: str, text: str, token: str) -> None:
    """Queue a letter to the student's parent. `token` makes a resubmitted form queue nothing."""
    student = case.student
    check_counsellor(user, student)
    if not ParentContactConsent.objects.select_for_update().filter(student=student):
        raise ActionNotAllowedError(_("The student's consent is not on record."))
    if get_address_error(student.parent_email):
        raise ActionNotAllowedError(
            _("The roster has no valid address for a parent. Ask the office to add it.")
        )
    if Notification.objects.filter(token=token).exists():
        raise ActionNotAllowedError(_("This letter is in the outbox already."))
    letter = Notification(
        kind=PARENT,
        token=token,
        subject=subject,
        text=text,
        student=student,
        author=user,
        reply_to=user.email,
    )
    queueing.queue_notifications([letter])
    CaseNote.objects.create(
        case=case, author=user, kind=CaseNote.NoteKind.PARENT, text=text, notification=letter
    )
    AuditEvent.record(user, N_("Wrote to a parent in case %(number)s."), number=case.pk)


def merge_cases(source: Student, target: Student) -> None:
    """Resolve the open cases and consent that the duplicate `source` and `target` both have."""
    open_cases = Case.objects.filter_open()
    kept, duplicate = (open_cases.filter(student=student).first() for student in (target, source))
    if kept and duplicate:
        referred = kept.referrals.filter(is_retracted=False).values("teaching_class")
        duplicate.referrals.filter(teaching_class__in=referred).delete()
        for model in (CaseReferral, TalkRecord, CaseNote):
            model.objects.filter(case=duplicate).update(case=kept)
        kept.opened = min(kept.opened, duplicate.opened)
        kept.opened_by_id = kept.opened_by_id or duplicate.opened_by_id
        reasons = filter(None, dict.fromkeys([kept.reason, duplicate.reason]))
        kept.reason = " / ".join(reasons)[: Case._meta.get_field("reason").max_length]
        kept.save()
        duplicate.delete()
    if ParentContactConsent.objects.filter(student=target).exists():
        ParentContactConsent.objects.filter(student=source).delete()


def _lock_case(case: Case) -> None:
    """Lock `case`, or raise `ActionNotAllowedError` if a retraction or a merge has deleted it."""
    if not Case.objects.select_for_update().filter(pk=case.pk):
        raise ActionNotAllowedError(_("This case is closed already."))
