"""A teacher's report, for the teacher or for a reviewer."""

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.services.queueing import can_notify_user
from grading.exporters.reports import REPORT_EXPORTERS
from grading.filters import PrintoutFilterSet
from grading.models import Result
from grading.queries.comparison import get_group_rank
from grading.queries.reports import (
    PublishedResult,
    build_reports,
    find_own_report,
    get_appeals,
    get_appeals_without_result,
    get_histories,
)
from grading.queries.year_steps import explain_year_result
from grading.views.shortcuts import (
    get_requested_version,
    get_round_or_404,
    get_round_or_year_or_404,
)


@require_role(Role.TEACHER)
def show_own_report(request: AuthenticatedRequest) -> HttpResponseBase:
    """Render the user's report for the round that `?round=` names, or else their latest."""
    result, history = find_own_report(request.user, request.GET.get("round", ""))
    if result:
        return _render_report(request, result, history)
    context = {"title": _("My results"), "can_notify": can_notify_user(request.user)}
    return render(request, "grading/no_result.html", context)


@require_role(Role.TEACHER, *MANAGER_ROLES)
def show_report(request: AuthenticatedRequest, pk: int, teacher: int) -> HttpResponseBase:
    if teacher == request.user.pk:  # even a member of the office reads their own as a teacher
        published = Result.including_years.filter_owned_by(request.user)
        results = published.filter(version__round=pk)
        if appeals := get_appeals_without_result(request.user).filter(result__version__round=pk):
            context = {"title": str(appeals[0].result.version.round), "appeals": appeals}
            return render(request, "grading/removed_result.html", context)
    else:
        managed = Result.including_years.filter_managed_by(request.user)
        published = managed.filter_in_effect().filter(teacher=teacher)
        version = get_requested_version(request, get_round_or_year_or_404(pk))
        results = managed.filter(version=version, teacher=teacher)
    if result := results.select_related("teacher", "college", "version__round__term").first():
        return _render_report(request, result, get_histories(published).get(teacher, []))
    raise Http404


@require_role(*MANAGER_ROLES)
def print_reports(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    """Render one college's reports as their teachers see them, each starting on a new sheet."""
    round_ = get_round_or_404(pk)
    version = get_requested_version(request, round_)
    managed = Result.objects.filter_managed_by(request.user)
    filterset = PrintoutFilterSet(request.GET, managed.filter(version=version), user=request.user)
    reports = []
    if version and filterset.qs.values("college").distinct().count() == 1:
        ordered = filterset.qs.select_related("teacher", "college").order_by("teacher__username")
        results = list(ordered)
        published = managed.filter_in_effect().filter(
            teacher__in=[result.teacher_id for result in results]
        )
        reports = build_reports(version, results, get_histories(published), for_reviewer=False)
    context = {
        "title": _("Reports of %(round)s") % {"round": round_},
        "back": (_("Results"), reverse("grading:results", args=[pk])),
        "filter_form": filterset.form,
        "version": version,
        "reports": reports,
    }
    return render(request, "grading/printout.html", context)


def _render_report(
    request: AuthenticatedRequest, result: Result, history: list[PublishedResult]
) -> HttpResponseBase:
    version, teacher = result.version, result.teacher
    is_own = teacher == request.user
    appeals = get_appeals(result)
    has_open_appeal = any(not appeal.answered for appeal in appeals)
    results_url = reverse("grading:results", args=[version.round_id])
    context: dict[str, object] = {
        "title": f"{teacher} · {version.round}",
        "back": None if is_own else (_("Results"), results_url),
        "result": result,
        "is_own": is_own,
        "appeals": appeals,
        "can_appeal": is_own and version.accepts_appeals and not has_open_appeal,
    }
    if version.round.is_yearly:
        context |= {
            "group_rank": get_group_rank(result),
            "steps": list(explain_year_result(result)),
        }
        return render(request, "grading/years/report.html", context)
    (report,) = build_reports(version, [result], {teacher.pk: history}, for_reviewer=not is_own)
    if export := REPORT_EXPORTERS.get(request.GET.get("download", "")):
        return export(report)
    context |= {
        "report": report,
        "yearly_results": [row for row in reversed(history) if row.is_yearly],
    }
    return render(request, "grading/report.html", context)
