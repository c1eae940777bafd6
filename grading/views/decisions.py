"""Exemptions and overrides."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from grading import permissions
from grading.forms.actions import DecisionForm
from grading.models import Decision, Result
from grading.models.labels import get_grade_label
from grading.queries.decisions import get_managed_decisions
from grading.services import decisions
from grading.tables import DecisionTable
from grading.views.shortcuts import build_tab_context, get_round_or_year_or_404

HELP_TEXT = gettext_lazy(
    "An exempt teacher has no score and is not ranked. An override changes only the grade."
)


@require_role(*MANAGER_ROLES)
def list_decisions(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_year_or_404(pk)
    rows = get_managed_decisions(round_, request.user)
    optional_columns = {"actions": request.user.is_office, "kind": round_.is_yearly}
    table = DecisionTable(
        DecisionTable.apply_search(request, rows.select_related("teacher", "author")),
        title=_("Exemptions and overrides"),
        exclude=[name for name, is_shown in optional_columns.items() if not is_shown],
    )
    context = build_tab_context(round_, "decisions", table.title, table=table, lead=HELP_TEXT)
    return render_tables(request, "grading/round_table.html", context)


@require_role(*MANAGER_ROLES)
def create_decision(request: AuthenticatedRequest, pk: int, teacher: int) -> HttpResponse:
    round_ = get_round_or_year_or_404(pk)
    results = Result.including_years.filter_managed_by(request.user)
    result = get_object_or_404(results, version=round_.result_versions.first(), teacher=teacher)
    form = DecisionForm(request.POST or None, permissions.get_allowed_grades(round_, request.user))
    if form.is_valid():
        with report_outcome(request):
            try:
                decisions.create_decision(
                    round_,
                    result.teacher,
                    user=request.user,
                    may_exceed_limit=form.is_confirmed,
                    **form.cleaned_data,
                )
            except decisions.LimitExceededError as error:
                form.require_confirmation(str(error))
        if not form.errors:
            return redirect("grading:decisions", pk)
    if request.user.is_office:
        title, submit = _("Exempt or override: %(teacher)s"), _("Decide")
    else:
        title, submit = _("Propose to exempt %(teacher)s"), _("Propose to the office")
    current_grade = _("The present grade is %(grade)s.") % {"grade": get_grade_label(result.grade)}
    context = {
        "title": title % {"teacher": result.teacher},
        "lead": join_sentences([current_grade, str(HELP_TEXT)]),
        "back": (_("Report"), result.get_absolute_url()),
        "form": form,
        "submit": submit,
    }
    return render(request, "ui/form.html", context)


@require_POST
@require_role(Role.OFFICE)
def resolve_decision(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    decision = get_object_or_404(Decision, pk=pk)
    with report_outcome(request):
        if "approve" in request.POST:
            decisions.approve_decision(decision, request.user)
        else:
            decisions.withdraw_decision(decision, request.user, request.POST.get("withdraw"))
    return redirect("grading:decisions", decision.round_id)
