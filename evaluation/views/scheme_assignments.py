"""The Schemes tab of a round."""

from typing import Any

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.permissions import AuthenticatedRequest
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.forms.rounds import SchemeAssignmentForm
from evaluation.models import Round, SchemeAssignment
from evaluation.models.labels import get_source_label
from evaluation.permissions import office_only
from evaluation.services import scheme_assignments
from evaluation.tables import SchemeAssignmentTable


@office_only
def list_assignments(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_object_or_404(Round, pk=pk)
    form = SchemeAssignmentForm(request.POST or None, request.GET.get("source", ""))
    if form.is_valid():
        with report_outcome(request, _("The scheme is set.")):
            scheme_assignments.assign_scheme(round_, user=request.user, **form.cleaned_data)
        return redirect(request.path)
    context = {
        "title": _("Schemes"),
        "round": round_,
        "tab": "schemes",
        "form": form,
        "table": SchemeAssignmentTable(
            [
                _build_row(assignment)
                for assignment in round_.assignments.select_related("version__scheme")
            ],
            title=f"{round_} {_('Schemes')}",
        ),
    }
    return render_tables(request, "evaluation/round_schemes.html", context)


def _build_row(assignment: SchemeAssignment) -> dict[str, Any]:
    upgrade = scheme_assignments.find_upgrade(assignment)
    removal_blocker = scheme_assignments.get_removal_blocker(assignment)
    remarks = [removal_blocker]
    if not upgrade and assignment.version != assignment.version.scheme.latest:
        remarks.append(_("Newer versions have other indicators or full marks."))
    return {
        "pk": assignment.pk,
        "source": get_source_label(assignment.source),
        "course_type": assignment.course_type or _("Any type"),
        "version": assignment.version,
        "remark": join_sentences(remarks).strip(),
        "upgrade": upgrade,
        "removal_blocker": removal_blocker,
    }


@office_only
@require_POST
def upgrade_assignment(request: AuthenticatedRequest, pk: int, number: int) -> HttpResponse:
    assignment = get_object_or_404(SchemeAssignment, pk=pk)
    version = get_object_or_404(assignment.version.scheme.versions, number=number)
    with report_outcome(request, _("The scheme is set.")):
        scheme_assignments.assign_scheme(
            assignment.round, assignment.source, version, request.user, assignment.course_type
        )
    return redirect("evaluation:round-schemes", assignment.round_id)


@office_only
@require_POST
def remove_assignment(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    assignment = get_object_or_404(SchemeAssignment, pk=pk)
    with report_outcome(request, _("The scheme is removed from this round.")):
        scheme_assignments.remove_assignment(assignment, request.user)
    return redirect("evaluation:round-schemes", assignment.round_id)
