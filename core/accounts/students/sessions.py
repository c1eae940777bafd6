"""A student's session, and the decorator of the views under /my/."""

from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect
from django.urls import reverse
from django.utils import timezone

from core.accounts.models import StudentTokenKind
from core.accounts.students import tokens
from core.campus.models import Student

SESSION_COOKIE, NEXT_PATH_COOKIE = "student_session", "student_next"
STUDENT_PATH = "/my/"
SESSION_LIFETIME = timedelta(hours=12)


class StudentRequest(HttpRequest):
    """For type annotations only: a request that passed `require_student`."""

    student: Student


def require_student(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Decorate a view so that it sets `request.student`, or redirects to student sign-in."""

    @wraps(view)
    def wrapper(request: StudentRequest, **kwargs: Any) -> HttpResponseBase:
        token = request.COOKIES.get(SESSION_COOKIE, "")
        if student := tokens.find_token_student(StudentTokenKind.SESSION, token):
            request.student = student
            return view(request, **kwargs)
        return redirect(reverse("accounts:student-sign-in", query={"next": request.path}))

    return login_not_required(wrapper)


def start_session(request: HttpRequest, student: Student, next_path: str = "") -> HttpResponse:
    """Sign `student` in, and redirect to `next_path`, the page that they asked for, or /my/."""
    response = redirect(next_path or get_next_path(request) or STUDENT_PATH)
    tokens.revoke_token(request.COOKIES.get(SESSION_COOKIE, ""))
    token = tokens.issue_session_token(student, timezone.now() + SESSION_LIFETIME)
    set_student_cookie(response, SESSION_COOKIE, token)
    response.delete_cookie(NEXT_PATH_COOKIE, STUDENT_PATH)
    rotate_token(request)
    return response


def end_session(request: HttpRequest) -> HttpResponse:
    tokens.revoke_token(request.COOKIES.get(SESSION_COOKIE, ""))
    response = redirect("accounts:student-sign-in")
    response.delete_cookie(SESSION_COOKIE, STUDENT_PATH)
    return response


def get_next_path(request: HttpRequest) -> str:
    """Return the path under /my/ to open after sign-in, or ""."""
    path = request.GET.get("next") or request.COOKIES.get(NEXT_PATH_COOKIE, "")
    return path if path.startswith(STUDENT_PATH) and path.isprintable() else ""


def set_student_cookie(response: HttpResponse, name: str, value: str) -> None:
    """Set a cookie that only pages under /my/ receive, until the browser closes."""
    response.set_cookie(
        name,
        value,
        path=STUDENT_PATH,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
