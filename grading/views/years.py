"""The list of years, a year's rule and provisions, and published years side by side."""

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.filters import CollegeFilterSet
from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from core.ui.tables import NumberColumn, render_tables
from grading import permissions
from grading.forms.years import NewYearForm, ProvisionForm, YearSettingsForm
from grading.models import DecisionKind, Result, ResultVersion
from grading.queries.overview import annotate_latest_version
from grading.queries.years import annotate_yearly_results, get_years
from grading.services import decisions, years
from grading.tables import GradeColumn, YearHistoryTable, YearTable
from grading.views.shortcuts import build_tab_context


@require_role(*MANAGER_ROLES)
def list_years(request: AuthenticatedRequest) -> HttpResponseBase:
    table = YearTable(annotate_latest_version(get_years()), title=_("Yearly assessment"))
    lead = _("A year's result combines its published terms, and is reviewed and published alike.")
    context = {"title": table.title, "lead": lead, "table": table}
    return render_tables(request, "grading/years/list.html", context)


@require_role(Role.OFFICE)
def create_year(request: AuthenticatedRequest) -> HttpResponse:
    form = NewYearForm(request.POST or None)
    if form.is_valid():
        with report_outcome(request):
            year = years.open_year(form.cleaned_data["year"], request.user)
            return redirect("grading:results", year.pk)
    context = {
        "title": _("Assess a year"),
        "lead": _("A year can be assessed once one of its rounds is published."),
        "back": (_("Yearly assessment"), reverse("grading:years")),
        "form": form,
        "submit": _("Compute a draft"),
    }
    return render(request, "ui/form.html", context)


@require_role(Role.OFFICE)
def edit_year_rule(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    year = get_object_or_404(get_years(), pk=pk)
    form = YearSettingsForm(request.POST or None, year)
    if form.is_valid():
        seen_fingerprint = form.cleaned_data["fingerprint"]
        with report_outcome(request):
            years.update_year_rule(year, *form.build_rule(), request.user, seen_fingerprint)
            messages.success(request, _("The rule is saved."))
            return redirect("grading:results", pk)
        return redirect("grading:year-rule", pk)
    context = build_tab_context(year, "rule", _("Rule"), form=form)
    return render(request, "grading/years/rule.html", context)


@require_role(Role.OFFICE)
def create_provision(
    request: AuthenticatedRequest, pk: int, teacher: int, kind: str
) -> HttpResponse:
    year = get_object_or_404(get_years(), pk=pk)
    results = Result.including_years.filter_managed_by(request.user)
    result = get_object_or_404(results, version=year.result_versions.first(), teacher=teacher)
    if not (grades := permissions.get_provision_grades(year, kind)):
        raise Http404
    form = ProvisionForm(request.POST or None, grades)
    if form.is_valid():
        grade, reason = form.cleaned_data.get("grade", ""), form.cleaned_data["reason"]
        with report_outcome(request):
            decisions.create_provision(year, result.teacher, kind, grade, reason, request.user)
        return redirect("grading:decisions", pk)
    if kind == DecisionKind.VETO:
        lead = _("A veto, as for a teaching incident, bars better grades and frees their quota.")
    else:
        lead = _("The teacher gets the top grade by its score line, and uses none of its quota.")
    context = {
        "title": f"{DecisionKind(kind).label} · {result.teacher}",
        "lead": lead,
        "back": (_("Report"), result.get_absolute_url()),
        "form": form,
        "submit": _("Decide"),
    }
    return render(request, "ui/form.html", context)


@require_role(*MANAGER_ROLES)
def compare_years(request: AuthenticatedRequest) -> HttpResponseBase:
    in_effect = ResultVersion.including_years.filter_in_effect().filter(round__is_yearly=True)
    versions = list(in_effect.select_related("round__term").order_by("-round__term__code"))
    teachers = annotate_yearly_results(request.user, versions).select_related("college")
    filterset = CollegeFilterSet(request.GET, teachers, user=request.user)
    columns = []
    for version in versions:
        year, score_name = version.round.academic_year, f"score_{version.pk}"
        columns += [
            (f"grade_{version.pk}", GradeColumn(year, orderable=False)),
            (score_name, NumberColumn(_("Score"), accessor=score_name, decimal_places=2)),
        ]
    table = YearHistoryTable(
        YearHistoryTable.apply_search(request, filterset.qs),
        title=_("Results by year"),
        extra_columns=columns,
        filterset=filterset,
    )
    context = {
        "title": table.title,
        "lead": _("Each teacher's published yearly grades and scores, latest first."),
        "back": (_("Yearly assessment"), reverse("grading:years")),
        "table": table,
    }
    return render_tables(request, "ui/list.html", context)
