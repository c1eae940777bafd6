"""The response rate of a survey. It is a count, and discloses no answer."""

from typing import Any

from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui.templatetags import format_percent
from surveys import queries
from surveys.models import Survey, SurveyState
from xuejian.dashboard.widgets import DashboardTile


def build_response_rate_tile(survey: Survey, user: User, url: str) -> DashboardTile:
    """Return the rate among the students whom `user` may see."""
    return build_rate_tile(
        survey, queries.count_totals(queries.get_participations(survey, user)), url
    )


def build_rate_tile(survey: Survey, totals: dict[str, Any], url: str) -> DashboardTile:
    """Return the tile of `totals`, the output of `count_totals`."""
    detail = f"{totals['done']} / {totals['due']}"
    if survey.state == SurveyState.OPEN:
        detail += "\n" + _("Until %(day)s") % {"day": survey.closes.isoformat()}
    rate = totals["rate"]
    return DashboardTile(_("Online response rate"), format_percent(rate, 1), url, detail, rate)
