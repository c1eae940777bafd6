"""Exemptions and grade overrides."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, join_sentences
from evaluation.models import Round
from evaluation.services import rounds
from grading import permissions
from grading.calculation.grades import EXEMPT, UNGRADED, describe_grade
from grading.models import Decision, DecisionKind, DecisionStatus, Result
from grading.queries.limits import find_limits_exceeded_by


class LimitExceededError(ActionNotAllowedError):
    """An override would exceed a share limit, and the user has not confirmed that."""


@transaction.atomic
def create_decision(
    round_: Round,
    teacher: User,
    grade: str,
    reason: str,
    user: User,
    *,
    may_exceed_limit: bool = False,
) -> None:
    """Put a decision in force if `user` is in the office, and otherwise propose it.

    Raise `LimitExceededError` for an override past a share limit, unless `may_exceed_limit`.
    """
    permissions.check_can_decide(round_, teacher, user)
    if grade not in permissions.get_allowed_grades(round_, user):
        raise PermissionDenied
    rounds.lock_round(round_)  # two overrides could each fit a limit that they exceed together
    _check_veto_allows(round_, teacher, grade)
    exceeded = find_limits_exceeded_by(round_, teacher, grade, user)
    if exceeded and not may_exceed_limit:
        raise LimitExceededError(join_sentences(limit.describe() for limit in exceeded))
    decision = round_.decisions.create(
        teacher=teacher, grade=grade, reason=reason, status=DecisionStatus.PROPOSED, author=user
    )
    if user.is_office:
        approve_decision(decision, user)
    else:
        _audit_decision(decision, user, N_("Proposed to exempt %(teacher)s from %(round)s."))
    if exceeded:
        action = N_("Confirmed that the override of %(teacher)s in %(round)s exceeds a limit.")
        _audit_decision(decision, user, action)


@transaction.atomic
def create_provision(
    year: Round, teacher: User, kind: str, grade: str, reason: str, user: User
) -> None:
    """Put in force a veto that allows at best `grade`, or a decision outside the quota."""
    permissions.check_can_create_provision(year, kind, grade, user)
    decision = year.decisions.create(
        teacher=teacher,
        kind=kind,
        grade=grade,
        reason=reason,
        status=DecisionStatus.PROPOSED,
        author=user,
    )
    approve_decision(decision, user)


@transaction.atomic
def approve_decision(decision: Decision, user: User) -> None:
    """Put a proposed decision in force, withdrawing the teacher's earlier one of its kind."""
    if _lock_decision(decision, user) != DecisionStatus.PROPOSED:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    in_force = decision.round.decisions.filter_in_force().filter(
        teacher=decision.teacher, kind=decision.kind
    )
    old_grade = in_force.values_list("grade", flat=True).first() or _get_computed_grade(decision)
    in_force.update(status=DecisionStatus.WITHDRAWN)
    _set_status(decision, DecisionStatus.IN_FORCE)
    rounds.mark_round_changed(decision.round)
    if decision.kind == DecisionKind.VETO:
        action = N_("Limited %(teacher)s in %(round)s by a veto, to at best %(new)s.")
    elif decision.kind == DecisionKind.OUTSIDE_QUOTA:
        action = N_("Put %(teacher)s outside the quota of %(round)s.")
    elif decision.grade == EXEMPT:
        action = N_("Exempted %(teacher)s from %(round)s. The grade was %(old)s.")
    else:
        action = N_("Overrode the grade of %(teacher)s in %(round)s, from %(old)s to %(new)s.")
    _audit_decision(decision, user, action, old=old_grade, new=decision.grade)


@transaction.atomic
def withdraw_decision(decision: Decision, user: User, seen_status: str | None = None) -> None:
    """Withdraw a decision that is in force, or decline a proposed one.

    Refuse if `seen_status` is given and is no longer the decision's status.
    """
    status = _lock_decision(decision, user)
    if status == DecisionStatus.WITHDRAWN or seen_status not in {None, status}:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    _set_status(decision, DecisionStatus.WITHDRAWN)
    if status == DecisionStatus.PROPOSED:
        _audit_decision(decision, user, N_("Declined to exempt %(teacher)s from %(round)s."))
    else:
        rounds.mark_round_changed(decision.round)
        if decision.kind == DecisionKind.OUTSIDE_QUOTA:
            action = N_("Put %(teacher)s back in the quota of %(round)s.")
        else:
            action = N_("Withdrew a decision about %(teacher)s in %(round)s, which gave: %(old)s.")
        _audit_decision(decision, user, action, old=decision.grade)


def _check_veto_allows(round_: Round, teacher: User, grade: str) -> None:
    """Raise if a veto of `teacher` would prevail over an override to `grade`."""
    scale = round_.round_rule.rule.scale
    vetoes = round_.decisions.filter_in_force().filter(teacher=teacher, kind=DecisionKind.VETO)
    if (veto := vetoes.first()) and scale.apply_ceiling(grade, veto.grade) != grade:
        text = _("A veto allows this teacher at best %(grade)s. Withdraw the veto first.")
        raise ActionNotAllowedError(text % {"grade": describe_grade(veto.grade).render(_)})


def _lock_decision(decision: Decision, user: User) -> str:
    """Check that `user` may change `decision`, lock its round, and return its current status."""
    permissions.check_office(user)
    permissions.check_can_decide(decision.round, decision.teacher, user)
    rounds.lock_round(decision.round)
    decision.refresh_from_db(fields=["status"])
    return decision.status


def _set_status(decision: Decision, status: DecisionStatus) -> None:
    decision.status = status
    decision.save(update_fields=["status"])


def _get_computed_grade(decision: Decision) -> str:
    results = Result.including_years.filter(version__round=decision.round, teacher=decision.teacher)
    grades = results.order_by("-version__number").values_list("computed_grade", flat=True)
    return grades.first() or UNGRADED


def _audit_decision(decision: Decision, user: User, action: str, **grades: str) -> None:
    labels = {name: describe_grade(grade) for name, grade in grades.items()}
    title = decision.round.describe_title()
    AuditEvent.record_hidden_from(decision.teacher, user, action, round=title, **labels)
