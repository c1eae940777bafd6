"""The list of courses, and a course's alert rules, column matches and back-test."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Course, Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import render_tables
from predictor.filters import CourseStatusFilterSet
from predictor.forms.courses import AlertRulesForm, ColumnMatchForm
from predictor.forms.weights import CourseworkWeightsForm
from predictor.models import AlertRules, BackTest, ColumnMatch, GradebookSnapshot
from predictor.permissions import (
    TEACHING_ROLES,
    get_guest_classes,
    get_manageable_courses,
)
from predictor.queries import lists, training_data
from predictor.queries.terms import get_current_term_code
from predictor.services import course_settings
from predictor.tables import BackTestTable, CourseStatusTable
from predictor.tasks import back_test_course
from predictor.views.classes import get_class_or_404


@require_role(*MANAGER_ROLES)
def list_courses(request: AuthenticatedRequest) -> HttpResponseBase:
    courses = Course.objects.filter(request.user.get_scope_filter("college"))
    filterset = CourseStatusFilterSet(
        {"term": request.GET.get("term") or get_current_term_code()},
        CourseStatusTable.apply_search(request, courses),
    )
    table = CourseStatusTable(filterset.qs, title=_("Courses"), filterset=filterset)
    lead = _("Courses whose classes have had no new marks for %(days)s days come first.")
    context = {
        "title": _("Course settings"),
        "lead": lead % {"days": lists.RECENT_MARKS_WINDOW.days},
        "table": table,
    }
    return render_tables(request, "predictor/courses.html", context)


@require_role(Role.OFFICE)
def edit_school_rules(request: AuthenticatedRequest) -> HttpResponse:
    lead = _("They hold for every course that has not set its own.")
    return _render_rules_form(
        request, None, AlertRules.get_defaults(), {"title": _("Alert rules"), "lead": lead}
    )


@require_role(*TEACHING_ROLES)
def edit_course_rules(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    course = _get_course_or_404(request, pk)
    guests = User.objects.filter(classes__in=get_guest_classes().filter(course=course)).distinct()
    if "confirm_guest" in request.POST:
        for guest in guests:
            if str(guest.pk) == request.POST["confirm_guest"]:
                course_settings.confirm_guest_teacher(guest, course, request.user)
        return redirect(request.path)
    context = {
        "guests": guests,
        "title": _("Alert rules of %(course)s") % {"course": course},
        "lead": _("They hold for every class of this course. A blank follows the school's rule."),
        "back": (_("Gradebooks"), reverse("predictor:classes")),
    }
    return _render_rules_form(request, course, AlertRules.get_effective(None), context)


@require_role(*TEACHING_ROLES)
def match_columns(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    teaching_class = get_class_or_404(request, pk)
    course = _get_course_or_404(request, teaching_class.course_id)
    latest = GradebookSnapshot.objects.get_latest(teaching_class)
    finished = training_data.get_finished_snapshots(course.pk).only("columns").order_by("pk")
    past_columns = [column for snapshot in finished for column in snapshot.mark_columns]
    columns = latest.mark_columns if latest else []
    data = request.POST if request.method == "POST" else None
    form = ColumnMatchForm(data, columns, past_columns, ColumnMatch.get_matches(course.pk))
    if form.is_valid():
        keys = [column.key for column in form.columns]
        course_settings.match_columns(course, keys, form.get_matches(), request.user)
        return redirect("predictor:class", pk)
    context = {
        "title": _("Match columns between terms"),
        "lead": _(
            "A forecast can use only what past terms had too. Say which past column a renamed one "
            "is, or put several into a group, which counts as their mean. It is remembered for "
            "this course."
        ),
        "back": (str(teaching_class), reverse("predictor:class", args=[pk])),
        "form": form,
    }
    return render(request, "predictor/fields.html", context)


@require_role(*TEACHING_ROLES)
def edit_weights(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    teaching_class = get_class_or_404(request, pk)
    course = _get_course_or_404(request, teaching_class.course_id)
    latest = GradebookSnapshot.objects.get_latest(teaching_class)
    columns = [column for column in (latest.mark_columns if latest else []) if not column.is_count]
    data = request.POST if request.method == "POST" else None
    form = CourseworkWeightsForm(data, columns, AlertRules.get_effective(course.pk))
    if form.is_valid():
        keys = [column.key for column in columns]
        course_settings.set_coursework_weights(
            course, keys, form.get_weights(), form.get_grade_points(), request.user
        )
        messages.success(request, _("The weights and grades are saved."))
        return redirect("predictor:class", pk)
    context = {
        "title": _("Weights and grades"),
        "lead": _("They hold for every class of %(course)s.") % {"course": course},
        "back": (str(teaching_class), reverse("predictor:class", args=[pk])),
        "form": form,
    }
    return render(request, "predictor/weights.html", context)


@require_role(*TEACHING_ROLES)
def show_back_test(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    course = _get_course_or_404(request, pk)
    if request.method == "POST":
        back_test_course.enqueue(course_id=pk)
        return redirect("predictor:back-test", pk)
    context: dict[str, Any] = {
        "title": _("Back-test of %(course)s") % {"course": course},
        "lead": _("What today's rules would have done at each point of the latest finished term."),
        "back": (_("Gradebooks"), reverse("predictor:classes")),
        "job": back_test_course.get_jobs(course_id=pk).first(),
    }
    if test := BackTest.objects.filter(course=course).first():
        context |= {"test": test, "table": BackTestTable(test.points, title=_("Back-test"))}
    return render_tables(request, "predictor/back_test.html", context)


def _get_course_or_404(request: AuthenticatedRequest, pk: int) -> Course:
    return get_object_or_404(get_manageable_courses(request.user), pk=pk)


def _render_rules_form(
    request: AuthenticatedRequest,
    course: Course | None,
    inherited: AlertRules,
    context: dict[str, Any],
) -> HttpResponse:
    form = AlertRulesForm(
        request.POST or None, AlertRules.objects.filter(course=course).first(), inherited
    )
    if form.is_valid():
        course_settings.set_alert_rules(course, form.cleaned_data, request.user)
        message = _("The rules are saved. Students whose marks have not changed get nothing new.")
        messages.success(request, message)
        return redirect(request.path)
    return render(request, "predictor/rules.html", context | {"form": form})
