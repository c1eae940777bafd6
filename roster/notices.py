from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from core.accounts import services
from core.campus.models import MANAGER_ROLES, User
from core.ui.notices import Notice
from roster import queries


def get_notices(user: User) -> Iterator[Notice]:
    if not user.has_role(*MANAGER_ROLES):
        return
    if user.is_office and (count := services.get_pending_users().count()):
        text = _("Staff who have no password yet: %(count)s") % {"count": count}
        yield Notice(text, _("Invite"), reverse("roster:invitations"))
    unassigned: list[tuple[QuerySet[Any], str, str]] = [
        (
            queries.get_teachers_without_college().filter(user.get_scope_filter("college")),
            _("Teachers with no college to be ranked in: %(count)s"),
            f"{reverse('roster:people')}?only=no-college",
        ),
        (
            queries.get_classes_without_teacher().filter(user.get_scope_filter("course__college")),
            _("Classes with no teacher: %(count)s"),
            f"{reverse('roster:classes')}?only=no-teacher",
        ),
        (
            queries.get_students_without_counsellor().filter(user.get_scope_filter("college")),
            _("Students with no counsellor to follow them up: %(count)s"),
            f"{reverse('roster:students')}?only=no-counsellor",
        ),
    ]
    for rows, text, url in unassigned:
        if count := rows.count():
            yield Notice(text % {"count": count}, _("See the list"), url)
