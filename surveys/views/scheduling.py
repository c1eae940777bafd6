"""The office's pages for preparing and running a round's survey."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url
from core.ui.messages import report_outcome
from evaluation.models import RatingSource, SchemeAssignment
from surveys import permissions
from surveys.exporters import render_qr_code
from surveys.forms.questionnaire import MAX_COMMENT_LENGTH, QuestionnaireForm
from surveys.forms.scheduling import (
    NewSurveyForm,
    SlipSelectionForm,
    SurveyExtensionForm,
    SurveyForm,
)
from surveys.models import Survey
from surveys.queries import get_min_responses
from surveys.services import links, scheduling
from surveys.views.shortcuts import get_round_survey_or_404, report_in_form

office_only = require_role(Role.OFFICE)


@office_only
def create_survey(request: AuthenticatedRequest) -> HttpResponse:
    form = NewSurveyForm(request.POST or None)
    if form.is_valid():
        with report_in_form(form):
            survey, values = form.fill_survey(Survey()), form.cleaned_data
            scheduling.create_draft(survey, values["term"], values["round_name"], request.user)
            return redirect(survey)
    context = {
        "title": _("Prepare a survey"),
        "form": form,
        "submit": _("Save and preview"),
        "back": (_("Online surveys"), reverse("surveys:list")),
    }
    return render(request, "ui/form.html", context)


@office_only
def edit_draft(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    survey = get_round_survey_or_404(pk)
    form = SurveyForm(request.POST or None, initial=vars(survey))
    if form.is_valid():
        with report_in_form(form):
            scheduling.update_draft(form.fill_survey(survey), request.user)
            return redirect(survey)
    context = {"title": _("Dates and questions"), "form": form, "back": _get_back_link(survey)}
    return render(request, "ui/form.html", context)


@office_only
def preview_questionnaire(
    request: AuthenticatedRequest, pk: int, assignment_pk: int
) -> HttpResponse:
    survey = get_round_survey_or_404(pk)
    assignment = get_object_or_404(
        SchemeAssignment, pk=assignment_pk, round=survey.round_id, source=RatingSource.STUDENT
    )
    source = survey.questionnaires.filter(assignment=assignment).first() or assignment.version
    teacher = User(pk=0, name=_("The teacher's name"))
    context = {
        "form": QuestionnaireForm(None, survey, source.tree, [teacher]),
        "survey": survey,
        "min_responses": get_min_responses(survey),
        "max_comment_length": MAX_COMMENT_LENGTH,
    }
    return render(request, "surveys/preview.html", context)


@office_only
@require_POST
def open_survey(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    survey = get_round_survey_or_404(pk)
    with report_outcome(request, _("The survey is opened.")):
        scheduling.open_survey(survey, request.user)
    return redirect(survey)


@office_only
@require_POST
def delete_draft(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The draft of the survey is deleted.")):
        scheduling.delete_draft(get_round_survey_or_404(pk), request.user)
    return redirect("surveys:list")


def extend_survey(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    survey = get_object_or_404(Survey, pk=pk)
    permissions.check_can_manage(request.user, survey)
    form = SurveyExtensionForm(request.POST or None, initial={"closes": survey.closes})
    if form.is_valid():
        with report_in_form(form):
            scheduling.extend_survey(survey, form.cleaned_data["closes"], request.user)
            messages.success(request, _("The deadline is extended."))
            return redirect(survey)
    context = {"title": _("Extend the deadline"), "form": form, "back": _get_back_link(survey)}
    return render(request, "ui/form.html", context)


@require_POST
def close_survey(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    survey = get_object_or_404(Survey, pk=pk)
    with report_outcome(request, _("The survey accepts no more responses.")):
        scheduling.close_survey(survey, request.user)
    return redirect(survey)


@office_only
def print_slips(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    survey = get_round_survey_or_404(pk)
    form = SlipSelectionForm(request.POST or None, survey)
    context = {"title": _("Sign-in slips"), "back": _get_back_link(survey)}
    if form.is_valid():
        with report_in_form(form):
            slips = links.issue_slips(survey, form.select_students(), request.user)
            printout = {
                "survey": survey,
                "slips": [(slip, render_qr_code(slip.url)) for slip in slips],
                "sign_in_url": get_site_url() + reverse("accounts:student-home"),
            }
            return render(request, "surveys/slips.html", context | printout)
    lead = _(
        "Each student who has not finished gets a slip, and their earlier slip stops working. "
        "The audit log records this."
    )
    page = {"form": form, "lead": lead, "submit": _("Make the slips")}
    return render(request, "ui/form.html", context | page)


def _get_back_link(survey: Survey) -> tuple[str, str]:
    return str(survey), survey.get_absolute_url()
