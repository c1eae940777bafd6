"""The office's pages for requesting experts' matrices and adopting their weights."""

from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.permissions import AuthenticatedRequest
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import NumberColumn, render_tables
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import WeightDerivation
from evaluation.calculation.tree import ROOT_KEY
from evaluation.forms.matrices import AhpMethodForm
from evaluation.forms.schemes import MatrixRequestForm
from evaluation.models import ExpertMatrix, Scheme
from evaluation.models.labels import format_node_path, get_child_names
from evaluation.permissions import office_only
from evaluation.queries.experts import (
    ExpertConsultation,
    fingerprint_consultations,
    get_consultations,
)
from evaluation.services import experts
from evaluation.tables import ExpertTable
from evaluation.views.schemes import (
    get_affected_rounds_context,
    get_back_link,
    report_revision,
)


@office_only
def list_consultations(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    scheme = get_object_or_404(Scheme, pk=pk)
    if request.method == "POST":
        with report_outcome(request):
            keys, fingerprint = request.POST.getlist("group"), request.POST.get("fingerprint", "")
            report_revision(
                request, experts.adopt_expert_weights(scheme, keys, fingerprint, request.user)
            )
        return redirect(request.path)
    consultations = get_consultations(scheme)
    adoptable = [
        consultation
        for consultation in consultations.values()
        if consultation.can_adopt and not consultation.is_adopted
    ]
    context = {
        "title": _("Experts"),
        "back": get_back_link(scheme),
        "scheme": scheme,
        "groups": [
            (format_node_path(scheme.latest.tree, key), consultation)
            for key, consultation in consultations.items()
        ],
        "adoptable": adoptable,
        "fingerprint": fingerprint_consultations(adoptable),
    }
    return render(request, "evaluation/experts.html", context | get_affected_rounds_context(scheme))


@office_only
def request_matrices(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    scheme = get_object_or_404(Scheme, pk=pk)
    form = MatrixRequestForm(request.POST or None, scheme.latest.tree)
    if form.is_valid():
        with report_outcome(request):
            data = form.cleaned_data
            notified = experts.request_matrices(
                scheme, data["experts"], data["groups"], request.user
            )
            sentences = [_("The requests are on the experts' home pages."), notified.describe()]
            messages.success(request, join_sentences(sentences).strip())
        return redirect(_get_consultations_url(scheme))
    context = {"title": _("Ask experts"), "back": (_("Experts"), _get_consultations_url(scheme))}
    return render(request, "evaluation/staff_picker_page.html", context | {"form": form})


@office_only
def show_consultation(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    scheme, key = get_object_or_404(Scheme, pk=pk), request.GET.get("group", ROOT_KEY)
    if not (node := ahp_weights.get_matrix_groups(scheme.latest.tree).get(key)):
        raise Http404
    method_form = AhpMethodForm(
        request.GET if "method" in request.GET else None, ahp_weights.get_method(node)
    )
    if request.method == "POST":
        with report_outcome(request):
            fingerprint = request.POST.get("fingerprint", "")
            report_revision(
                request,
                experts.adopt_expert_weights(
                    scheme, [key], fingerprint, request.user, method_form.selected_method
                ),
            )
        return redirect(request.get_full_path())
    if not (consultation := get_consultations(scheme, method_form.selected_method).get(key)):
        return redirect(_get_consultations_url(scheme))
    title = _("Experts' weights: %(group)s") % {"group": format_node_path(scheme.latest.tree, key)}
    context = {
        "title": title,
        "back": (_("Experts"), _get_consultations_url(scheme)),
        "consultation": consultation,
        "table": _build_expert_table(consultation, title),
        "method_form": method_form,
        "fingerprint": fingerprint_consultations([consultation]),
    }
    return render_tables(
        request, "evaluation/experts_group.html", context | get_affected_rounds_context(scheme)
    )


@office_only
@require_POST
def withdraw_matrix(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    expert_matrix = get_object_or_404(ExpertMatrix, pk=pk)
    with report_outcome(request, _("The request is withdrawn.")):
        experts.withdraw_matrix(expert_matrix, request.user)
    url = reverse("evaluation:scheme-experts-group", args=[expert_matrix.scheme_id])
    return redirect(f"{url}?{urlencode({'group': expert_matrix.group})}")


def _get_consultations_url(scheme: Scheme) -> str:
    return reverse("evaluation:scheme-experts", args=[scheme.pk])


def _build_expert_table(consultation: ExpertConsultation, title: str) -> ExpertTable:
    rows = [
        {
            "expert": str(response.expert_matrix),
            "status": response.status.label,
            "pk": response.expert_matrix.pk,
        }
        | _build_weight_cells(response.derivation)
        for response in consultation.responses
    ]
    if consultation.combined:
        rows.append({"expert": _("Combined")} | _build_weight_cells(consultation.combined))
    columns = [
        (f"weight{index}", NumberColumn(f"{item} %", decimal_places=2))
        for index, item in enumerate(get_child_names(consultation.group))
    ]
    about = [(_("Method and table of RI"), " · ".join(consultation.method))]
    return ExpertTable(rows, title=title, about=about, extra_columns=columns)


def _build_weight_cells(derivation: WeightDerivation | None) -> dict[str, Any]:
    if derivation is None:
        return {}
    weights = {
        f"weight{index}": 100 * weight for index, (_item, weight) in enumerate(derivation.weights)
    }
    return {"cr": derivation.cr, **weights}
