"""One file per student, with their courses, forecasts, warnings, cases and history."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role, Student
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.models import Notification
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor.filters import StudentFileFilterSet
from predictor.forms.cases import NewCaseForm
from predictor.permissions import STUDENT_CARE_ROLES, is_counsellor_of
from predictor.queries import student_file
from predictor.queries.cases import describe_case_reason, list_cases, list_talks
from predictor.queries.credit_warnings import get_student_credit_context
from predictor.services import cases
from predictor.tables import StudentFileTable, render_case_badge

_MAX_LISTED_MESSAGES = 20


@require_role(*STUDENT_CARE_ROLES)
def list_student_files(request: AuthenticatedRequest) -> HttpResponseBase:
    found = StudentFileTable.apply_search(request, student_file.list_student_files(request.user))
    if not request.GET.get("q"):  # past gradebooks add numbers with no name and no other data
        found = found.exclude(is_confirmed=False, name="")
    filterset = StudentFileFilterSet(request.GET, found, user=request.user)
    context = {
        "title": _("Student files"),
        "lead": _("Each student's courses, forecasts, warnings and cases on one page."),
        "table": StudentFileTable(filterset.qs, title=_("Student files"), filterset=filterset),
    }
    return render_tables(request, "ui/list.html", context)


@require_role(*STUDENT_CARE_ROLES)
def show_student_file(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    student = _get_student_or_404(request, pk)
    student_cases = list(list_cases(request.user).filter(student=student).order_by("-opened"))
    notifications = Notification.objects.filter(student=student, is_secret=False)
    context = {
        "title": f"{student.name} {student.number}".strip(),
        "back": (_("Student files"), reverse("predictor:student-files")),
        "student": student,
        **get_student_credit_context(student),
        "is_counsellor": is_counsellor_of(request.user, student),
        "courses": student_file.list_current_courses(student),
        "past_results": student_file.list_past_results(student),
        "open_case": next((case for case in student_cases if not case.closed), None),
        "cases": [
            (case, describe_case_reason(case), render_case_badge(case.status))
            for case in student_cases
        ],
        "talks": list_talks([pk]).get(pk, []),
        "notifications": notifications.defer("text")[:_MAX_LISTED_MESSAGES],
    }
    return render(request, "predictor/student_file.html", context)


@require_role(Role.COUNSELLOR)
def open_case(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    student = _get_student_or_404(request, pk, counsellor=request.user)
    form = NewCaseForm(request.POST if request.method == "POST" else None)
    file_url = reverse("predictor:student-file", args=[pk])
    if form.is_valid():
        with report_outcome(request):
            return redirect(cases.open_case(student, request.user, form.cleaned_data["reason"]))
        return redirect(file_url)
    context = {
        "title": _("Open a case"),
        "back": (str(student), file_url),
        "form": form,
        "submit": _("Open a case"),
    }
    return render(request, "ui/form.html", context)


def _get_student_or_404(request: AuthenticatedRequest, pk: int, **lookups: object) -> Student:
    students = Student.objects.visible_to(request.user).select_related("college", "counsellor")
    return get_object_or_404(students, pk=pk, **lookups)
