"""A teacher's response counts, and their own mid-term feedback."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import render_tables
from surveys import queries
from surveys.forms.scheduling import FeedbackForm
from surveys.models import Participation, Survey, SurveyClass, SurveyState
from surveys.services import scheduling
from surveys.tables import ClassRateTable, CourseAnswerTable
from surveys.views.shortcuts import CLASS_GROUPS, report_in_form

teachers_only = require_role(Role.TEACHER)


@teachers_only
def show_own_surveys(request: AuthenticatedRequest) -> HttpResponseBase:
    participations = Participation.objects.filter(
        survey_class__survey__state=SurveyState.OPEN,
        survey_class__survey__owner=None,
        survey_class__teaching_class__in=request.user.classes.all(),
    )
    rows = queries.count_participations(
        ClassRateTable.apply_search(request, participations), **CLASS_GROUPS
    )
    feedback_classes = (
        SurveyClass.objects.filter(survey__owner=request.user)
        .select_related("survey", "teaching_class__course")
        .defer("responses")
    )
    context = {
        "title": _("My surveys"),
        "table": ClassRateTable(rows, title=_("Response rate")),
        "feedback_classes": feedback_classes.order_by("-pk"),
    }
    return render_tables(request, "surveys/own.html", context)


@teachers_only
def create_feedback(request: AuthenticatedRequest) -> HttpResponse:
    form = FeedbackForm(request.POST or None, request.user)
    if form.is_valid():
        with report_in_form(form):
            survey = form.fill_survey(Survey())
            scheduling.open_feedback(survey, form.cleaned_data["teaching_class"], request.user)
            return redirect(survey)
    context = {
        "title": _("Mid-term feedback"),
        "lead": _(
            "Only you read the answers, after it closes, except that an allegation of misconduct "
            "goes to the office. They enter no grade."
        ),
        "form": form,
        "submit": _("Open the survey"),
        "back": (_("My surveys"), reverse("surveys:own")),
    }
    return render(request, "ui/form.html", context)


@teachers_only
def show_feedback(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    survey = get_object_or_404(Survey, pk=pk, owner=request.user)
    survey_class = survey.classes.defer("responses").get()
    answers = list(queries.iter_course_answers(survey, survey.classes.all()))
    context = {
        "title": f"{survey} · {survey_class}",
        "back": (_("My surveys"), reverse("surveys:own")),
        "survey": survey,
        "survey_class": survey_class,
        "totals": queries.count_totals(queries.get_participations(survey)),
        "min_responses": queries.get_min_responses(survey),
        "table": CourseAnswerTable(answers, title=str(survey), exclude=["teaching_class"]),
        "comments": queries.get_feedback_comments(survey),
    }
    return render_tables(request, "surveys/feedback.html", context)
