"""One student in one class, and the lists of students across classes."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.contrib import messages
from django.db.models import QuerySet
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role, Student, TeachingClass, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.models import Exclusion, Notification, OptOut
from core.outbox.permissions import can_record_opt_out
from core.outbox.services import decisions
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor import charts
from predictor.calculation import forecast
from predictor.calculation.marks import ClassMarks, convert_to_points
from predictor.emails.alerts import compute_useful_gains, format_mark_lines
from predictor.filters import StudentGroupFilterSet
from predictor.forms.marks import StudentMarksForm
from predictor.models import (
    AlertKind,
    AlertRules,
    ColumnMatch,
    GradebookRow,
)
from predictor.models.gradebooks import nan_to_none
from predictor.permissions import TEACHING_ROLES
from predictor.queries import lists, training_data
from predictor.queries.cases import get_referral_statuses
from predictor.services import snapshots
from predictor.tables import StudentRiskTable, render_alert_badge, render_case_badge
from predictor.views.classes import get_class_or_404

_OPT_OUT_TOPICS = (AlertKind.WARNING, AlertKind.ENCOURAGEMENT)


@require_role(Role.COUNSELLOR)
def list_counselled_students(request: AuthenticatedRequest) -> HttpResponseBase:
    lead = _("Their forecasts in every course of this term, most at risk first.")
    return _render_student_list(
        request, lists.list_counselled_students(request.user), _("My students"), lead
    )


@require_role(*MANAGER_ROLES, Role.COUNSELLOR)
def list_at_risk_students(request: AuthenticatedRequest) -> HttpResponseBase:
    lead = _(
        "Students with a warning, missing work or a high chance of failing in a course of this "
        "term, most at risk first."
    )
    return _render_student_list(
        request, lists.list_at_risk_students(request.user), _("Students at risk"), lead
    )


@require_role(*TEACHING_ROLES, Role.COUNSELLOR)
def show_student(request: AuthenticatedRequest, pk: int, student: int) -> HttpResponse:
    row = _get_row_or_404(request, pk, student)
    snapshot, lookup = row.snapshot, {"student": student, "teaching_class": pk}
    class_rows = list(snapshot.rows.all())
    due, index = snapshot.build_marks(class_rows).select_due_columns(), class_rows.index(row)
    can_open_class = TeachingClass.objects.visible_to(request.user).filter(pk=pk).exists()
    can_see_roster = Student.objects.visible_to(request.user).filter(pk=student).exists()
    past_rows = GradebookRow.objects.filter(student=student, snapshot__teaching_class=pk)
    opted_out = set(OptOut.objects.filter(student=student).values_list("topic", flat=True))
    name = (can_see_roster and row.student.name) or row.name
    case_id, case_status = get_referral_statuses(pk).get(student, (None, ""))
    context = {
        "title": f"{name} {row.student.number}".strip(),
        "lead": f"{snapshot.teaching_class} · {snapshot.teaching_class.term}",
        "back": _get_back_link(
            request.user, snapshot.teaching_class, can_open_class=can_open_class
        ),
        "row": row,
        "full_marks": snapshot.forecast_full_marks,
        "alert_badge": render_alert_badge(row.alert),
        "can_open_class": can_open_class,
        "can_see_roster": can_see_roster,
        "can_record_opt_out": can_record_opt_out(request.user, row.student),
        "mark_lines": format_mark_lines(due, index),
        "comparison_chart": charts.build_class_comparison_chart(due, index),
        "history_chart": charts.build_forecast_history_chart(
            list(past_rows.exclude(predicted=None).select_related("snapshot"))
        ),
        "notifications": Notification.objects.filter(**lookup).defer("text"),
        "case_id": case_id,
        "case_badge": render_case_badge(case_status),
        "is_excluded": Exclusion.objects.filter(**lookup).exists(),
        "topics": [(topic, topic in opted_out) for topic in _OPT_OUT_TOPICS],
    }
    if row.predicted is not None and not snapshot.pending:
        context |= _build_forecast_context(request, row, due.select_rows([index]))
    return render(request, "predictor/student.html", context)


@require_role(*TEACHING_ROLES)
def edit_marks(request: AuthenticatedRequest, pk: int, student: int) -> HttpResponse:
    get_class_or_404(request, pk)
    row = _get_row_or_404(request, pk, student)
    if request.method == "POST":
        # The form's fields are the columns of the snapshot that it showed.
        versions = GradebookRow.objects.filter(student=student, snapshot__teaching_class=pk)
        snapshot_id = request.POST.get("snapshot", "")
        row = get_object_or_404(versions, snapshot=snapshot_id if snapshot_id.isdecimal() else 0)
    form = StudentMarksForm(request.POST or None, row.snapshot.build_marks([row]))
    if form.is_valid():
        if form.has_changed():
            with report_outcome(request, _("The marks are corrected.")):
                snapshots.correct_marks(row, form.get_entered_marks(), request.user)
        return redirect("predictor:class", pk)
    context = {
        "title": _("Correct the marks of %(name)s") % {"name": row},
        "lead": _(
            "Leave a mark blank if the work is not done, or type “excused”. Correct your own "
            "file too, since the next upload replaces these marks."
        ),
        "back": (str(row), row.get_absolute_url()),
        "row": row,
        "form": form,
    }
    return render(request, "predictor/marks.html", context)


@require_POST
@require_role(*TEACHING_ROLES, Role.COUNSELLOR)
def stop_mail(request: AuthenticatedRequest, pk: int, student: int) -> HttpResponse:
    row = _get_row_or_404(request, pk, student)
    if "exclude" in request.POST:
        decisions.exclude_student(row.student, get_class_or_404(request, pk), request.user)
        messages.success(request, _("This student gets no more mail about this class."))
    elif (topic := request.POST.get("opt_out", "")) in _OPT_OUT_TOPICS:
        decisions.record_opt_out(row.student, topic, request.user)
        messages.success(request, _("The opt-out is recorded."))
    else:
        raise Http404
    return redirect(row)


def _render_student_list(
    request: AuthenticatedRequest, rows: QuerySet[GradebookRow], title: str, lead: str
) -> HttpResponseBase:
    found = StudentRiskTable.apply_search(request, rows)
    filterset = StudentGroupFilterSet(request.GET, found, user=request.user)
    table = StudentRiskTable(filterset.qs, title=title, filterset=filterset)
    return render_tables(request, "ui/list.html", {"title": title, "lead": lead, "table": table})


def _get_back_link(
    user: User, teaching_class: TeachingClass, *, can_open_class: bool
) -> tuple[str, str]:
    if can_open_class:
        return str(teaching_class), reverse("predictor:class", args=[teaching_class.pk])
    if user.has_role(Role.COUNSELLOR):
        return _("My students"), reverse("predictor:students")
    return _("Students at risk"), reverse("predictor:at-risk")


def _get_row_or_404(request: AuthenticatedRequest, pk: int, student: int) -> GradebookRow:
    latest = GradebookRow.objects.visible_to(request.user).in_latest_snapshots()
    related = latest.select_related(
        "student", "snapshot__teaching_class__course", "snapshot__teaching_class__term"
    )
    return get_object_or_404(related, snapshot__teaching_class=pk, student=student)


def _build_forecast_context(
    request: AuthenticatedRequest, row: GradebookRow, marks: ClassMarks
) -> dict[str, Any]:
    """Return the required exam mark, gains and what-if forecast for the `marks` of `row`.

    Every figure about the exam is on the exam's own scale, as in the student's mail.
    """
    snapshot, full_marks = row.snapshot, row.snapshot.forecast_full_marks
    rules = AlertRules.get_effective(snapshot.teaching_class.course_id)
    thresholds = rules.thresholds.for_target(snapshot.forecast_target)
    marks = marks.with_weights(rules.coursework_weights)
    required_mark = thresholds.compute_required_mark(marks.coursework)[0] * full_marks / 100
    context = {
        "thresholds": thresholds,
        "target": snapshot.forecast_target,
        "coursework": nan_to_none(marks.coursework[0]),
        "required_mark": max(0, np.ceil((required_mark * 10).round(5)) / 10),
    }
    if snapshot.pooled_model_id:  # other courses say nothing about this course's columns
        return context
    return context | _build_what_if_context(request, row, marks, thresholds)


def _build_what_if_context(
    request: AuthenticatedRequest,
    row: GradebookRow,
    marks: ClassMarks,
    thresholds: forecast.AlertThresholds,
) -> dict[str, Any]:
    snapshot = row.snapshot
    model, input_set, full_marks = snapshot.model, snapshot.input_set, snapshot.forecast_full_marks
    assert model, "snapshot.model is set whenever a row has a forecast from its own course"
    assert input_set, "snapshot.input_set is set together with snapshot.model"
    forecaster = training_data.load_forecaster(model)
    matches = ColumnMatch.get_matches(input_set.course_id)
    inputs = marks.apply_matches(matches).with_transcript_column().select_columns(input_set.keys)
    gains = [
        (convert_to_points(gain, full_marks), column.header)
        for gain, column in zip(
            compute_useful_gains(inputs, forecaster)[0], inputs.columns, strict=True
        )
        if gain
    ]
    form_data = request.GET if "try" in request.GET else None
    form = StudentMarksForm(form_data, replace(marks, target=None))
    context: dict[str, Any] = {"gains": sorted(gains, reverse=True), "what_if_form": form}
    if form.is_valid():
        entered = form.get_entered_marks()
        entered_inputs = (
            entered.apply_matches(matches).with_transcript_column().select_columns(input_set.keys)
        )
        result = forecast.compute_forecast(entered, entered_inputs, forecaster, thresholds)
        context["what_if"] = {
            name: snapshot.to_points(nan_to_none(getattr(result, name)[0]))
            for name in ("predicted", "low", "high")
        } | {"total": result.total[0]}
    return context
