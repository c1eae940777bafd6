"""A round's analysis: groups compared, indicators, and the table by source."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.filters import CollegeFilterSet
from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui import charts
from core.ui.downloads import build_xlsx_response
from core.ui.tables import render_tables
from grading.exporters.class_table import build_class_table
from grading.exporters.provenance import describe_version
from grading.forms.analysis import ScoreBandsForm
from grading.models import ReportSettings, Result
from grading.queries import overview
from grading.queries.analysis import CLASS_DIMENSIONS, Dimension, RoundAnalysis, list_band_labels
from grading.services.analysis import set_band_minimums
from grading.tables import GroupComparisonTable, IndicatorMeanTable, SourceCoverageTable
from grading.views.shortcuts import build_tab_context, get_requested_version, get_round_or_404

_MAX_CHART_ROWS = 30
_WEAKEST_COUNT = 3


@require_role(*MANAGER_ROLES)
def compare_groups(
    request: AuthenticatedRequest, pk: int, section: str = Dimension.COLLEGE
) -> HttpResponseBase:
    if section not in Dimension:
        raise Http404
    context = build_analysis_context(request, pk, section)
    if analysis := context["analysis"]:
        dimension = Dimension(section)
        rows = analysis.compare_groups(dimension)
        means = {row.name: row.figures.mean_score for row in rows if row.figures}
        ranked = dict(sorted(means.items(), key=lambda item: -(item[1] or 0)))
        context |= {
            "table": GroupComparisonTable(
                rows,
                dimension=dimension,
                grades=analysis.version.rule.grades,
                query=request.GET.get("q", ""),
                **_get_table_options(request, analysis, str(dimension.label)),
            ),
            "compares_classes": dimension in CLASS_DIMENSIONS,
            "has_withheld": any(not (row.figures and row.figures.grade_counts) for row in rows),
            "weakest": analysis.rank_indicators()[:_WEAKEST_COUNT],
            "figure": 1 < len(means) <= _MAX_CHART_ROWS
            and charts.build_bar_chart(list(ranked), list(ranked.values()), x=""),
        }
    return render_tables(request, "grading/analysis/groups.html", context)


@require_role(*MANAGER_ROLES)
def list_indicators(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    context = build_analysis_context(request, pk, "indicators")
    if analysis := context["analysis"]:
        options = _get_table_options(request, analysis, _("Indicator means"))
        context["table"] = IndicatorMeanTable(analysis.rank_indicators(), **options)
    return render_tables(request, "grading/analysis/indicators.html", context)


@require_role(*MANAGER_ROLES)
def list_sources(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    context = build_analysis_context(request, pk, "sources")
    if analysis := context["analysis"]:
        context["table"] = SourceCoverageTable(
            analysis.compute_source_coverage(),
            band_labels=list_band_labels(),
            **_get_table_options(request, analysis, _("By source")),
        )
    return render_tables(request, "grading/analysis/sources.html", context)


@require_role(Role.OFFICE)
def edit_score_bands(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    url = reverse("grading:analysis-sources", args=[get_round_or_404(pk).pk])
    current = ", ".join(f"{minimum:g}" for minimum in ReportSettings.load().band_minimums)
    form = ScoreBandsForm(request.POST or None, initial={"minimums": current})
    if form.is_valid():
        set_band_minimums(form.cleaned_data["minimums"], request.user)
        messages.success(request, _("The score bands are saved."))
        return redirect(url)
    context = {
        "title": _("Score bands"),
        "lead": _("They apply to the table by source in every round, and change no grade."),
        "back": (_("By source"), url),
        "form": form,
    }
    return render(request, "ui/form.html", context)


@require_role(*MANAGER_ROLES)
def download_classes(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    if (analysis := get_requested_analysis(request, pk)) is None:
        return redirect("grading:analysis", pk)
    options = _get_table_options(request, analysis, _("Scores by class"), is_download=True)
    return build_xlsx_response(
        options["title"], *build_class_table(analysis, is_translated=True), options["about"]
    )


def get_requested_analysis(request: AuthenticatedRequest, pk: int) -> RoundAnalysis | None:
    """Return the analysis that `?version=` and `?college=` name, or None if it has no results."""
    filterset = _build_filterset(request)
    if not filterset.is_valid():
        raise Http404
    version = get_requested_version(request, get_round_or_404(pk))
    return RoundAnalysis(version, request.user, filterset.get_value("college")) if version else None


def build_analysis_context(request: AuthenticatedRequest, pk: int, section: str) -> dict[str, Any]:
    """Return the context of `grading/analysis/page.html`."""
    analysis = get_requested_analysis(request, pk)
    urls = [
        *(
            (key, label, reverse("grading:analysis-groups", args=[pk, key]))
            for key, label in Dimension.choices
        ),
        ("indicators", _("Indicator means"), reverse("grading:analysis-indicators", args=[pk])),
        ("sources", _("By source"), reverse("grading:analysis-sources", args=[pk])),
    ]
    if request.user.is_office:
        urls.append(("weights", _("Weight sensitivity"), reverse("grading:sensitivity", args=[pk])))
    scope = {name: request.GET[name] for name in ("version", "college") if request.GET.get(name)}
    return build_tab_context(
        analysis.version.round if analysis else get_round_or_404(pk),
        "analysis",
        _("Analysis"),
        analysis=analysis,
        caveats=list(overview.find_caveats(analysis.version, request.user)) if analysis else [],
        section=section,
        sections=urls,
        scope_query=f"?{urlencode(scope)}" if scope else "",
    )


def _build_filterset(request: AuthenticatedRequest) -> CollegeFilterSet:
    return CollegeFilterSet(request.GET, Result.objects.none(), user=request.user)


def _get_table_options(
    request: AuthenticatedRequest, analysis: RoundAnalysis, name: str, *, is_download: bool = False
) -> dict[str, Any]:
    version, about = analysis.version, []
    if is_download or "download" in request.GET:
        caveats = overview.find_caveats(version, request.user)
        about = describe_version(version) + [(_("Caution"), text) for text in caveats]
    return {
        "title": " ".join(map(str, filter(None, [version.round, analysis.college, name]))),
        "about": about,
        "filterset": _build_filterset(request),
    }
