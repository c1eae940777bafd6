"""Classroom visits: their coverage for the office and colleges, and an observer's own."""

from django.db.models import Count, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui.templatetags import format_percent
from evaluation.models import Observation
from evaluation.permissions import can_choose_visits
from evaluation.queries.visit_progress import find_quota_progress, get_visit_summary
from evaluation.queries.visits import find_current_term, get_own_visits, get_readable_visits
from grading.models import PlanStatus
from grading.queries.improvement_plans import get_plan_summary
from xuejian.dashboard.widgets import DashboardLink, DashboardSection, DashboardTile


def build_coverage_section(user: User) -> DashboardSection | None:
    if (term := find_current_term()) is None:
        return None
    total = get_visit_summary(term, user).total
    coverage = None if total.coverage_percent is None else total.coverage_percent / 100
    plan_counts = get_plan_summary(None, user)
    # Unlike `total`, the list omits visits to `user`, and has theirs in other colleges.
    logged_count, pending_count = _count_visits(get_readable_visits(user).filter(term=term))
    tiles = [
        DashboardTile(
            _("Visits this term"),
            logged_count,
            reverse("evaluation:visits", query={"status": "logged"}),
            _("Assigned and not yet made: %(count)s") % {"count": pending_count},
        ),
        DashboardTile(
            _("Share of teachers visited"),
            format_percent(coverage, 1),
            reverse("evaluation:coverage"),
            f"{total.visited_teacher_count} / {total.teacher_count}",
            coverage,
        ),
        DashboardTile(
            _("Improvement plans in progress"),
            plan_counts[PlanStatus.ACTIVE],
            reverse("grading:plans", query={"status": PlanStatus.ACTIVE}),
            _("Awaiting the college: %(count)s") % {"count": plan_counts[PlanStatus.PROPOSED]},
        ),
    ]
    links = [DashboardLink(_("Observers' quotas"), reverse("evaluation:quota-progress"))]
    return DashboardSection(_("Visits and improvement plans"), tiles, links)


def build_observer_section(user: User) -> DashboardSection | None:
    """Return None for a teacher who has neither an observer's role nor a quota."""
    if not can_choose_visits(user):
        return None
    term = find_current_term()
    progress = find_quota_progress(user, term)
    required_count = progress.required_count if progress else None
    url, pending_url = (
        reverse("evaluation:visits", query={"status": status, "rater": user.pk})
        for status in ("logged", "pending")
    )
    logged_count, pending_count = _count_visits(get_own_visits(user).filter(term=term))
    logged = DashboardTile(_("Visits this term"), logged_count, url)
    if required_count:
        logged = DashboardTile(
            logged.label,
            f"{logged_count} / {required_count}",
            url,
            _("Still to make: %(count)s") % {"count": max(required_count - logged_count, 0)},
            min(logged_count / required_count, 1),
        )
    pending = DashboardTile(
        _("Assigned visits to log"), pending_count, pending_url, needs_action=pending_count > 0
    )
    links = [DashboardLink(_("Log a visit"), reverse("evaluation:visit-classes"))]
    return DashboardSection(_("My visits"), [logged, pending], links)


def _count_visits(visits: QuerySet[Observation]) -> tuple[int, int]:
    """Return the numbers of logged and of pending `visits`."""
    counts = visits.aggregate(total=Count("pk"), logged=Count("answered"))
    return counts["logged"], counts["total"] - counts["logged"]
