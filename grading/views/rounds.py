"""Listing and opening rounds."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.models import Round
from evaluation.services import rounds
from grading.forms.actions import RoundForm
from grading.queries.overview import annotate_latest_version
from grading.services.rounds import delete_empty_round
from grading.tables import RoundTable


@require_role(*MANAGER_ROLES)
def list_rounds(request: AuthenticatedRequest) -> HttpResponseBase:
    rows = annotate_latest_version(Round.objects.select_related("term"))
    table = RoundTable(rows, title=_("Rounds"))
    lead = _("A round is one evaluation of a term's teaching, from its ratings to its appeals.")
    context = {"title": table.title, "lead": lead, "table": table}
    return render_tables(request, "grading/rounds.html", context)


@require_role(Role.OFFICE)
def create_round(request: AuthenticatedRequest) -> HttpResponse:
    form = RoundForm(request.POST or None)
    if form.is_valid():
        round_ = rounds.open_round(form.cleaned_data["term"], form.cleaned_data["name"])
        return redirect("grading:results", round_.pk)
    context = {
        "title": _("New round"),
        "lead": _("It starts with the schemes and the rule of the last round."),
        "back": (_("Rounds"), reverse("grading:rounds")),
        "form": form,
        "submit": _("Open the round"),
    }
    return render(request, "ui/form.html", context)


@require_role(Role.OFFICE)
@require_POST
def delete_round(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The round is deleted.")):
        delete_empty_round(get_object_or_404(Round.objects, pk=pk), request.user)
    return redirect("grading:rounds")
