"""The home page and the health check."""

from http import HTTPStatus
from importlib import import_module

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, User
from core.campus.permissions import AuthenticatedRequest
from core.jobs.models import Heartbeat
from core.ui.notices import Notice
from xuejian import checklist
from xuejian.dashboard.caching import DashboardCache
from xuejian.dashboard.sections import build_sections

_NOTICE_APPS = (
    "grading",
    "surveys",
    "evaluation",
    "predictor",
    "core.accounts",
    "core.uploads",
    "core.outbox",
    "roster",
    "xuejian.status",
    "xuejian.erasure",
)


def show_home(request: AuthenticatedRequest) -> HttpResponse:
    cache = DashboardCache(request.user)
    notices = [notice for app in _NOTICE_APPS for notice in _list_notices(app, request.user, cache)]
    shows_checklist = request.user.is_office and not settings.DEMO
    steps = cache.get_or_build("checklist", checklist.get_setup_steps) if shows_checklist else []
    done_count = sum(step.done for step in steps)
    context = {
        "title": _("Home"),
        "lead": _describe_user(request.user),
        "steps": steps,
        "done_count": done_count,
        "is_checklist_folded": 2 * done_count > len(steps),
        "sections": list(build_sections(request.user, cache)),
        "notices": sorted(notices, key=lambda notice: not notice.urgent),
    }
    return render(request, "home.html", context)


def _list_notices(app: str, user: User, cache: DashboardCache) -> list[Notice]:
    notices = import_module(f"{app}.notices").get_notices(user)  # a generator: no query runs yet
    if app == "roster" and user.has_role(*MANAGER_ROLES):  # these scan every student and class
        return cache.get_or_build(app, lambda: list(notices))
    return list(notices)


def _describe_user(user: User) -> str:
    if not user.roles:
        return _("You have no role yet. The academic affairs office can give you one.")
    return " · ".join(filter(None, [user.role_labels, str(user.college or "")]))


@login_not_required
def check_health(request: HttpRequest) -> HttpResponse:
    try:
        error = "" if Heartbeat.are_all_queues_served() else "a queue has no worker"
    except DatabaseError:
        error = "the database does not answer"
    status = HTTPStatus.SERVICE_UNAVAILABLE if error else HTTPStatus.OK
    return HttpResponse(error or "ok", status=status, content_type="text/plain")
