"""The start-of-term forecasts that counsellors, colleges and the office read."""

from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import render_tables
from predictor import tasks
from predictor.filters import TermForecastFilterSet
from predictor.permissions import STUDENT_CARE_ROLES
from predictor.queries import term_forecasts
from predictor.tables import TermForecastTable


@require_role(*STUDENT_CARE_ROLES)
def list_term_forecasts(request: AuthenticatedRequest) -> HttpResponseBase:
    found = TermForecastTable.apply_search(
        request, term_forecasts.list_term_forecasts(request.user)
    )
    filterset = TermForecastFilterSet(request.GET, found, user=request.user)
    title = _("Start-of-term forecasts")
    rows = filterset.qs.prefetch_related("student").defer("courses")
    context = {
        "title": title,
        "lead": _(
            "Who may reach a credit warning by the end of the term, judging by transcripts and "
            "enrolments. No student is mailed about it."
        ),
        "table": TermForecastTable(rows, title=title, filterset=filterset),
        "job": tasks.forecast_term.get_jobs().first(),
    }
    return render_tables(request, "predictor/credits/term_forecasts.html", context)
