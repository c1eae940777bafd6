"""The Observations tab of a round, and its page of supervisors' grades."""

from django.contrib import messages
from django.db.models import Count, Max, Q, QuerySet, Sum
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.permissions import AuthenticatedRequest
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.filters import ObservationFilterSet
from evaluation.forms.rounds import ObservationRequestForm, SupervisorGradeForm
from evaluation.models import (
    ClassRatings,
    Observation,
    RatingSource,
    Round,
    SchemeAssignment,
    SupervisorGrade,
)
from evaluation.permissions import RATER_ROLES, office_only
from evaluation.queries.observations import filter_withdrawable, get_effective_grades
from evaluation.services import observations
from evaluation.tables import ObservationTable, SupervisorGradeTable


@office_only
def list_observations(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_object_or_404(Round, pk=pk)
    rows: QuerySet[Observation] = (
        Observation.objects.filter(assignment__round=round_).defer("points").order_by("pk")
    )
    rows = rows.filter(~Q(teacher=request.user) | Q(rater=request.user))  # hides their observers
    rows = ObservationTable.apply_search(
        request, rows.select_related("assignment", "teacher", "rater")
    )
    filterset = ObservationFilterSet(request.GET, rows)
    rows = filterset.qs
    if (max_pk := request.POST.get("withdraw", "")).isdecimal():
        # `max_pk` excludes requests created after the page, with its count, was rendered.
        count = observations.withdraw_unanswered(round_, rows.filter(pk__lte=max_pk), request.user)
        messages.success(request, _("Requests withdrawn: %(count)s.") % {"count": count})
        return redirect(request.get_full_path())
    table = ObservationTable(rows, title=_("Observations"), filterset=filterset)
    assignments = round_.assignments.annotate(
        request_count=Count("observations"), answer_count=Count("observations__answered")
    )
    by_source = {assignment.source: assignment for assignment in assignments}
    uploaded = ClassRatings.objects.filter_current().filter(
        batch__assignment__round=round_, batch__assignment__source__in=RATER_ROLES
    )
    uploaded_counts = dict(
        uploaded.values_list("batch__assignment__source").annotate(Sum("response_count"))
    )
    context = {
        "title": _("Observations"),
        "round": round_,
        "tab": "observations",
        "sources": [
            (source, by_source.get(source), uploaded_counts.get(source)) for source in RATER_ROLES
        ],
        "table": table,
    } | filter_withdrawable(rows, request.user).aggregate(
        withdrawable_count=Count("pk"), max_pk=Max("pk")
    )
    return render_tables(request, "evaluation/round_observations.html", context)


@office_only
def request_observations(request: AuthenticatedRequest, pk: int, source: str) -> HttpResponse:
    assignments = SchemeAssignment.objects.filter(
        source__in=[RatingSource.SUPERVISOR, RatingSource.PEER]
    )
    assignment = get_object_or_404(assignments, round=pk, source=source)
    form = ObservationRequestForm(request.POST or None, RatingSource(source))
    back_url = reverse("evaluation:round-observations", args=[pk])
    if form.is_valid():
        with report_outcome(request):
            count, notified = observations.request_observations(
                assignment, user=request.user, **form.cleaned_data
            )
            sentences = [_("New requests: %(count)s.") % {"count": count}, notified.describe()]
            messages.success(request, join_sentences(sentences).strip())
            return redirect(back_url)
    context = {
        "title": _("Ask for observations"),
        "lead": _(
            "Each of those ticked is asked to observe each teacher ticked, but not themselves."
        ),
        "back": (assignment.round, back_url),
        "form": form,
    }
    return render(request, "evaluation/staff_picker_page.html", context)


@office_only
@require_POST
def withdraw_observation(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    observation = get_object_or_404(Observation, pk=pk)
    round_ = get_object_or_404(Round, assignments__observations=observation)
    with report_outcome(request, _("The request is withdrawn.")):
        observations.withdraw_observation(round_, observation, request.user)
    return redirect("evaluation:round-observations", round_.pk)


@office_only
def list_supervisor_grades(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_object_or_404(Round, pk=pk)
    grades = get_effective_grades(round_)
    # The office knows who observed whom, so an observation's grade would identify its rater.
    rows = grades.filter(observation=None).select_related("teacher", "upload")
    context = {
        "title": _("Supervisors' grades"),
        "round": round_,
        "tab": "observations",
        "observation_grade_count": grades.exclude(observation=None).count(),
        "table": SupervisorGradeTable(
            SupervisorGradeTable.apply_search(request, rows), title=_("Supervisors' grades")
        ),
    }
    return render_tables(request, "evaluation/round_grades.html", context)


@office_only
def enter_supervisor_grades(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    round_, form = get_object_or_404(Round, pk=pk), SupervisorGradeForm(request.POST or None)
    back_url = reverse("evaluation:round-grades", args=[pk])
    if form.is_valid():
        with report_outcome(request, _("The grade is saved.")):
            observations.enter_grades(round_, user=request.user, **form.cleaned_data)
            return redirect(back_url)
    context = {
        "title": _("Enter supervisors' grades"),
        "lead": _("Everyone ticked gets this grade, in place of any earlier one."),
        "back": (round_, back_url),
        "form": form,
        "submit": _("Save"),
    }
    return render(request, "evaluation/staff_picker_page.html", context)


@office_only
@require_POST
def remove_supervisor_grade(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    grade = get_object_or_404(SupervisorGrade, pk=pk, upload=None, observation=None)
    with report_outcome(request, _("The grade is removed.")):
        observations.remove_grade(grade, request.user)
    return redirect("evaluation:round-grades", grade.round_id)
