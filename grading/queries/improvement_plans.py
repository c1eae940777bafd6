"""Who needs an improvement plan, and the results and visits that a plan is shown with."""

from collections import Counter

from django.db.models import Count, F, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.campus import terms
from core.campus.models import College, Term, User
from evaluation.models import Observation, Round
from grading.calculation.plan_criteria import PlanCriteria, find_bottom_teachers
from grading.models import ImprovementPlan, PlanCause, PlanStatus, Result, ResultVersion

# A published version keeps the result of a merged duplicate until its correction is published.
_CURRENT_TEACHER = Coalesce("teacher__merged_into_id", "teacher_id")


def find_plan_causes(round_: Round, criteria: PlanCriteria) -> dict[int, PlanCause]:
    """Return the cause for each teacher whose result in effect in `round_` meets `criteria`."""
    version = ResultVersion.objects.filter_in_effect().get(round=round_)
    causes: dict[int, PlanCause] = {}
    if criteria.bottom_percent:
        teacher_ids = _find_bottom_of_version(version, criteria.bottom_percent)
        first_day, _last_day = terms.get_default_dates(round_.term.code)
        for terms_ago in range(1, criteria.term_count):
            code = terms.get_term_code(first_day, terms_ago)
            versions = ResultVersion.objects.filter_in_effect().filter(round__term__code=code)
            teacher_ids &= {
                *_find_bottom_of_version(earlier, criteria.bottom_percent) for earlier in versions
            }
        causes |= dict.fromkeys(teacher_ids, PlanCause.BOTTOM_RANK)
    if criteria.uses_lowest_grade:
        lowest = version.results.filter(grade=version.rule.grades[-1])
        causes |= dict.fromkeys(
            lowest.values_list(_CURRENT_TEACHER, flat=True), PlanCause.LOWEST_GRADE
        )
    return causes


def _find_bottom_of_version(version: ResultVersion, percent: int) -> set[int]:
    ranked = version.results.exclude(college_rank=None)
    return find_bottom_teachers(
        ranked.values_list(_CURRENT_TEACHER, "college", "college_rank"), percent
    )


def find_initial_result(plan: ImprovementPlan) -> Result | None:
    """Return the result in effect that began `plan`, or None if a correction removed it."""
    return _get_published_results(plan).filter(version__round=plan.round_id).first()


def find_next_result(plan: ImprovementPlan) -> Result | None:
    """Return the teacher's published result of the first later term in which they have one."""
    results = _get_published_results(plan)
    later = results.filter(version__round__term__code__gt=plan.round.term.code)
    return later.order_by("version__round__term__code", "-version__round_id").first()


def _get_published_results(plan: ImprovementPlan) -> QuerySet[Result]:
    results = Result.objects.filter_in_effect().filter(teacher=plan.teacher_id)
    return results.select_related("version__round__term")


def get_repeat_visits(plan: ImprovementPlan) -> QuerySet[Observation]:
    """Return the visits to the teacher from the day of confirmation to the day of closing."""
    if plan.confirmed is None:
        return Observation.objects.none()
    dates = timezone.localdate(plan.confirmed), timezone.localdate(plan.concluded)
    visits = Observation.objects.filter_logged().filter(teacher=plan.teacher_id, date__range=dates)
    return visits.select_related("teaching_class__course", "rater").order_by("date", "pk")


def get_managed_plans(user: User) -> QuerySet[ImprovementPlan]:
    """Return the plans that `user` manages, with the unconfirmed and then the open ones first."""
    plans = ImprovementPlan.objects.filter_managed_by(user)
    return plans.order_by(
        F("concluded").desc(nulls_first=True), F("confirmed").asc(nulls_first=True), "-pk"
    )


def get_plan_summary(
    term: Term | None, user: User | None = None, college: College | None = None
) -> Counter[str]:
    """Count by status the plans begun by the results of `term`, or of every term if it is None.

    `user` restricts them to those that they manage, and `college` to its teachers'.
    """
    plans = ImprovementPlan.objects.exclude(status=PlanStatus.ERASED)
    if user:
        plans = plans.filter_managed_by(user)
    if term:
        plans = plans.filter(round__term=term)
    if college:
        plans = plans.filter(teacher__college=college)
    return Counter(dict(plans.values_list("status").annotate(Count("pk"))))
