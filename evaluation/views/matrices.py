"""The judgment matrix editor, in which the office adopts weights and experts answer."""

from typing import Any

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django_htmx.http import HttpResponseClientRefresh

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError, InputError
from core.ui.messages import report_outcome
from core.ui.templatetags import render_message
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import AhpMethod, WeightDerivation
from evaluation.calculation.tree import ROOT_KEY
from evaluation.forms.matrices import AhpMethodForm, MatrixForm, get_cell_name
from evaluation.forms.schemes import encode_group_key
from evaluation.models import Scheme
from evaluation.models.labels import METHOD_LABELS, format_node_path, get_node_name
from evaluation.permissions import office_only
from evaluation.queries.experts import get_requested_matrices
from evaluation.services import experts, scheme_editing
from evaluation.views.requests import handle_closed_request
from evaluation.views.schemes import (
    get_affected_rounds_context,
    get_back_link,
    report_revision,
)


@office_only
def edit_office_matrix(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    scheme, key = get_object_or_404(Scheme, pk=pk), request.GET.get("group", ROOT_KEY)
    root, data = scheme.latest.tree, request.POST or None
    if not (group := ahp_weights.get_matrix_groups(root).get(key)):
        raise Http404
    form = MatrixForm(data, group, group.basis["judgments"] if group.basis else [])
    method_form = AhpMethodForm(data, ahp_weights.get_method(group))
    if _is_saving(request, form):
        with report_outcome(request):
            derivation, fingerprint = (
                _derive_weights(form, method_form.selected_method),
                request.POST.get("fingerprint", ""),
            )
            report_revision(
                request,
                scheme_editing.adopt_weights(scheme, key, fingerprint, derivation, request.user),
            )
            return redirect(scheme)
    context = {
        "title": _("Weigh: %(group)s") % {"group": format_node_path(root, key)},
        "back": get_back_link(scheme),
        "group": group,
        "upload_target": _format_upload_target(scheme.pk, key),
        "method_form": method_form,
    }
    return _render_editor(
        request, form, method_form.selected_method, context | get_affected_rounds_context(scheme)
    )


@require_role(Role.EXPERT)
def edit_expert_matrix(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    by_pk = {item.expert_matrix.pk: item for item in get_requested_matrices(request.user)}
    if not (response := by_pk.get(pk)):
        return handle_closed_request(request)
    form = MatrixForm(request.POST or None, response.group, response.expert_matrix.judgments)
    if _is_saving(request, form):
        with report_outcome(request, _("Your judgments are saved.")):
            experts.save_judgments(response.expert_matrix, response.group, form.matrix)
        if response.is_usable:
            return redirect("evaluation:requests")
        messages.warning(request, _("They cannot be used until they are complete and consistent."))
        return redirect(response.expert_matrix)
    group_path = format_node_path(response.root, response.group.key)
    context = {
        "title": _("Weigh: %(group)s") % {"group": group_path},
        "lead": get_node_name(response.root),
        "back": (_("Asked of me"), reverse("evaluation:requests")),
        "upload_target": _format_upload_target(
            response.expert_matrix.scheme_id, response.group.key
        ),
    }
    return _render_editor(request, form, response.method, context)


def _format_upload_target(scheme_id: int, key: str) -> str:
    return f"{scheme_id}{encode_group_key(key)}"


def _is_live_preview(request: AuthenticatedRequest) -> bool:
    return "HX-Request" in request.headers


def _is_saving(request: AuthenticatedRequest, form: MatrixForm) -> bool:
    return form.is_valid() and not _is_live_preview(request)


def _derive_weights(form: MatrixForm, method: AhpMethod) -> WeightDerivation:
    try:
        return ahp_weights.derive_weights(form.items, form.matrix, method)
    except InputError as error:
        raise ActionNotAllowedError(error.problems[0].explain(_)) from None


def _render_editor(
    request: AuthenticatedRequest, form: MatrixForm, method: AhpMethod, context: dict[str, Any]
) -> HttpResponse:
    if form.is_stale:
        messages.error(request, _("This group's indicators have just changed. Judge them again."))
        if _is_live_preview(request):
            return HttpResponseClientRefresh()
    try:
        context |= _build_result_context(_derive_weights(form, method))
    except ActionNotAllowedError as error:
        context["derivation_error"] = str(error)
    template = (
        "evaluation/matrix_live_preview.html"
        if _is_live_preview(request)
        else "evaluation/matrix.html"
    )
    return render(request, template, context | {"form": form})


def _build_result_context(derivation: WeightDerivation) -> dict[str, Any]:
    return {
        "derivation": derivation,
        "method": METHOD_LABELS[derivation.priorities.method],
        "hints": [
            (
                render_message(derivation.describe_hint(hint)),
                get_cell_name(hint.row, hint.column),
                ahp_weights.format_judgment(hint.suggested),
            )
            for hint in derivation.hints
        ],
    }
