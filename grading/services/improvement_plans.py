"""Proposing improvement plans at publication, and each step from confirmation to closing."""

from dataclasses import asdict
from datetime import date, timedelta
from functools import cache, partial

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.locks import acquire_advisory_lock
from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.outbox.services.staff import NotifyResult
from core.uploads.storage import truncate_wal_on_commit
from evaluation.models import Round
from grading import emails, permissions
from grading.calculation.plan_criteria import MAX_TERM_COUNT, PlanCriteria
from grading.models import ImprovementPlan, ImprovementRule, ImprovementTalk, PlanCause, PlanStatus
from grading.queries.improvement_plans import find_plan_causes

FINISHED_STATUSES = (PlanStatus.CLOSED, PlanStatus.DISMISSED, PlanStatus.WITHDRAWN)


@transaction.atomic
def update_plans(round_: Round, user: User) -> None:
    """Bring the plans into line with the newly published results of `round_`.

    The following terms' plans are updated too, since they may rest on a rank in this round.
    """
    _lock_plans()
    _update_round_plans(round_, user, set(PlanCause))
    later_rounds = Round.objects.filter(term__code__gt=round_.term.code, has_been_published=True)
    codes = sorted(set(later_rounds.values_list("term__code", flat=True)))[: MAX_TERM_COUNT - 1]
    for later_round in later_rounds.filter(term__code__in=codes):
        _update_round_plans(later_round, user, {PlanCause.BOTTOM_RANK})


def _update_round_plans(round_: Round, user: User, proposed_causes: set[PlanCause]) -> None:
    """Withdraw or restore the round's plans, and propose new ones that have `proposed_causes`."""
    get_causes = cache(partial(find_plan_causes, round_))
    term_plans = ImprovementPlan.objects.filter(round__term=round_.term_id)
    for plan in term_plans.filter(round=round_).exclude(status=PlanStatus.ERASED):
        cause = get_causes(plan.criteria).get(plan.teacher_id)
        previous_status = plan.status
        plan.status = plan.get_reached_status() if cause else PlanStatus.WITHDRAWN
        plan.cause = cause or plan.cause
        plan.save(update_fields=["status", "cause"])
        if plan.status != previous_status:
            _audit_plan(user, N_("A correction changed the improvement plan of %(teacher)s."), plan)
            if plan.confirmed:
                emails.announce_plan_change(plan)
    # A teacher gets one plan a term, even if several of its rounds meet the criteria.
    other_withdrawn = term_plans.filter(status=PlanStatus.WITHDRAWN).exclude(round=round_)
    planned_ids = set(term_plans.exclude(pk__in=other_withdrawn).values_list("teacher", flat=True))
    criteria = ImprovementRule.load().criteria
    ImprovementPlan.objects.bulk_create(
        ImprovementPlan(round=round_, teacher_id=pk, cause=cause, stored_criteria=asdict(criteria))
        for pk, cause in sorted(get_causes(criteria).items())
        if pk not in planned_ids and cause in proposed_causes
    )


@transaction.atomic
def confirm_plan(plan: ImprovementPlan, user: User) -> NotifyResult:
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, PlanStatus.PROPOSED)
    plan.status, plan.confirmed = PlanStatus.ACTIVE, timezone.now()
    plan.due_date = timezone.localdate() + timedelta(days=ImprovementRule.load().submission_days)
    plan.save()
    _audit_plan(user, N_("Confirmed the improvement plan of %(teacher)s."), plan)
    return emails.announce_plan_change(plan)


@transaction.atomic
def dismiss_plan(plan: ImprovementPlan, reason: str, user: User) -> None:
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, PlanStatus.PROPOSED)
    _conclude_plan(plan, reason)
    _audit_plan(user, N_("Dismissed the improvement plan proposed for %(teacher)s."), plan)


@transaction.atomic
def record_talk(plan: ImprovementPlan, talk_date: date, notes: str, user: User) -> None:
    """Add a talk to `plan`, unless the same one is recorded already."""
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, PlanStatus.ACTIVE)
    plan.talks.get_or_create(date=talk_date, notes=notes, defaults={"author": user})


@transaction.atomic
def delete_talk(plan: ImprovementPlan, talk_id: int, user: User) -> None:
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, PlanStatus.ACTIVE)
    deleted_count, _counts_by_model = plan.talks.filter(pk=talk_id).delete()
    if deleted_count:
        _audit_plan(user, N_("Deleted a talk from the improvement plan of %(teacher)s."), plan)


@transaction.atomic
def submit_measures(plan: ImprovementPlan, measures: str, user: User) -> None:
    """Store or revise the teacher's own plan. A late one is accepted, and shown as late."""
    permissions.check_owns_plan(plan, user)
    _lock_plan(plan, PlanStatus.ACTIVE)
    plan.measures, plan.submitted = measures, plan.submitted or timezone.now()
    plan.save()


@transaction.atomic
def close_plan(plan: ImprovementPlan, conclusion: str, user: User) -> NotifyResult:
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, PlanStatus.ACTIVE)
    _conclude_plan(plan, conclusion)
    _audit_plan(user, N_("Closed the improvement plan of %(teacher)s."), plan)
    return emails.announce_plan_change(plan)


@transaction.atomic
def erase_plan(plan: ImprovementPlan, user: User) -> None:
    """Erase the talks, texts and dates of a finished plan, and hide it from everyone."""
    permissions.check_office(user)
    permissions.check_can_manage_plan(plan, user)
    _lock_plan(plan, *FINISHED_STATUSES)
    _erase_plans(ImprovementPlan.objects.filter(pk=plan.pk))
    _audit_plan(user, N_("Erased the improvement plan of %(teacher)s."), plan)
    truncate_wal_on_commit()


@transaction.atomic
def erase_expired_plans(before: str) -> None:
    _lock_plans()
    _erase_plans(ImprovementPlan.objects.filter_expired(before))


@transaction.atomic
def set_improvement_rule(criteria: PlanCriteria, submission_days: int, user: User) -> None:
    permissions.check_office(user)
    ImprovementRule(pk=1, stored_criteria=asdict(criteria), submission_days=submission_days).save()
    AuditEvent.record(user, N_("Changed the rule for improvement plans."))


def merge_teacher_plans(source: User, target: User) -> None:
    """Delete a proposal where both accounts have a plan in one round. Other plans all stay."""
    _lock_plans()
    plans = ImprovementPlan.objects.exclude(status=PlanStatus.WITHDRAWN)
    for account, other in ((source, target), (target, source)):
        shared = plans.filter(
            teacher=account, round__in=plans.filter(teacher=other).values("round")
        )
        shared.filter(status=PlanStatus.PROPOSED).delete()


def _lock_plans() -> None:
    acquire_advisory_lock("improvement-plans")


def _lock_plan(plan: ImprovementPlan, *expected_statuses: PlanStatus) -> None:
    """Refresh `plan` under the lock, and raise unless it has one of `expected_statuses`."""
    _lock_plans()
    if not ImprovementPlan.objects.filter(pk=plan.pk, status__in=expected_statuses).exists():
        raise ActionNotAllowedError(_("The plan's status has changed, so nothing was saved."))
    plan.refresh_from_db()


def _erase_plans(plans: QuerySet[ImprovementPlan]) -> None:
    ImprovementTalk.objects.filter(plan__in=plans).delete()
    dates = dict.fromkeys(["confirmed", "due_date", "submitted", "concluded"])
    plans.update(status=PlanStatus.ERASED, measures="", conclusion="", **dates)


def _conclude_plan(plan: ImprovementPlan, conclusion: str) -> None:
    plan.conclusion, plan.concluded = conclusion, timezone.now()
    plan.status = plan.get_reached_status()
    plan.save()


def _audit_plan(user: User, text: str, plan: ImprovementPlan) -> None:
    # The teacher does not see a plan that was never confirmed.
    AuditEvent.record_hidden_from(plan.teacher, user, text)
