"""The menu, grouped by job and filtered by the user's roles."""

from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse
from django.utils.functional import SimpleLazyObject
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.campus.models import MANAGER_ROLES, Institution, Role, User
from evaluation.models.quotas import VISITOR_ROLES
from grading.queries.years import is_year
from xuejian.demo.views import allows_passwordless_sign_in
from xuejian.search.views import SEARCH_ROLES

_MAX_UNFOLDED_LINKS = 12  # a shorter menu fits the screen with every group open


@dataclass(frozen=True)
class MenuEntry:
    label: StrOrPromise
    view_name: str
    roles: tuple[Role, ...]
    demo_only: bool = False
    target_view_name: str = ""
    """The view to which `view_name` redirects. This entry is current on it and on its subpages."""

    def is_visible(self, roles: frozenset[str]) -> bool:
        return not roles.isdisjoint(self.roles) and (settings.DEMO or not self.demo_only)


class MenuGroup(NamedTuple):
    label: StrOrPromise
    icon: str
    """The id of a symbol in `static/icons.svg`."""
    entries: list[MenuEntry]


_OFFICE = (Role.OFFICE,)
_RATERS = (Role.EXPERT, Role.SUPERVISOR, Role.PEER, Role.LEADER, Role.TEACHER)
_UPLOADERS = (*MANAGER_ROLES, Role.TEACHER)
_STUDENT_CARE = (*MANAGER_ROLES, Role.COUNSELLOR)

MENU = [
    MenuGroup(
        _("Collecting ratings"),
        "questionnaire",
        [
            MenuEntry(_("Rounds"), "grading:rounds", MANAGER_ROLES),
            MenuEntry(_("Online surveys"), "surveys:list", _STUDENT_CARE),
            MenuEntry(_("My surveys"), "surveys:own", (Role.TEACHER,)),
            MenuEntry(_("Classroom visits"), "evaluation:visits", (*MANAGER_ROLES, *VISITOR_ROLES)),
            MenuEntry(_("Asked of me"), "evaluation:requests", _RATERS),
            MenuEntry(_("Schemes"), "evaluation:schemes", _OFFICE),
        ],
    ),
    MenuGroup(
        _("Results and follow-up"),
        "results",
        [
            MenuEntry(_("My results"), "grading:own", (Role.TEACHER,)),
            MenuEntry(
                _("Analysis"),
                "grading:latest-analysis",
                MANAGER_ROLES,
                target_view_name="grading:analysis",
            ),
            MenuEntry(
                _("Comments"),
                "grading:latest-comments",
                MANAGER_ROLES,
                target_view_name="grading:comments",
            ),
            MenuEntry(
                _("Appeals"),
                "grading:latest-appeals",
                MANAGER_ROLES,
                target_view_name="grading:appeals",
            ),
            MenuEntry(_("Yearly assessment"), "grading:years", MANAGER_ROLES),
            MenuEntry(_("Improvement plans"), "grading:plans", (*MANAGER_ROLES, Role.TEACHER)),
            MenuEntry(_("Certificates"), "grading:certificates", _OFFICE),
            MenuEntry(_("Teaching effect"), "evaluation:effects", _UPLOADERS),
        ],
    ),
    MenuGroup(
        _("Mark forecasts"),
        "forecast",
        [
            MenuEntry(_("Gradebooks"), "predictor:classes", _UPLOADERS),
            MenuEntry(_("Course settings"), "predictor:courses", MANAGER_ROLES),
            MenuEntry(_("Alert rules"), "predictor:rules", _OFFICE),
        ],
    ),
    MenuGroup(
        _("Warnings and support"),
        "warning",
        [
            MenuEntry(_("Credit warnings"), "predictor:credit-warnings", _STUDENT_CARE),
            MenuEntry(_("Start-of-term forecasts"), "predictor:term-forecasts", _STUDENT_CARE),
            MenuEntry(_("My students"), "predictor:students", (Role.COUNSELLOR,)),
            MenuEntry(_("Students at risk"), "predictor:at-risk", MANAGER_ROLES),
            MenuEntry(_("Student files"), "predictor:student-files", _STUDENT_CARE),
            MenuEntry(_("Cases"), "predictor:cases", _STUDENT_CARE),
        ],
    ),
    MenuGroup(
        _("Messages"),
        "mail",
        [
            MenuEntry(_("Outbox"), "outbox:messages", (*_UPLOADERS, Role.COUNSELLOR)),
            MenuEntry(_("Mail wording"), "predictor:wordings", _OFFICE),
            MenuEntry(_("Mail settings"), "outbox:settings", _OFFICE),
            MenuEntry(_("Notification channels"), "outbox:channels", _OFFICE),
        ],
    ),
    MenuGroup(
        _("Campus data"),
        "people",
        [
            MenuEntry(_("Uploads"), "uploads:history", _UPLOADERS),
            MenuEntry(_("The demo's files"), "demo:files", _UPLOADERS, demo_only=True),
            MenuEntry(_("Staff"), "roster:people", MANAGER_ROLES),
            MenuEntry(_("Students"), "roster:students", MANAGER_ROLES),
            MenuEntry(_("Courses and classes"), "roster:classes", MANAGER_ROLES),
            MenuEntry(_("Colleges and terms"), "roster:campus", _OFFICE),
        ],
    ),
    MenuGroup(
        _("System"),
        "settings",
        [
            MenuEntry(_("Name and logo"), "roster:institution", _OFFICE),
            MenuEntry(_("Single sign-on"), "accounts:sign-on-settings", _OFFICE),
            MenuEntry(_("API tokens"), "api-tokens", _OFFICE),
            MenuEntry(_("Models"), "training:subjects", MANAGER_ROLES),
            MenuEntry(_("System status"), "status:status", _OFFICE),
            MenuEntry(_("Audit log"), "roster:audit", _OFFICE),
            MenuEntry(_("Erasing data"), "erasure", _OFFICE),
        ],
    ),
]


class MenuLink(NamedTuple):
    label: str
    url: str
    is_current: bool


class MenuSection(NamedTuple):
    label: str
    icon: str
    links: list[MenuLink]
    is_open: bool


class Navigation(NamedTuple):
    sections: list[MenuSection]
    has_search: bool


def get_navigation_context(request: HttpRequest) -> dict[str, Any]:
    user = getattr(request, "user", None)  # an error page may come before authentication
    return {
        # Lazy, because each cell that a table renders from a template is given this context too.
        "navigation": SimpleLazyObject(
            lambda: _build_navigation(user, request) if isinstance(user, User) else ()
        ),
        "site_institution": SimpleLazyObject(Institution.load),
        "demo": settings.DEMO,
        "demo_roles": list(Role) if allows_passwordless_sign_in(request) else [],
    }


def _build_navigation(user: User, request: HttpRequest) -> Navigation:
    urls = {
        entry.view_name: _reverse_entry(entry.view_name)
        for group in MENU
        for entry in group.entries
        if entry.is_visible(user.roles)
    }
    current = _find_current_view_name(request, urls)
    sections = []
    for group in MENU:
        if links := [
            MenuLink(str(entry.label), urls[entry.view_name], entry.view_name == current)
            for entry in group.entries
            if entry.view_name in urls
        ]:
            is_open = len(urls) <= _MAX_UNFOLDED_LINKS or any(link.is_current for link in links)
            sections.append(MenuSection(str(group.label), group.icon, links, is_open))
    return Navigation(sections, user.has_role(*SEARCH_ROLES))


@cache
def _reverse_entry(view_name: str) -> str:
    return reverse(view_name)


def _find_current_view_name(request: HttpRequest, urls: dict[str, str]) -> str | None:
    """Return the entry that redirects to the page, or else whose URL is its longest prefix."""
    if match := request.resolver_match:
        # A year shares the pages of rounds, whose first parameter is the round's id.
        if match.route.startswith("rounds/<int:pk>/") and is_year(match.kwargs["pk"]):
            return "grading:years"
        if match.route.startswith("rounds/<int:pk>/"):
            for entry in (entry for group in MENU for entry in group.entries):
                if entry.target_view_name and request.path.startswith(
                    reverse(entry.target_view_name, args=[match.kwargs["pk"]])
                ):
                    return entry.view_name
    candidates = (name for name, url in urls.items() if request.path.startswith(url))
    return max(candidates, key=lambda name: len(urls[name]), default=None)
