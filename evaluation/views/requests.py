"""A user's open requests, and the page on which a self-assessment is answered."""

from django.contrib import messages
from django.db.models import F
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.forms.observations import ObservationForm, describe_level_points
from evaluation.models.labels import format_node_path, get_node_name
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.queries.experts import get_requested_matrices
from evaluation.queries.observations import (
    get_requested_observations,
    get_self_assessments,
)
from evaluation.services.observations import save_observation
from evaluation.tables import ObservationRequestTable


@require_role(Role.EXPERT, *VISITOR_ROLES)
def list_requests(request: AuthenticatedRequest) -> HttpResponseBase:
    observations = get_requested_observations(request.user)
    rows = observations.select_related("teacher__college", "term", "teaching_class__course").defer(
        "points"
    )
    rows = rows.order_by(F("answered").desc(nulls_first=True), "pk")
    context = {
        "title": _("Asked of me"),
        "matrices": [
            (
                get_node_name(response.root),
                format_node_path(response.root, response.group.key),
                response,
            )
            for response in get_requested_matrices(request.user)
        ],
        "self_assessments": get_self_assessments(request.user),
        "has_observations": observations.exists(),
        "table": ObservationRequestTable(
            ObservationRequestTable.apply_search(request, rows), title=_("Observations")
        ),
    }
    return render_tables(request, "evaluation/requests.html", context)


@require_role(Role.TEACHER)
def edit_self_assessment(
    request: AuthenticatedRequest, assignment_id: int, teacher_id: int
) -> HttpResponse:
    user = request.user
    assessments = {item.assignment_id: item for item in get_self_assessments(user)}
    observation = assessments.get(assignment_id) if teacher_id == user.pk else None
    if not (observation and (assignment := observation.assignment)):
        return handle_closed_request(request)
    form = ObservationForm(request.POST or None, observation, assignment)
    if form.is_valid():
        with report_outcome(
            request, _("Saved. You can change it until the results are published.")
        ):
            save_observation(assignment, user, user, form.points)
        return redirect("evaluation:requests")
    details = (user.username, user.college, assignment.round)
    context = {
        "title": _("Self-assessment"),
        "lead": " · ".join(str(part) for part in details if part),
        "back": (_("Asked of me"), reverse("evaluation:requests")),
        "form": form,
        "level_points": describe_level_points(),
    }
    return render(request, "evaluation/observation.html", context)


def handle_closed_request(request: AuthenticatedRequest) -> HttpResponse:
    """Raise 404 for a GET. For a POST, redirect with a message that nothing was saved."""
    if request.method != "POST":
        raise Http404
    messages.error(request, _("This request was withdrawn or has closed, so nothing was saved."))
    return redirect("evaluation:requests")
