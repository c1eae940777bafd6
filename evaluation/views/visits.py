"""Listing, logging and opening classroom visits, and the teacher's page of advice."""

from typing import Any

from django.contrib import messages
from django.db.models import F, Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role, TeachingClass, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation import permissions
from evaluation.filters import VisitFilterSet, VisitTermFilterSet
from evaluation.forms.observations import describe_level_points
from evaluation.forms.visits import AdviceReplyForm, VisitForm
from evaluation.models import Observation, SchemeAssignment
from evaluation.models.labels import get_node_name, get_source_label
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.queries import visits as queries
from evaluation.queries.visit_progress import find_quota_progress
from evaluation.services import visits
from evaluation.tables import VisitableClassTable, VisitTable
from evaluation.views.requests import handle_closed_request

_SAVED_DRAFT_KEY = "saved_visit_draft"


def build_tab_context(user: User, tab: str, title: str) -> dict[str, Any]:
    """Return the context of `evaluation/visits/page.html`."""
    is_manager, can_observe = user.has_role(*MANAGER_ROLES), permissions.can_choose_visits(user)
    return {
        "title": title,
        "tab": tab,
        "is_manager": is_manager,
        "is_teacher": user.has_role(Role.TEACHER),
        "can_observe": can_observe,
        "has_visit_list": is_manager or can_observe or queries.get_own_visits(user).exists(),
    }


@require_role(*MANAGER_ROLES, *VISITOR_ROLES)
def list_visits(request: AuthenticatedRequest) -> HttpResponseBase:
    user = request.user
    context = build_tab_context(user, "visits", _("Visit records"))
    if not context["has_visit_list"]:
        return redirect("evaluation:advice")
    rows = queries.get_readable_visits(user)
    if "download" in request.GET:
        rows = rows.prefetch_related("assignment__version", "teacher__college")
    else:
        rows = rows.defer("points", "advice", "reply")
    # Joins would be made for every row before the sort, rather than for one page.
    rows = rows.prefetch_related("teacher", "rater", "teaching_class__course")
    rows = rows.order_by(F("answered").desc(nulls_first=True), "date", "pk")
    filterset = VisitFilterSet(request.GET, VisitTable.apply_search(request, rows), user=user)
    context |= {
        "table": VisitTable(
            filterset.qs,
            title=context["title"],
            filterset=filterset,
            exclude=() if context["is_manager"] else ("rater", "rater_number"),
        ),
        "progress": find_quota_progress(user, filterset.get_value("term")),
        "saved_draft": request.session.pop(_SAVED_DRAFT_KEY, ""),
    }
    return render_tables(request, "evaluation/visits/list.html", context)


@require_role(*VISITOR_ROLES)
def choose_class(request: AuthenticatedRequest) -> HttpResponseBase:
    lead = _("Choose the class that you attended.")
    scope = permissions.get_visit_scope(request.user)
    return render_class_list(request, scope, "evaluation:new-visit", _("Log a visit"), lead)


def render_class_list(
    request: AuthenticatedRequest, scope: Q, view_name: str, title: str, lead: str
) -> HttpResponseBase:
    """Render the classes that match the filter `scope`, each with a link to `view_name`."""
    filterset = VisitTermFilterSet(request.GET, Observation.objects.none())
    rows = queries.get_taught_classes(filterset.get_value("term")).filter(scope)
    rows = rows.select_related("user__college", "teachingclass__course").order_by("pk")
    table = VisitableClassTable(
        VisitableClassTable.apply_search(request, rows), title=title, filterset=filterset
    )
    table.view_name = view_name
    context = {"title": title, "lead": lead, "back": get_back_link(), "table": table}
    return render_tables(request, "ui/list.html", context)


def get_back_link() -> tuple[str, str]:
    return _("Classroom visits"), reverse("evaluation:visits")


def build_class_visit(class_id: int, teacher_id: int, scope: Q) -> Observation:
    """Return an unsaved visit without a rater, or raise 404 if the class is not in `scope`."""
    teaching_class = get_object_or_404(TeachingClass, pk=class_id)
    taught_classes = queries.get_taught_classes(teaching_class.term).filter(scope)
    teacher = get_object_or_404(taught_classes, teachingclass=class_id, user=teacher_id).user
    return Observation(term=teaching_class.term, teaching_class=teaching_class, teacher=teacher)


@require_role(*VISITOR_ROLES)
def create_visit(request: AuthenticatedRequest, class_id: int, teacher_id: int) -> HttpResponse:
    visit = build_class_visit(class_id, teacher_id, permissions.get_visit_scope(request.user))
    visit.rater, visit.is_assigned = request.user, False
    return _handle_visit_form(request, visit)


@require_role(*VISITOR_ROLES)
def edit_visit(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    visit = queries.get_own_visits(request.user).filter(pk=pk).first()
    if visit is None or not permissions.can_edit_visit(request.user, visit):
        return handle_closed_request(request)
    return _handle_visit_form(request, visit)


def _handle_visit_form(request: AuthenticatedRequest, visit: Observation) -> HttpResponse:
    options = queries.get_scoring_options(visit)
    assignment = options.get(request.GET.get("option", ""), next(iter(options.values()), None))
    form = VisitForm(request.POST or None, visit, assignment)
    # The key changes with each save, so that an old draft cannot replace a newer record.
    draft_key = f"{request.user.pk}:{request.path}:{visit.answered or ''}"
    if form.is_valid():
        grade = form.cleaned_data.get("grade", "")
        try:
            visits.save_visit(visit, form.build_record(), request.user, assignment, grade)
        except ActionNotAllowedError as error:
            form.add_error(None, str(error))
        else:
            messages.success(request, _("The visit is saved."))
            request.session[_SAVED_DRAFT_KEY] = draft_key
            return redirect(reverse("evaluation:visits", query={"term": visit.term.code}))
    context = {
        "title": _("Visit to %(teacher)s") % {"teacher": visit.teacher},
        "lead": describe_visit(visit),
        "back": get_back_link(),
        "form": form,
        "options": {key: _describe_option(option) for key, option in options.items()},
        "draft_key": draft_key,
        "level_points": describe_level_points(),
    }
    return render(request, "evaluation/visits/form.html", context)


def _describe_option(option: SchemeAssignment) -> str:
    return f"{get_source_label(option.source)} {option.round.name}".strip()


def describe_visit(visit: Observation) -> str:
    details = (visit.teaching_class, visit.teacher.college, visit.term)
    return " · ".join(str(part) for part in details if part)


@require_role(*MANAGER_ROLES, *VISITOR_ROLES)
def show_visit(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    visit = get_object_or_404(queries.get_readable_visits(request.user), pk=pk)
    context = {
        "title": _("Visit to %(teacher)s") % {"teacher": visit.teacher},
        "lead": describe_visit(visit),
        "back": get_back_link(),
        "visit": visit,
        "score": queries.compute_visit_score(visit),
        "overall_grade": visit.grades.first(),
        "can_edit": permissions.can_edit_visit(request.user, visit),
        "can_delete": permissions.can_delete_visit(request.user, visit),
    }
    if visit.assignment and visit.points:
        leaves = visit.assignment.version.tree.leaves
        context |= {
            "source": _describe_option(visit.assignment),
            "points": [(get_node_name(leaf), visit.points.get(leaf.key)) for leaf in leaves],
        }
    return render(request, "evaluation/visits/visit.html", context)


@require_role(*MANAGER_ROLES, *VISITOR_ROLES)
@require_POST
def delete_visit(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    visit = get_object_or_404(queries.get_readable_visits(request.user), pk=pk)
    with report_outcome(request, _("The visit is deleted.")):
        visits.delete_visit(visit, request.user)
    return redirect(reverse("evaluation:visits", query={"term": visit.term.code}))


@require_role(Role.TEACHER)
def list_advice(request: AuthenticatedRequest) -> HttpResponse:
    advised = queries.get_advised_visits(request.user)
    rows = list(advised.select_related("teaching_class__course").order_by("-date", "-pk"))
    if unread_ids := [visit.pk for visit in rows if not visit.is_advice_read]:
        advised.filter(pk__in=unread_ids).update(is_advice_read=True)
    context = build_tab_context(request.user, "advice", _("Advice to me")) | {"visits": rows}
    return render(request, "evaluation/visits/advice.html", context)


@require_role(Role.TEACHER)
def reply_to_advice(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    visit = get_object_or_404(queries.get_advised_visits(request.user), pk=pk)
    form = AdviceReplyForm(request.POST or None, initial={"reply": visit.reply})
    if form.is_valid():
        with report_outcome(request, _("Your reply is saved.")):
            visits.save_reply(visit, form.cleaned_data["reply"], request.user)
        return redirect("evaluation:advice")
    context = {
        "title": _("Reply to advice"),
        "lead": describe_visit(visit),
        "back": (_("Advice to me"), reverse("evaluation:advice")),
        "advice": visit.advice,
        "form": form,
    }
    return render(request, "evaluation/visits/reply.html", context)
