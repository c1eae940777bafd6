"""Moving a version from draft through review and publication to final, or discarding it."""

from datetime import datetime, time, timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.outbox.services.staff import NotifyResult
from evaluation.models import Round
from evaluation.services import rounds
from grading import emails, permissions, signals
from grading.models import Appeal, ResultVersion, RoundRule, VersionStage
from grading.queries.publication import find_affected_teachers, find_blockers
from grading.queries.scoring_input import has_final_version
from grading.services.sign_offs import void_changed_sign_offs

END_OF_DAY = time(23, 59, 59)


@transaction.atomic
def send_for_review(round_: Round, user: User) -> NotifyResult:
    permissions.check_office(user)
    versions = round_.result_versions
    if not versions.filter(stage=VersionStage.DRAFT).update(stage=VersionStage.REVIEW):
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    AuditEvent.record(
        user, N_("Sent %(round)s to the colleges for review."), round=round_.describe_title()
    )
    return emails.request_review(versions.get(stage=VersionStage.REVIEW))


@transaction.atomic
def publish_draft(round_: Round, user: User, seen_digest: str, reason: str = "") -> NotifyResult:
    """Publish the draft, if its digest is still `seen_digest`."""
    permissions.check_office(user)
    Round.including_years.filter(pk=round_.pk).update(has_been_published=True)  # also locks it
    draft = ResultVersion.including_years.filter(round=round_.pk, published=None).first()
    if draft is None:
        raise ActionNotAllowedError(_("These results are published already."))
    if blocker := next(find_blockers(draft), None):
        raise ActionNotAllowedError(blocker)
    _check_digest(draft, seen_digest)
    if draft.is_correction and not reason:
        raise ActionNotAllowedError(_("A correction needs a reason."))
    draft.stage, draft.reason, draft.published = VersionStage.PUBLISHED, reason, timezone.now()
    last_day = timezone.localdate(draft.published) + timedelta(days=draft.rule.appeal_days)
    draft.appeals_until = timezone.make_aware(datetime.combine(last_day, END_OF_DAY))
    draft.save()
    # A request for the current colleges covers one correction, and no later transfer.
    requested = RoundRule.objects.filter(round=round_, uses_current_colleges=True)
    requested.update(uses_current_colleges=None)
    AuditEvent.record(user, N_("Published %(edition)s."), edition=draft.describe_title())
    signals.results_published.send(ResultVersion, version=draft, user=user)
    return emails.announce_results(draft, find_affected_teachers(draft, User.objects.all()))


@transaction.atomic
def discard_draft(round_: Round, user: User, seen_digest: str) -> None:
    """Delete the draft correction, and keep each teacher in the published college from now on.

    Uploads, the rule and decisions stay stored, so the next rescoring drafts their effects again.
    """
    permissions.check_office(user)
    rounds.lock_round(round_)
    draft = round_.result_versions.filter(published=None).first()
    if draft is None or not draft.is_correction:
        raise ActionNotAllowedError(_("There is no draft correction to discard."))
    permissions.check_can_discard(draft, user)
    if draft.is_stale:
        raise ActionNotAllowedError(
            _("The results are being computed again. Wait for them and check them.")
        )
    _check_digest(draft, seen_digest)
    AuditEvent.record(user, N_("Discarded the draft %(version)s."), version=draft.describe_title())
    draft.delete()
    void_changed_sign_offs(round_)
    round_.result_versions.filter_in_effect().update(revision=round_.revision, draft_discarded=True)
    RoundRule.objects.filter(round=round_).update(uses_current_colleges=False)


@transaction.atomic
def request_draft(round_: Round, user: User, *, use_current_colleges: bool = False) -> None:
    """Rescore a published round, which drafts a correction if any result differs."""
    permissions.check_office(user)
    rounds.lock_round(round_)
    if use_current_colleges:
        if has_final_version(round_):
            raise ActionNotAllowedError(_("A final round keeps its teachers' colleges."))
        RoundRule.objects.filter(round=round_).update(uses_current_colleges=True)
        action = N_("Applied the teachers' current colleges to %(round)s.")
        AuditEvent.record(user, action, round=round_.describe_title())
    rounds.mark_round_changed(round_)


@transaction.atomic
def finalize_results(round_: Round, user: User) -> None:
    permissions.check_office(user)
    rounds.lock_round(round_)
    version = round_.result_versions.filter_in_effect().filter(stage=VersionStage.PUBLISHED).first()
    if version is None:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    if round_.result_versions.filter(published=None).exists():
        raise ActionNotAllowedError(_("Publish or discard the draft correction first."))
    if version.accepts_appeals:
        raise ActionNotAllowedError(
            _("Teachers may still appeal. Wait until the deadline has passed.")
        )
    if Appeal.objects.filter(result__version__round=round_, answered=None).exists():
        raise ActionNotAllowedError(_("Answer every appeal first."))
    version.stage = VersionStage.FINAL
    version.save()
    AuditEvent.record(user, N_("Made %(edition)s final."), edition=str(version))


def _check_digest(draft: ResultVersion, seen_digest: str) -> None:
    if draft.digest != seen_digest:
        raise ActionNotAllowedError(
            _("The results have changed since you opened them. Check them again.")
        )
