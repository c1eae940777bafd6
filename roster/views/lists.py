"""The roster's lists, which college staff may read for their own college, and the audit log."""

from typing import Any

from django.db.models import QuerySet
from django.http.response import HttpResponseBase
from django.utils.translation import gettext as _

from core.campus.models import (
    MANAGER_ROLES,
    AuditEvent,
    Course,
    Role,
    Student,
    TeachingClass,
    Term,
    User,
)
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.tables import BaseTable, render_tables
from roster import filters, queries, tables


@require_role(*MANAGER_ROLES)
def list_staff(request: AuthenticatedRequest) -> HttpResponseBase:
    table = build_staff_table(request, User.objects.unmerged(), filters.StaffFilterSet, _("Staff"))
    return render_tables(request, "roster/staff.html", {"title": table.title, "table": table})


@require_role(*MANAGER_ROLES)
def list_students(request: AuthenticatedRequest) -> HttpResponseBase:
    students = Student.objects.select_related("college", "counsellor")
    table = _build_table(
        request, tables.RosterStudentTable, students, filters.RosterStudentFilterSet, _("Students")
    )
    return render_tables(request, "roster/students.html", {"title": table.title, "table": table})


@require_role(*MANAGER_ROLES)
def list_classes(request: AuthenticatedRequest) -> HttpResponseBase:
    classes = TeachingClass.objects.select_related("term", "course__college")
    classes = classes.prefetch_related("teachers")
    table = _build_table(
        request, tables.RosterClassTable, classes, filters.RosterClassFilterSet, _("Classes")
    )
    context = {"title": _("Courses and classes"), "table": table, "tab": "classes"}
    return render_tables(request, "roster/classes.html", context)


@require_role(*MANAGER_ROLES)
def list_courses(request: AuthenticatedRequest) -> HttpResponseBase:
    courses = Course.objects.select_related("college")
    table = _build_table(
        request, tables.RosterCourseTable, courses, filters.RosterCourseFilterSet, _("Courses")
    )
    context = {"title": _("Courses and classes"), "table": table, "tab": "courses"}
    return render_tables(request, "roster/classes.html", context)


@require_role(Role.OFFICE)
def list_colleges_and_terms(request: AuthenticatedRequest) -> HttpResponseBase:
    colleges = tables.RosterCollegeTable.apply_search(request, queries.get_colleges_with_counts())
    context = {
        "title": _("Colleges and terms"),
        "colleges": tables.RosterCollegeTable(colleges, title=_("Colleges")),
        "terms": tables.TermTable(Term.objects.all(), title=_("Terms"), prefix="terms-"),
    }
    return render_tables(request, "roster/colleges_and_terms.html", context)


@require_role(Role.OFFICE)
def list_audit_events(request: AuthenticatedRequest) -> HttpResponseBase:
    events = AuditEvent.objects.exclude(hidden_from=request.user).prefetch_related("actor")
    events = tables.AuditTable.apply_search(request, events)
    context = {
        "title": _("Audit log"),
        "lead": _("Who did what, and when. No page can change or delete an entry."),
        "table": tables.AuditTable(events, title=_("Audit log")),
    }
    return render_tables(request, "ui/list.html", context)


def build_staff_table(
    request: AuthenticatedRequest,
    users: QuerySet[User],
    filterset_class: type[filters.RosterFilterSet],
    title: str,
) -> BaseTable:
    users = users.select_related("college").prefetch_related("grants")
    return _build_table(request, tables.StaffTable, users, filterset_class, title)


def _build_table(
    request: AuthenticatedRequest,
    table_class: type[BaseTable],
    rows: QuerySet[Any],
    filterset_class: type[filters.RosterFilterSet],
    title: str,
) -> BaseTable:
    if "q" in request.GET:  # in a subquery, or a class would be listed once for each teacher
        rows = rows.filter(pk__in=table_class.apply_search(request, rows))
    filterset = filterset_class(request.GET, rows, user=request.user)
    return table_class(filterset.qs, title=title, filterset=filterset)
