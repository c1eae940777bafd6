"""For the office, college staff and counsellors: the students who need help."""

from django.db.models import Count
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, User
from predictor.models import CreditWarningStatus
from predictor.queries import lists
from predictor.queries.cases import get_case_summary
from predictor.queries.credit_warnings import get_credit_warning_summary
from surveys.models import Survey
from xuejian.dashboard.response_rates import build_response_rate_tile
from xuejian.dashboard.widgets import DashboardLink, DashboardSection, DashboardTile


def build_student_section(user: User) -> DashboardSection:
    is_manager = user.has_role(*MANAGER_ROLES)
    cases, warnings = get_case_summary(user), get_credit_warning_summary(user)
    tiles = [
        _build_risk_tile(user),
        DashboardTile(
            _("Credit warnings in force"),
            warnings.in_force_count,
            reverse("predictor:credit-warnings", query={"status": CreditWarningStatus.CONFIRMED}),
            _("Awaiting the college: %(count)s") % {"count": warnings.proposed_count},
        ),
        DashboardTile(
            _("Students with an open case"),
            cases.waiting_count + cases.in_progress_count,
            reverse("predictor:cases"),
            _("Not started: %(count)s") % {"count": cases.waiting_count},
            needs_action=cases.waiting_count > 0,
        ),
    ]
    if not is_manager:
        tiles += [
            build_response_rate_tile(survey, user, reverse("surveys:unfinished", args=[survey.pk]))
            for survey in Survey.objects.filter_accepting().exclude(round=None)
        ]
    links = [DashboardLink(_("Look up a student"), reverse("predictor:student-files"))]
    return DashboardSection(_("Students") if is_manager else _("My students"), tiles, links)


def _build_risk_tile(user: User) -> DashboardTile:
    rows, url = lists.list_at_risk_students(user), reverse("predictor:at-risk")
    counts = rows.aggregate(students=Count("student", distinct=True), count=Count("pk"))
    detail = _("Course alerts: %(count)s") % counts
    return DashboardTile(_("Students at risk"), counts["students"], url, detail)
