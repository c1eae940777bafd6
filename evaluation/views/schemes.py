"""The list of schemes, a scheme's page and the tree editor."""

from typing import Any

from django.contrib import messages
from django.db.models import Count, Prefetch
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.permissions import AuthenticatedRequest
from core.exceptions import ActionNotAllowedError
from core.i18n import join_list, join_sentences
from core.ui.downloads import build_xlsx_response
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from core.ui.templatetags import render_message
from evaluation import charts, exporters
from evaluation.calculation import ahp_weights
from evaluation.calculation.tree import ROOT_KEY
from evaluation.forms.schemes import (
    NewSchemeForm,
    SchemeNameForm,
    build_member_forms,
    collect_members,
)
from evaluation.models import Scheme, SchemeAssignment, SchemeVersion
from evaluation.models.labels import format_node_path
from evaluation.parsers.schemes import MAX_LEVELS
from evaluation.permissions import office_only
from evaluation.services import scheme_editing, schemes
from evaluation.tables import SchemeTable
from numerics import ahp


@office_only
def list_schemes(request: AuthenticatedRequest) -> HttpResponseBase:
    round_count = Count("scheme__versions__assignments__round", distinct=True)
    versions = SchemeVersion.objects.filter_latest().annotate(rounds=round_count)
    context = {
        "title": _("Schemes"),
        "lead": _(
            "A scheme is the tree of indicators on which teaching is rated, with its weights."
        ),
        "table": SchemeTable(list(versions), title=_("Schemes")),
    }
    return render_tables(request, "evaluation/schemes.html", context)


@office_only
def create_scheme(request: AuthenticatedRequest) -> HttpResponse:
    form = NewSchemeForm(request.POST or None)
    if form.is_valid():
        name, indicators = form.cleaned_data["name"], form.cleaned_data["indicators"]
        with report_outcome(request):
            return redirect(scheme_editing.create_flat_scheme(name, indicators, request.user))
    context = {
        "title": _("New scheme"),
        "lead": _("You can add lower levels and set the weights on the next page."),
        "back": (_("Schemes"), reverse("evaluation:schemes")),
        "form": form,
    }
    return render(request, "ui/form.html", context)


@office_only
def show_scheme(request: AuthenticatedRequest, pk: int, number: int | None = None) -> HttpResponse:
    scheme = get_object_or_404(Scheme, pk=pk)
    version = get_object_or_404(scheme.versions, number=number or scheme.latest.number)
    assignments_by_round = SchemeAssignment.objects.select_related("round__term").order_by(
        "round__term__code", "round_id"
    )
    context = {
        "title": version.name,
        "back": (_("Schemes"), reverse("evaluation:schemes")),
        "scheme": scheme,
        "version": version,
        "is_latest": version == scheme.latest,
        "is_used": schemes.is_used(version),
        "can_delete": schemes.can_delete(scheme),
        "outline": exporters.build_outline(version.tree),
        "figure": charts.build_weight_chart(version.tree),
        "level_crs": [
            (level, ahp_weights.format_cr(cr), cr < ahp.CR_LIMIT)
            for level, cr in ahp_weights.compute_level_crs(version.tree)
        ],
        "versions": scheme.versions.defer("stored_tree")
        .order_by("-number")
        .prefetch_related(Prefetch("assignments", assignments_by_round)),
    }
    return render(request, "evaluation/scheme.html", context)


@office_only
def export_scheme(request: AuthenticatedRequest, pk: int, number: int) -> HttpResponseBase:
    version = get_object_or_404(SchemeVersion, scheme=pk, number=number)
    return build_xlsx_response(
        str(version),
        *exporters.build_scheme_table(version.tree),
        exporters.describe_weight_sources(version.tree),
    )


@office_only
def copy_scheme(request: AuthenticatedRequest, pk: int, number: int) -> HttpResponse:
    version = get_object_or_404(SchemeVersion, scheme=pk, number=number)
    default_name = _("Copy of %(name)s") % {"name": version.name}
    form = SchemeNameForm(request.POST or None, initial={"name": default_name})
    if form.is_valid():
        return redirect(schemes.copy_scheme(version, form.cleaned_data["name"], request.user))
    context = {
        "title": _("Copy the scheme"),
        "back": (version, version.get_absolute_url()),
        "form": form,
        "submit": _("Copy"),
    }
    return render(request, "ui/form.html", context)


@office_only
def rename_scheme(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    scheme = get_object_or_404(Scheme, pk=pk)
    form = SchemeNameForm(request.POST or None, initial={"name": str(scheme)})
    if form.is_valid():
        with report_outcome(request):
            if form.has_changed():
                report_revision(
                    request,
                    scheme_editing.rename_scheme(scheme, form.cleaned_data["name"], request.user),
                )
        return redirect(scheme)
    context = {"title": _("Rename the scheme"), "back": get_back_link(scheme), "form": form}
    return render(request, "ui/form.html", context)


@office_only
@require_POST
def delete_scheme(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The scheme is deleted.")):
        schemes.delete_scheme(get_object_or_404(Scheme, pk=pk), request.user)
    return redirect("evaluation:schemes")


@office_only
def edit_group(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    scheme, key = get_object_or_404(Scheme, pk=pk), request.GET.get("group", ROOT_KEY)
    root, data = scheme.latest.tree, request.POST or None
    try:
        if data:
            schemes.get_unchanged_node(root, key, data.get("fingerprint", ""))
    except ActionNotAllowedError as error:
        messages.error(request, str(error))
        return redirect(request.get_full_path() if key in root.nodes else scheme)
    if key not in root.nodes or len(root.paths[key]) >= MAX_LEVELS:
        raise Http404
    group = root.nodes[key]
    member_forms = build_member_forms(data, root, group)
    if all(form.is_valid() for form in member_forms):
        with report_outcome(request):
            version = scheme_editing.edit_group(
                scheme, key, group.fingerprint, collect_members(member_forms), request.user
            )
            report_revision(request, version)
            return redirect(scheme)
    context = {
        "title": _("Edit: %(group)s") % {"group": format_node_path(root, key)},
        "back": get_back_link(scheme),
        "group": group,
        "member_forms": member_forms,
    }
    return render(
        request, "evaluation/edit_group.html", context | get_affected_rounds_context(scheme)
    )


def get_back_link(scheme: Scheme) -> tuple[str, str]:
    return str(scheme), scheme.get_absolute_url()


def get_affected_rounds_context(scheme: Scheme) -> dict[str, Any]:
    """Return the context of `affected_rounds.html`: the rounds that a revision would rescore."""
    names = {
        str(assignment.round) for assignment in schemes.get_following_assignments(scheme.latest)
    }
    return {"affected_rounds": join_list(sorted(names), _)}


def report_revision(request: AuthenticatedRequest, version: SchemeVersion) -> None:
    messages.success(
        request, join_sentences(map(render_message, schemes.describe_revision(version)))
    )
