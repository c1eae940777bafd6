"""A college's sign-off of its part of a draft, and voiding it when that part changes."""

import hashlib

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation.models import Round
from evaluation.services import rounds
from grading import permissions
from grading.models import ResultVersion
from grading.queries.sign_offs import compute_form_token, serialize_college_results


@transaction.atomic
def sign_off_results(round_: Round, user: User, seen_token: str) -> None:
    """Sign off the draft for the college of `user`, if its token is still `seen_token`."""
    college = permissions.get_signing_college(user)
    rounds.lock_round(round_)
    draft = round_.result_versions.filter(published=None).first()
    if draft is None:
        raise ActionNotAllowedError(_("These results are published already."))
    if draft.is_stale or seen_token != compute_form_token(draft, college.pk):
        raise ActionNotAllowedError(
            _("The results have changed since you opened them. Check them again.")
        )
    if round_.sign_offs.filter(college=college, voided=None).exists():
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    digest = compute_college_digest(draft, college.pk)
    round_.sign_offs.create(college=college, signer=user, digest=digest)
    action = N_("Signed off the results of %(college)s in %(version)s.")
    AuditEvent.record(user, action, college=college.name, version=draft.describe_title())


def void_changed_sign_offs(round_: Round) -> None:
    """Void each sign-off whose college has other results in the latest version of `round_`."""
    version = round_.result_versions.first()
    for sign_off in round_.sign_offs.filter(voided=None):
        if not version or compute_college_digest(version, sign_off.college_id) != sign_off.digest:
            sign_off.voided = timezone.now()
            sign_off.save(update_fields=["voided"])


def compute_college_digest(version: ResultVersion, college_id: int) -> str:
    return hashlib.sha256(serialize_college_results(version, college_id).encode()).hexdigest()
