from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, User
from core.campus.queries import get_active_users
from core.ui.notices import Notice
from evaluation.models import Round
from evaluation.services.rounds import has_pending_ratings
from grading.models import (
    Appeal,
    Decision,
    DecisionStatus,
    ImprovementPlan,
    PlanStatus,
    Result,
    ResultVersion,
    SignOff,
    VersionStage,
)
from grading.models.labels import get_grade_label
from grading.queries.comments import find_undecided_id_ranges, get_comment_summary
from grading.queries.reports import get_appeals_without_result

ANSWER_NOTICE_DURATION = timedelta(days=90)
MAX_COMMENT_COUNT = 500


def get_notices(user: User) -> Iterator[Notice]:
    yield from _get_own_result_notices(user)
    yield from _get_plan_notices(user)
    yield from _get_comment_notices(user)
    drafts = ResultVersion.including_years.filter(published=None).select_related("round__term")
    if user.is_office:
        for draft in drafts:
            if draft.is_correction:
                text = _("A correction to %(round)s is not published yet.")
            elif any(map(has_pending_ratings, draft.round.assignments.all())):
                continue
            else:
                text = _("The results of %(round)s are not published yet.")
            yield _build_review_notice(text, draft)
        appeals = Appeal.objects.filter(answered=None)
        for pk, params in _count_by_round(appeals, "result__version__round"):
            text = _("Appeals to answer in %(round)s: %(count)s.") % params
            yield Notice(text, _("Open"), reverse("grading:appeals", args=[pk]), urgent=True)
        proposed = Decision.objects.filter(status=DecisionStatus.PROPOSED).exclude(teacher=user)
        for pk, params in _count_by_round(proposed, "round"):
            text = _("Exemptions proposed in %(round)s: %(count)s.") % params
            yield Notice(text, _("Open"), reverse("grading:decisions", args=[pk]))
    elif user.has_role(Role.COLLEGE):
        managed = Result.including_years.filter(user.get_scope_filter("college"))
        signed = SignOff.objects.filter(college=user.college_id or 0, voided=None)
        unsigned = drafts.exclude(round__in=signed.values("round"))
        for draft in unsigned.filter(stage=VersionStage.REVIEW, pk__in=managed.values("version")):
            yield _build_review_notice(_("The office asks you to review %(round)s."), draft)


def _get_comment_notices(user: User) -> Iterator[Notice]:
    if not user.has_role(*MANAGER_ROLES):
        return
    id_ranges = find_undecided_id_ranges()
    for round_ in Round.objects.filter(pk__in=id_ranges).select_related("term"):
        summary = get_comment_summary(round_, user, MAX_COMMENT_COUNT, id_ranges[round_.pk])
        if count := _format_comment_count(summary.allegation_count):
            text = _("Allegations with no outcome in %(round)s: %(count)s.")
            url = reverse("grading:allegations", args=[round_.pk])
            yield Notice(text % {"round": round_, "count": count}, _("Open"), url, urgent=True)
        if count := _format_comment_count(summary.held_count):
            text = _("Comments held for a decision in %(round)s: %(count)s.")
            url = reverse("grading:comments", args=[round_.pk], query={"status": "held"})
            yield Notice(text % {"round": round_, "count": count}, _("Review"), url)


def _format_comment_count(count: int) -> str:
    """Return "" for 0, and mark a `count` that reached `MAX_COMMENT_COUNT` with a plus sign."""
    return f"{count}+" if count == MAX_COMMENT_COUNT else str(count or "")


def _build_review_notice(text: str, draft: ResultVersion) -> Notice:
    url = reverse("grading:results", args=[draft.round_id])
    return Notice(text % {"round": draft.round}, _("Review"), url)


def _get_own_result_notices(user: User) -> Iterator[Notice]:
    if not user.has_role(Role.TEACHER):
        return
    results = Result.including_years.filter_owned_by(user).select_related("version__round__term")
    latest_first = results.order_by("-version__round__term__code", "-version__round_id")
    for is_yearly in (False, True):
        if result := latest_first.filter(version__round__is_yearly=is_yearly).first():
            params = {"round": result.version.round, "grade": get_grade_label(result.grade)}
            text = _("Your result for %(round)s: %(grade)s.") % params
            url = result.get_absolute_url() if is_yearly else reverse("grading:own")
            yield Notice(text, _("Read the report"), url)
    # These answers have no report to appear in.
    since = timezone.now() - ANSWER_NOTICE_DURATION
    for appeal in get_appeals_without_result(user).filter(answered__gte=since):
        round_ = appeal.result.version.round
        text = _("Your appeal about %(round)s has been answered.") % {"round": round_}
        yield Notice(text, _("Open"), reverse("grading:report", args=[round_.pk, user.pk]))


def _count_by_round(
    rows: QuerySet[Any], round_field: str
) -> Iterator[tuple[int, dict[str, object]]]:
    counts = dict(rows.order_by().values_list(round_field).annotate(Count("pk")))
    for round_ in Round.including_years.filter(pk__in=counts).select_related("term"):
        yield round_.pk, {"round": round_, "count": counts[round_.pk]}


def _get_plan_notices(user: User) -> Iterator[Notice]:
    if not user.has_role(Role.TEACHER, *MANAGER_ROLES):
        return
    awaited = ImprovementPlan.objects.filter(status=PlanStatus.ACTIVE, submitted=None)
    for plan in awaited.filter_owned_by(user):
        text = _("Your own improvement plan is due by %(date)s.") % {"date": plan.due_date}
        yield Notice(text, _("Open"), plan.get_absolute_url(), urgent=True)
    if not user.has_role(*MANAGER_ROLES):
        return
    plans, url = ImprovementPlan.objects.filter_managed_by(user), reverse("grading:plans")
    if user.is_office:  # only the plans that no other member of the college's staff can act on
        staff = get_active_users(Role.COLLEGE).exclude(pk=user.pk).exclude(college=None)
        colleges = staff.order_by().values("college").annotate(staff_count=Count("pk"))
        sole_staff = staff.filter(college__in=colleges.filter(staff_count=1).values("college"))
        plans = plans.filter(
            ~Q(teacher__college__in=staff.values("college")) | Q(teacher__in=sole_staff)
        )
    if count := plans.filter(status=PlanStatus.PROPOSED).count():
        text = _("Improvement plans to confirm: %(count)s.") % {"count": count}
        yield Notice(text, _("Open"), f"{url}?status=proposed")
    if count := (plans & awaited).filter(due_date__lt=timezone.localdate()).count():
        text = _("Teachers whose own plan is overdue: %(count)s.") % {"count": count}
        yield Notice(text, _("Open"), f"{url}?status=active")
