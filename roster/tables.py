from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import TeachingClass, User
from core.i18n import join_list
from core.ui.badges import render_badge
from core.ui.tables import ActionColumn, BaseTable, NumberColumn, TimeColumn
from core.ui.templatetags import render_message

_PROSE = {"td": {"class": "prose"}}
_NO_WRAP = {"td": {"class": "text-nowrap"}}


def _link_to_editor(url_name: str) -> Any:
    """Return a `linkify` callable for the record's form, which only the office may open."""

    def get_url(record: Any, table: BaseTable) -> str | None:
        return reverse(url_name, args=[record.pk]) if table.request.user.is_office else None

    return get_url


def _build_college_column(order_by: str = "college__name", **options: Any) -> tables.Column:
    return tables.Column(_("College"), order_by=(order_by, "pk"), **options)


class StaffTable(BaseTable):
    username = tables.Column(_("Staff number"), linkify=_link_to_editor("roster:person"))
    name = tables.Column(_("Name"), order_by=("name", "pk"))
    college = _build_college_column()
    email = tables.Column(_("Email"), order_by=("email", "pk"))
    job_title = tables.Column(_("Job title"), accessor="title", order_by=("title", "pk"))
    roles = tables.Column(_("Roles"), accessor="role_labels", orderable=False)
    is_active = tables.Column(_("Account"), orderable=False)

    desktop_only_columns = ("email", "job_title")
    search_fields = ("username", "name", "email")

    class Meta:
        empty_text = _("Nobody to show. Upload a list of staff, or change the filters.")

    def render_is_active(self, record: User) -> str:
        return render_badge(*describe_account(record))

    def value_is_active(self, record: User) -> str:
        return describe_account(record)[0]


def describe_account(user: User) -> tuple[str, str]:
    """Return the text and the tone of the account's badge."""
    if not user.is_active:
        return gettext("Deactivated"), "bad"
    if user.is_activated:
        return gettext("Can sign in"), "good"
    return gettext("No password yet"), "warn"


class RosterStudentTable(BaseTable):
    number = tables.Column(_("Student number"), linkify=_link_to_editor("roster:student"))
    name = tables.Column(_("Name"), order_by=("name", "pk"))
    cohort = tables.Column(_("Home class"), order_by=("cohort", "pk"))
    college = _build_college_column()
    counsellor = tables.Column(_("Counsellor"), order_by=("counsellor__name", "pk"))
    email = tables.Column(_("Email"), order_by=("email", "pk"))
    status = tables.Column(_("Enrolment status"), order_by=("status", "pk"))

    search_fields = ("number", "name", "cohort", "email", "counsellor__name")

    class Meta:
        empty_text = _("Nobody to show. Upload a list of students, or change the filters.")


_NO_CLASSES = _("Nothing to show. Upload a term's classes, or change the filters.")


class RosterClassTable(BaseTable):
    name = tables.Column(
        _("Class"),
        linkify=_link_to_editor("roster:class"),
        empty_values=(),
        order_by=("name", "pk"),
    )
    term = tables.Column(_("Term"), order_by=("term__code", "pk"), attrs=_NO_WRAP)
    code = tables.Column(_("Course code"), accessor="course__code", order_by=("course__code", "pk"))
    course = tables.Column(_("Course"), accessor="course__name", order_by=("course__name", "pk"))
    college = _build_college_column("course__college__name", accessor="course__college")
    teachers = tables.Column(_("Teachers"), orderable=False)
    enrolment = NumberColumn(_("Enrolment"))

    search_fields = ("name", "course__code", "course__name", "teachers__name", "teachers__username")

    class Meta:
        empty_text = _NO_CLASSES

    def render_name(self, record: TeachingClass) -> str:
        return record.name or str(record.course)

    def render_teachers(self, record: TeachingClass) -> str:
        return join_list(map(str, record.teachers.all()), gettext) or "—"


class RosterCourseTable(BaseTable):
    code = tables.Column(_("Course code"), linkify=_link_to_editor("roster:course"))
    name = tables.Column(_("Course"), order_by=("name", "pk"))
    kind = tables.Column(_("Course type"), order_by=("kind", "pk"))
    college = _build_college_column()

    search_fields = ("code", "name", "kind")

    class Meta:
        empty_text = _NO_CLASSES


class RosterCollegeTable(BaseTable):
    name = tables.Column(_("College"), linkify=_link_to_editor("roster:college"))
    staff = NumberColumn(_("Staff"))
    students = NumberColumn(_("Students"))

    search_fields = ("name",)

    class Meta:
        empty_text = _("Colleges appear here as your files name them.")


class TermTable(BaseTable):
    code = tables.Column(_("Term"), linkify=_link_to_editor("roster:term"))
    starts = tables.Column(_("First day"))
    ends = tables.Column(_("Last day"))

    class Meta:
        empty_text = _("Terms appear here as you upload files for them.")


class DuplicateTable(BaseTable):
    source_number = tables.Column(_("Duplicate"))
    source_name = tables.Column(_("Name"))
    target_number = tables.Column(_("To keep"))
    target_name = tables.Column(_("Name"))
    action = ActionColumn("roster/compare_button.html")

    class Meta:
        orderable = False
        empty_text = _("No two numbers look like one person's.")


class AuditTable(BaseTable):
    created = TimeColumn(_("When"), order_by=("created", "pk"))
    actor = tables.Column(_("By"), orderable=False, empty_values=())
    action = tables.Column(_("What was done"), orderable=False, attrs=_PROSE)

    search_fields = ("search_text", "actor__name", "actor__username")

    class Meta:
        empty_text = _("Nothing has been done yet.")

    def render_actor(self, value: User | None) -> str:
        return f"{value.name} {value.username}".strip() if value else gettext("The system")

    def render_action(self, value: dict[str, Any]) -> str:
        return render_message(value)
