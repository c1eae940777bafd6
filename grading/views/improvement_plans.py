"""The list of improvement plans, one plan with its steps, and the office's rule."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from grading.filters import PlanFilterSet
from grading.forms import improvement_plans as plan_forms
from grading.models import ImprovementPlan, ImprovementRule
from grading.queries import improvement_plans as queries
from grading.services import improvement_plans as services
from grading.tables import PlanTable


@require_role(*MANAGER_ROLES, Role.TEACHER)
def list_plans(request: AuthenticatedRequest) -> HttpResponseBase:
    user = request.user
    context = {
        "title": _("Improvement plans"),
        "own_plans": ImprovementPlan.objects.filter_owned_by(user).order_by("-pk"),
    }
    if user.has_role(*MANAGER_ROLES):
        rows = queries.get_managed_plans(user).select_related("teacher__college", "round__term")
        filterset = PlanFilterSet(request.GET, PlanTable.apply_search(request, rows), user=user)
        context["table"] = PlanTable(
            filterset.qs, title=_("Improvement plans"), filterset=filterset
        )
    return render_tables(request, "grading/plans/list.html", context)


@require_role(*MANAGER_ROLES, Role.TEACHER)
def show_plan(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(ImprovementPlan.objects.filter_visible_to(request.user), pk=pk)
    is_own, visits = plan.teacher == request.user, queries.get_repeat_visits(plan)
    initial_result, next_result = queries.find_initial_result(plan), queries.find_next_result(plan)
    scores = [result.score if result else None for result in (initial_result, next_result)]
    context = {
        "title": _get_title(plan),
        "back": _get_list_link(),
        "plan": plan,
        "is_own": is_own,
        "can_erase": request.user.is_office and plan.status in services.FINISHED_STATUSES,
        "initial_result": initial_result,
        "next_result": next_result,
        "talks": plan.talks.select_related("author"),
        "visits": visits.exclude(advice="") if is_own else visits,
    }
    if scores[0] is not None and scores[1] is not None:
        context["score_change"] = f"{round(scores[1], 2) - round(scores[0], 2):+.2f}"
    return render(request, "grading/plans/plan.html", context)


@require_role(*MANAGER_ROLES)
@require_POST
def confirm_plan(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    plan = _get_managed_plan(request, pk)
    with report_outcome(request):
        notified = services.confirm_plan(plan, request.user)
        sentences = [_("The plan is confirmed."), notified.describe()]
        messages.success(request, join_sentences(sentences).strip())
    return redirect(plan)


@require_role(*MANAGER_ROLES)
def dismiss_plan(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    form = plan_forms.PlanDismissalForm(request.POST or None)
    plan = _get_managed_plan(request, pk)
    return _handle_step(request, plan, form, services.dismiss_plan, _("No plan needed"))


@require_role(*MANAGER_ROLES)
def record_talk(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    form, plan = plan_forms.PlanTalkForm(request.POST or None), _get_managed_plan(request, pk)
    return _handle_step(request, plan, form, services.record_talk, _("Record the talk"))


@require_role(*MANAGER_ROLES)
@require_POST
def delete_talk(request: AuthenticatedRequest, pk: int, talk_id: int) -> HttpResponse:
    plan = _get_managed_plan(request, pk)
    with report_outcome(request, _("The talk is deleted.")):
        services.delete_talk(plan, talk_id, request.user)
    return redirect(plan)


@require_role(Role.TEACHER)
def submit_measures(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    plan = get_object_or_404(ImprovementPlan.objects.filter_owned_by(request.user), pk=pk)
    form = plan_forms.PlanMeasuresForm(request.POST or None, initial={"measures": plan.measures})
    return _handle_step(request, plan, form, services.submit_measures, _("Submit my plan"))


@require_role(*MANAGER_ROLES)
def close_plan(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    form, plan = plan_forms.PlanClosingForm(request.POST or None), _get_managed_plan(request, pk)
    steps = {
        _("No talk is recorded."): plan.talks.exists(),
        _("The teacher has not submitted a plan."): plan.submitted,
        _("No repeat visit is logged."): queries.get_repeat_visits(plan).exists(),
        _("No later result is published yet."): queries.find_next_result(plan),
    }
    lead = join_sentences(text for text, is_done in steps.items() if not is_done)
    title = _("Close the plan")
    return _handle_step(request, plan, form, services.close_plan, title, lead, submit=title)


@require_role(Role.OFFICE)
@require_POST
def erase_plan(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The plan is erased.")):
        services.erase_plan(_get_managed_plan(request, pk), request.user)
    return redirect("grading:plans")


@require_role(Role.OFFICE)
def edit_improvement_rule(request: AuthenticatedRequest) -> HttpResponse:
    rule = ImprovementRule.load()
    initial = asdict(rule.criteria) | {"submission_days": rule.submission_days}
    form = plan_forms.ImprovementRuleForm(request.POST or None, initial=initial)
    if form.is_valid():
        days = form.cleaned_data["submission_days"]
        services.set_improvement_rule(form.build_criteria(), days, request.user)
        messages.success(request, _("The rule for improvement plans is saved."))
        return redirect("grading:plans")
    context = {
        "title": _("Rule for improvement plans"),
        "lead": _("It applies from the next publication. Existing plans stay as they are."),
        "back": _get_list_link(),
        "form": form,
    }
    return render(request, "ui/form.html", context)


def _handle_step(
    request: AuthenticatedRequest,
    plan: ImprovementPlan,
    form: forms.Form,
    service: Callable[..., Any],
    title: str,
    lead: str = "",
    submit: str = "",
) -> HttpResponse:
    """Pass a valid `form` to `service`. If that refuses, show the form again with its text."""
    if form.is_valid():
        try:
            service(plan, user=request.user, **form.cleaned_data)
        except ActionNotAllowedError as error:
            form.add_error(None, str(error))
        else:
            return redirect(plan)
    back = _get_title(plan), plan.get_absolute_url()
    context = {"title": title, "lead": lead, "back": back, "form": form, "submit": submit}
    return render(request, "ui/form.html", context)


def _get_managed_plan(request: AuthenticatedRequest, pk: int) -> ImprovementPlan:
    return get_object_or_404(ImprovementPlan.objects.filter_managed_by(request.user), pk=pk)


def _get_title(plan: ImprovementPlan) -> str:
    return _("Improvement plan of %(teacher)s") % {"teacher": plan.teacher}


def _get_list_link() -> tuple[str, str]:
    return _("Improvement plans"), reverse("grading:plans")
