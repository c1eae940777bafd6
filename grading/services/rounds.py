"""Deleting a round that was opened by mistake."""

from django.db import transaction
from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation import permissions, signals
from evaluation.models import Round
from evaluation.services.rounds import lock_round


@transaction.atomic
def delete_empty_round(round_: Round, user: User) -> None:
    """Delete `round_` with its rule. Raise `ActionNotAllowedError` if it holds anything else."""
    permissions.check_office(user)
    lock_round(round_)
    error = ActionNotAllowedError(
        _("This round has ratings, observations or an online survey, so it cannot be deleted.")
    )
    if round_.result_versions.exists() or round_.supervisor_grades.exists():
        raise error
    AuditEvent.record(user, N_("Deleted the empty round %(round)s."), round=round_.describe_title())
    signals.round_discarded.send(Round, round_=round_)
    try:
        round_.delete()
    except ProtectedError:
        raise error from None
