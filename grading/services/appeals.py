"""A teacher's appeal against a published result, and the office's answer."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.outbox.services.staff import NotifyResult
from evaluation.services import rounds
from grading import emails, permissions
from grading.models import Appeal, Result
from grading.queries.reports import get_appeals


@transaction.atomic
def submit_appeal(result: Result, grounds: str, user: User) -> None:
    permissions.check_can_appeal(result, user)
    round_ = result.version.round
    rounds.lock_round(round_)
    version = round_.result_versions.filter_in_effect().first()
    if version is None or version.pk != result.version_id:
        raise ActionNotAllowedError(
            _("The results have changed since you opened them. Check them again.")
        )
    if not version.accepts_appeals:
        raise ActionNotAllowedError(_("The deadline for appeals has passed."))
    if any(not appeal.answered for appeal in get_appeals(result)):
        raise ActionNotAllowedError(_("Your appeal is already with the office."))
    result.appeals.create(grounds=grounds)
    AuditEvent.record(user, N_("Appealed against %(edition)s."), edition=str(version))


@transaction.atomic
def answer_appeal(appeal: Appeal, answer: str, user: User) -> NotifyResult:
    permissions.check_can_answer(appeal, user)
    unanswered = Appeal.objects.filter(pk=appeal.pk, answered=None)
    if not unanswered.update(answer=answer, answered=timezone.now(), answered_by=user):
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    action = N_("Answered the appeal of %(teacher)s.")
    AuditEvent.record(user, action, teacher=str(appeal.appellant))
    return emails.announce_answer(appeal)
