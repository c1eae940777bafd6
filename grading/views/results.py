"""The results of a round or a year, for the university or for a college."""

from typing import Any

from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from core.campus.filters import CollegeFilterSet
from core.campus.models import MANAGER_ROLES, College
from core.campus.permissions import AuthenticatedRequest, require_role
from core.jobs.models import Job
from core.training.models import get_subject_url
from core.ui.tables import render_tables
from evaluation.models import Round
from grading import charts, tasks
from grading.exporters.provenance import describe_version, describe_year_version
from grading.filters import ResultFilterSet, YearResultFilterSet
from grading.models import ResultVersion
from grading.queries import overview
from grading.queries.scoring_input import WEIGHTED_SCORES, count_moved_teachers, has_final_version
from grading.queries.years import find_year_warnings, get_counted_versions
from grading.tables import (
    MODEL_COLUMNS,
    NETWORK_COLUMNS_NOTE,
    ResultTable,
    ResultVersionTable,
    YearResultTable,
)
from grading.views.shortcuts import (
    build_changes_context,
    build_sign_off_context,
    build_tab_context,
    get_requested_version,
    get_round_or_year_or_404,
)


@require_role(*MANAGER_ROLES)
def show_results(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_year_or_404(pk)
    context = build_tab_context(round_, "results", _("Results"), job=_get_scoring_job(round_))
    if version := get_requested_version(request, round_):
        is_latest = not round_.result_versions.filter(number__gt=version.number).exists()
        context |= {
            "version": version,
            "is_latest": is_latest,
            "can_request_draft": request.user.is_office and is_latest and not version.is_stale,
        }
        if round_.is_yearly:
            context |= _build_year_context(request, version)
        else:
            context |= _build_overview_context(request, version, context["can_request_draft"])
        context |= build_changes_context(request, version)
        context |= build_sign_off_context(request, version)
    template = "grading/years/results.html" if round_.is_yearly else "grading/results.html"
    return render_tables(request, template, context)


@require_role(*MANAGER_ROLES)
def list_versions(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_year_or_404(pk)
    versions = round_.result_versions.defer("trees", "group_statistics")
    table = ResultVersionTable(versions, title=_("Versions"))
    lead = _("A published version never changes. A correction is a new version, with a reason.")
    context = build_tab_context(round_, "versions", table.title, table=table, lead=lead)
    return render_tables(request, "grading/round_table.html", context)


def _get_scoring_job(round_: Round) -> Job | None:
    """Return the pending job that will update the results, or else the last scoring job."""
    scoring_jobs = tasks.score_round.get_jobs(round_id=round_.pk)
    network_jobs = tasks.consult_networks.get_jobs(round_id=round_.pk)
    return (scoring_jobs | network_jobs).filter_pending().first() or scoring_jobs.first()


def _build_year_context(request: AuthenticatedRequest, version: ResultVersion) -> dict[str, Any]:
    user, year = request.user, version.round
    managed = version.results.filter_managed_by(user)
    college_results = CollegeFilterSet(request.GET, managed, user=user).qs
    filterset = YearResultFilterSet(request.GET, managed, user=user, rule=version.rule)
    term_versions = list(get_counted_versions(version))
    caveats = list(overview.find_caveats(version, user))
    if user.is_office and not version.is_public:
        caveats += find_year_warnings(year)
    table = YearResultTable(
        YearResultTable.apply_search(request, filterset.qs).select_related("teacher", "college"),
        rounds=[term_version.round for term_version in term_versions],
        title=f"{year} {_('Results')}",
        about=describe_year_version(version) if "download" in request.GET else [],
        filterset=filterset,
    )
    return {
        "caveats": caveats,
        "term_versions": term_versions,
        "totals": overview.compute_totals(college_results),
        "table": table,
        "distribution": charts.build_distribution_chart(college_results, version),
    }


def _build_overview_context(
    request: AuthenticatedRequest, version: ResultVersion, can_request_draft: bool
) -> dict[str, Any]:
    user, round_ = request.user, version.round
    managed = version.results.filter_managed_by(user)
    # The totals and charts follow the college filter only, and the table follows all filters.
    college_results = CollegeFilterSet(request.GET, managed, user=user).qs
    filterset = ResultFilterSet(request.GET, managed, user=user, rule=version.rule)
    totals = overview.compute_totals(college_results)
    empty_columns = []
    if not totals["network_score_count"]:
        empty_columns += ["network_score", "network_grade"]
    if not totals["supervised_grade_count"]:
        empty_columns.append("supervised_grade")
    has_networks = totals["network_score_count"] or totals["supervised_grade_count"]
    network_note = str(NETWORK_COLUMNS_NOTE) if has_networks else ""
    caveats = list(overview.find_caveats(version, user))
    metadata = describe_version(version) if "download" in request.GET else []
    rows = overview.annotate_score_change(ResultTable.apply_search(request, filterset.qs), version)
    table = ResultTable(
        rows.select_related("teacher", "college").defer("breakdown"),
        title=f"{round_} {_('Results')}",
        about=metadata + [(_("Caution"), text) for text in [*caveats, network_note] if text],
        exclude=empty_columns,
        filterset=filterset,
    )
    shows_models = bool(filterset.get_value("models"))
    if not shows_models:  # the download keeps hidden columns
        for name in {*MODEL_COLUMNS} - {*empty_columns}:
            table.columns.hide(name)
    colleges = College.objects.filter(pk__in=college_results.values("college"))
    first_assignment_id = min(version.trees, key=int, default=None)
    return {
        "moved_count": can_request_draft
        and round_.has_been_published
        and not has_final_version(round_)
        and count_moved_teachers(version),
        "caveats": caveats,
        "network_note": shows_models and network_note,
        "totals": totals,
        "table": table,
        "college_id": request.GET.get("college", ""),
        "distribution": charts.build_distribution_chart(college_results, version),
        "heat_maps": charts.build_heat_maps(version, colleges, user),
        "training_url": shows_models
        and first_assignment_id
        and get_subject_url(WEIGHTED_SCORES, first_assignment_id),
    }
