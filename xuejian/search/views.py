from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from xuejian.search import queries

SEARCH_ROLES = (*MANAGER_ROLES, Role.COUNSELLOR)
_MAX_TEXT_LENGTH = 100


@require_role(*SEARCH_ROLES)
def search_records(request: AuthenticatedRequest) -> HttpResponse:
    text = request.GET.get("q", "")[:_MAX_TEXT_LENGTH].strip()
    searches = {
        _("Teachers"): queries.search_teachers,
        _("Students"): queries.search_students,
        _("Courses"): queries.search_courses,
    }
    groups = [
        (label, matches[: queries.MAX_MATCHES], len(matches) > queries.MAX_MATCHES)
        for label, search in searches.items()
        if text and (matches := search(request.user, text))
    ]
    context = {
        "title": _("Search"),
        "lead": _("By number, name, pinyin or its initials: zs finds 张三."),
        "text": text,
        "groups": groups,
    }
    return render(request, "search.html", context)
