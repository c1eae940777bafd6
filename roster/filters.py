"""The selects above the roster's lists."""

from collections.abc import Callable, Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _
from django_filters import ChoiceFilter, ModelChoiceFilter
from django_stubs_ext import StrOrPromise

from core.accounts.services import get_pending_users
from core.campus.filters import CollegeFilterSet
from core.campus.models import Course, Role, Student, Term, User
from roster import queries

type Subsets = Mapping[str, tuple[StrOrPromise, Callable[[], QuerySet[Any]]]]


def _build_subset_filter(subsets: Subsets) -> ChoiceFilter:
    """Return a select of `subsets`, each a label and a function that returns the subset's rows."""
    return ChoiceFilter(
        label=_("Status"),
        empty_label=_("In any state"),
        choices=[(name, label) for name, (label, _get_rows) in subsets.items()],
        method=lambda rows, _field_name, name: rows.filter(pk__in=subsets[name][1]()),
    )


class RosterFilterSet(CollegeFilterSet):
    """Also restricts the rows to the user's scope."""

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        in_scope = queryset.filter(self.user.get_scope_filter(self.college_field))
        return super().filter_queryset(in_scope)


class InviteeFilterSet(RosterFilterSet):
    role = ChoiceFilter(
        "grants__role", label=_("Role"), empty_label=_("All roles"), choices=Role.choices
    )


class StaffFilterSet(InviteeFilterSet):
    only = _build_subset_filter(
        {
            "no-password": (_("No password yet"), get_pending_users),
            "no-college": (_("Teachers with no college"), queries.get_teachers_without_college),
            "deactivated": (_("Deactivated"), lambda: User.objects.filter(is_active=False)),
        }
    )


class RosterStudentFilterSet(RosterFilterSet):
    """Lists unconfirmed students only on request."""

    only = _build_subset_filter(
        {
            "no-counsellor": (_("No counsellor"), queries.get_students_without_counsellor),
            "no-college": (_("No college"), lambda: Student.objects.filter(college=None)),
            "unconfirmed": (
                _("Only in a teacher's gradebook"),
                lambda: Student.objects.filter(is_confirmed=False),
            ),
        }
    )

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        if self.get_value("only") != "unconfirmed":
            queryset = queryset.filter(is_confirmed=True)
        return super().filter_queryset(queryset)


class RosterCourseFilterSet(RosterFilterSet):
    only = _build_subset_filter(
        {"no-college": (_("No college"), lambda: Course.objects.filter(college=None))}
    )


class RosterClassFilterSet(RosterFilterSet):
    term = ModelChoiceFilter(
        queryset=Term.objects.all(),
        to_field_name="code",
        label=_("Term"),
        empty_label=_("All terms"),
    )
    only = _build_subset_filter(
        {
            "no-teacher": (
                _("No teacher, in a term not yet ended"),
                queries.get_classes_without_teacher,
            )
        }
    )

    college_field = "course__college"
