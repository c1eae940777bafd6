"""Changing a round's rule: the office proposes it, previews the grade changes, and adopts it."""

from dataclasses import asdict, replace

from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.jobs.attempts import JobAttempt
from evaluation.calculation.sources import STUDENT
from evaluation.models import Round
from evaluation.services import rounds, scheme_assignments
from grading import permissions, signals
from grading.calculation.grades import get_standard_grade
from grading.calculation.rule import Rule
from grading.models import RoundRule
from grading.queries.rule_settings import compare_rules
from grading.services.versions import compute_round


class StalePreviewError(ActionNotAllowedError):
    """The preview that the user saw was computed for another rule or other data."""


@transaction.atomic
def propose_rule(round_: Round, rule: Rule, user: User) -> None:
    permissions.check_office(user)
    RoundRule.objects.filter(round=round_).update(proposed_rule=asdict(rule), preview=None)
    signals.rule_proposed.send(Round, round_=round_)


def compute_preview(attempt: JobAttempt, round_id: int) -> None:
    """Store the preview of the proposed rule: the teachers whose grade it would change."""
    round_rule = RoundRule.objects.select_related("round").get(pk=round_id)
    if not (proposed_rule := round_rule.proposed_rule):
        return
    old_results = {
        result.teacher: result
        for result in compute_round(round_rule.round, round_rule.rule).results
    }
    attempt.report_progress(0.5)
    # An upload between the two computations may add teachers. It also makes the preview stale.
    changes = [
        {"teacher": old.teacher, "score": old.score, "grade": old.grade}
        | {"new_score": new.score, "new_grade": new.grade}
        for new in compute_round(round_rule.round, Rule.from_json(proposed_rule)).results
        if (old := old_results.get(new.teacher))
        and get_standard_grade(old.grade) != get_standard_grade(new.grade)
    ]
    with attempt.finish_atomically():
        current = RoundRule.objects.select_for_update().get(pk=round_id)
        if current.proposed_rule == proposed_rule:
            current.preview = {"revision": round_rule.round.revision, "changes": changes}
            current.save()


def discard_proposal(round_: Round, user: User) -> None:
    permissions.check_office(user)
    RoundRule.objects.filter(round=round_).update(proposed_rule=None, preview=None)


@transaction.atomic
def adopt_rule(round_: Round, rule: Rule, user: User, seen_revision: int) -> None:
    """Adopt `rule` if it was previewed at `seen_revision`, and the round has not changed since."""
    permissions.check_office(user)
    rounds.lock_round(round_)
    round_rule = RoundRule.objects.select_for_update().get(round=round_)
    proposed_rule = round_rule.proposed_rule
    if not (round_rule.preview and proposed_rule and Rule.from_json(proposed_rule) == rule):
        raise StalePreviewError(
            _(
                "The rule below differs from the one that was previewed, so it is not adopted "
                "yet. Check who would change grade, and adopt it again."
            )
        )
    if not seen_revision == round_rule.preview["revision"] == round_.revision:
        raise StalePreviewError(
            _(
                "The round has changed since the preview, so the rule is not adopted yet. "
                "Check who would change grade, and adopt it again."
            )
        )
    set_rule(round_, rule, user)


@transaction.atomic
def set_rule(round_: Round, rule: Rule, user: User | None) -> None:
    """Store `rule`, audit each changed setting, and rescore. A command passes no `user`."""
    if user:
        permissions.check_office(user)
    rounds.lock_round(round_)
    round_rule = RoundRule.objects.get(round=round_)
    action = N_("Changed the rule of %(round)s. %(change)s")
    for change in compare_rules(round_rule.rule, rule):
        AuditEvent.record(user, action, round=round_.describe_title(), change=change)
    if rule.scale.share_rounding != round_rule.rule.scale.share_rounding:
        round_rule.has_converted_rounding = False
    round_rule.stored_rule, round_rule.proposed_rule, round_rule.preview = asdict(rule), None, None
    round_rule.save()
    round_.round_rule = round_rule
    scheme_assignments.add_sources(round_, rule.sources)
    rounds.mark_round_changed(round_)


def set_trim(round_: Round, trim: float, source: str = STUDENT) -> None:
    rule = RoundRule.objects.get(round=round_).rule
    if source == STUDENT:
        new_rule = replace(rule, trim=trim)
    else:
        trims = {**rule.source_trims, source: trim}
        new_rule = replace(rule, source_trims={key: share for key, share in trims.items() if share})
    if new_rule != rule:
        set_rule(round_, new_rule, None)
