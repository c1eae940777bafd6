"""Submitting, listing and answering appeals."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.services.queueing import can_notify_user
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from grading.forms.actions import AppealAnswerForm, AppealForm
from grading.models import Appeal, Result
from grading.services import appeals
from grading.tables import AppealTable
from grading.views.shortcuts import build_tab_context, get_round_or_year_or_404, report_success


@require_role(Role.TEACHER)
def create_appeal(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    result = get_object_or_404(
        Result.including_years.filter_owned_by(request.user), version__round=pk
    )
    form = AppealForm(request.POST or None)
    if form.is_valid():
        with report_outcome(request, _("Your appeal is with the office.")):
            appeals.submit_appeal(result, form.cleaned_data["grounds"], request.user)
        return redirect(result)
    if can_notify_user(request.user):
        lead = _("Say what you think is wrong. The office answers here, and you are notified.")
    else:
        lead = _("Say what you think is wrong. The office's answer will be in your report.")
    context = {
        "title": _("Appeal: %(round)s") % {"round": result.version.round},
        "lead": lead,
        "back": (_("Report"), result.get_absolute_url()),
        "form": form,
        "submit": _("Send the appeal"),
    }
    return render(request, "ui/form.html", context)


@require_role(*MANAGER_ROLES)
def list_appeals(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_year_or_404(pk)
    rows = Appeal.objects.filter(
        request.user.get_scope_filter("result__college"), result__version__round=pk
    )
    rows = rows.select_related("result__teacher").defer("result__breakdown")
    table = AppealTable(AppealTable.apply_search(request, rows), title=_("Appeals"))
    lead = _("Choose a teacher's name to read their appeal. The office answers it there.")
    context = build_tab_context(round_, "appeals", table.title, table=table, lead=lead)
    return render_tables(request, "grading/round_table.html", context)


@require_role(*MANAGER_ROLES)
def show_appeal(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    in_scope = Appeal.objects.filter(request.user.get_scope_filter("result__college"))
    appeal = get_object_or_404(in_scope, pk=pk)
    list_url = reverse("grading:appeals", args=[appeal.result.version.round_id])
    form = AppealAnswerForm(request.POST or None)
    if form.is_valid():
        with report_outcome(request):
            notified = appeals.answer_appeal(appeal, form.cleaned_data["answer"], request.user)
            report_success(request, _("The teacher can now read your answer."), notified)
        return redirect(list_url)
    context = {
        "title": _("Appeal: %(teacher)s") % {"teacher": appeal.result.teacher},
        "lead": str(appeal.result.version),
        "back": (_("Appeals"), list_url),
        "appeal": appeal,
        "form": form if request.user.is_office else None,
    }
    return render(request, "grading/appeal.html", context)
