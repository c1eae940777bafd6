"""What people do with credit warnings: set the rule, request the list, confirm and acknowledge."""

from collections.abc import Collection
from itertools import batched

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.locks import yield_write_lock
from core.campus.models import AuditEvent, Role, Student, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from predictor import tasks
from predictor.calculation.credit_rules import CreditRule, format_credit_rule
from predictor.models import (
    CreditSettings,
    CreditWarning,
    CreditWarningStatus,
    TermForecast,
    lock_transcripts,
)
from predictor.permissions import (
    STUDENT_CARE_ROLES,
    check_can_review_warning,
    get_reviewable_warnings,
)
from predictor.queries.transcripts import get_latest_term
from predictor.services.warning_lists import end_warnings, queue_warning_notifications

_WARNINGS_PER_TRANSACTION = 500


@transaction.atomic
def save_rule(rule: CreditRule, user: User) -> None:
    check_role(user, Role.OFFICE)
    lock_transcripts()
    settings = CreditSettings.load()
    if rule != settings.rule:
        settings.rule_text = format_credit_rule(rule)
        settings.save()
        AuditEvent.record(user, N_("Changed the rule for credit warnings."))
        tasks.enqueue_credit_updates()


@transaction.atomic
def request_warning_list(user: User) -> None:
    """Queue the list for the transcripts' latest term. It then follows every change of input."""
    check_role(user, Role.OFFICE)
    lock_transcripts()
    if not (term := get_latest_term()):
        raise ActionNotAllowedError(_("Upload a transcript first."))
    settings = CreditSettings.load()
    settings.listed_term = term
    settings.save()
    AuditEvent.record(user, N_("Requested the credit warnings of %(term)s."), term=term)
    tasks.enqueue_warning_update()


def confirm_warnings(warning_ids: Collection[int], user: User) -> int:
    """Confirm those that `user` may still review, queue their mail, and return their count."""
    confirmed_count = 0
    for ids in batched(warning_ids, _WARNINGS_PER_TRANSACTION, strict=False):
        if confirmed_count:
            yield_write_lock()
        confirmed_count += _confirm_batch(ids, user)
    if not confirmed_count:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    return confirmed_count


@transaction.atomic
def dismiss_warning(warning: CreditWarning, reason: str, user: User) -> None:
    """Decide that a proposal is not issued. It is not proposed again for its term and level."""
    check_can_review_warning(user, warning)
    lock_transcripts()
    if (
        not CreditWarning.objects.filter_proposed()
        .filter(pk=warning.pk)
        .update(status=CreditWarningStatus.DISMISSED, dismissal_reason=reason, reviewed_by=user)
    ):
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    AuditEvent.record(user, N_("Decided not to issue a credit warning."))


@transaction.atomic
def reopen_warning(warning: CreditWarning, user: User) -> None:
    """Delete a dismissal, so that the warning is proposed again if its condition still holds."""
    check_can_review_warning(user, warning)
    lock_transcripts()
    dismissed = CreditWarning.objects.filter(status=CreditWarningStatus.DISMISSED)
    if not dismissed.filter(pk=warning.pk).delete()[0]:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    AuditEvent.record(user, N_("Withdrew a decision not to issue a credit warning."))
    tasks.enqueue_warning_update()


@transaction.atomic
def record_receipt(warning: CreditWarning, user: User, *, is_received: bool = True) -> None:
    """Record that the student signed for the notice, or delete a receipt that staff recorded."""
    check_role(user, *STUDENT_CARE_ROLES)
    warnings = CreditWarning.objects.visible_to(user).filter_issued().filter(pk=warning.pk)
    if is_received:
        unreceived = warnings.filter(received=None)
        count = unreceived.update(received=timezone.now(), receipt_recorded_by=user)
    else:
        recorded = warnings.exclude(receipt_recorded_by=None)
        count = recorded.update(received=None, receipt_recorded_by=None)
    if not count:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))


def acknowledge_warning(warning: CreditWarning, student: Student) -> None:
    warnings = CreditWarning.objects.filter_issued().filter(pk=warning.pk, student=student)
    warnings.filter(received=None).update(received=timezone.now())


def merge_credit_data(source: Student, target: Student) -> None:
    """Resolve the rows that both students have, and queue the update of the joint transcript."""
    lock_transcripts()
    warnings = CreditWarning.objects.filter(student__in=[source, target])
    warnings.filter_proposed().delete()
    in_force = warnings.filter_in_force().order_by("-term", "-severity")
    end_warnings(in_force.values_list("pk", flat=True)[1:], CreditWarningStatus.SUPERSEDED)
    forecast_terms = TermForecast.objects.filter(student=target).values("term")
    TermForecast.objects.filter(student=source, term__in=forecast_terms).delete()
    tasks.enqueue_credit_updates()


@transaction.atomic
def _confirm_batch(warning_ids: Collection[int], user: User) -> int:
    lock_transcripts()
    if CreditSettings.load().is_outdated:
        raise ActionNotAllowedError(
            _("The list is being updated from changed data. Check it again once that has ended.")
        )
    proposals = get_reviewable_warnings(user).filter(
        status=CreditWarningStatus.PROPOSED, pk__in=warning_ids
    )
    if not (warnings := list(proposals.select_related("student"))):
        return 0
    students = [warning.student_id for warning in warnings]
    earlier = CreditWarning.objects.filter_in_force().filter(student__in=students)
    end_warnings(earlier.values_list("pk", flat=True), CreditWarningStatus.SUPERSEDED)
    queue_warning_notifications(warnings)
    CreditWarning.objects.filter(pk__in=[warning.pk for warning in warnings]).update(
        status=CreditWarningStatus.CONFIRMED, confirmed=timezone.now(), reviewed_by=user
    )
    AuditEvent.record(user, N_("Confirmed credit warnings: %(count)s."), count=len(warnings))
    return len(warnings)
