"""The selects above the lists of classes, courses, students and cases."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Coalesce, NullIf
from django.utils.translation import gettext_lazy as _
from django_filters import ChoiceFilter

from core.campus.filters import CollegeFilterSet
from core.campus.models import MANAGER_ROLES, Course, Role, Student, Term, User
from core.ui.filters import BaseFilterSet
from core.ui.widgets import LongSelect
from predictor.models import (
    Case,
    CaseStatus,
    CreditSettings,
    CreditWarning,
    CreditWarningStatus,
    get_level_label,
)
from predictor.models.credit_warnings import CreditWarningQuerySet
from predictor.queries.lists import ClassState, annotate_term_activity
from predictor.queries.term_forecasts import list_forecast_terms


def _list_term_choices() -> list[tuple[str, str]]:
    return [(code, code) for code in Term.objects.values_list("code", flat=True)]


class ClassStatusFilterSet(BaseFilterSet):
    term = ChoiceFilter(
        "term__code", label=_("Term"), empty_label=_("All terms"), choices=_list_term_choices
    )
    state = ChoiceFilter(label=_("Status"), empty_label=_("Any status"), choices=ClassState.choices)
    teacher = ChoiceFilter("teachers", label=_("Teacher"), empty_label=_("All teachers"))

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if user.has_role(*MANAGER_ROLES) and user.has_role(Role.TEACHER):
            self.filters["teacher"].extra["choices"] = [(user.pk, _("My teaching"))]
        else:
            del self.filters["teacher"]


class CourseStatusFilterSet(BaseFilterSet):
    term = ChoiceFilter(label=_("Term"), empty_label=None, choices=_list_term_choices)

    def filter_queryset(self, queryset: QuerySet[Course]) -> QuerySet[Course]:
        # The table sorts by annotations, which an empty result needs too.
        return annotate_term_activity(queryset, self.get_value("term") or "")


class MissingGradebookFilterSet(CollegeFilterSet):
    college_field = "course__college"


class StudentGroupFilterSet(CollegeFilterSet):
    """Filters rows by their student's college, year of entry and counsellor."""

    entry_year = ChoiceFilter(label=_("Year of entry"), empty_label=_("All years of entry"))
    counsellor = ChoiceFilter(
        label=_("Counsellor"),
        empty_label=_("All counsellors"),
        null_label=_("No counsellor"),
        widget=LongSelect,
    )

    student_prefix = "student__"
    """The lookup from a row to its student."""

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        self.college_field = f"{self.student_prefix}college"
        super().__init__(*args, user=user, **kwargs)
        years = Student.objects.filter(entry_year__isnull=False).order_by("-entry_year")
        self._set_choices("entry_year", years.values_list("entry_year", "entry_year").distinct())
        if user.has_role(*MANAGER_ROLES):
            students = Student.objects.filter(user.get_scope_filter("college"))
            counsellors = User.objects.filter(pk__in=students.values("counsellor")).order_by(
                "pinyin"
            )
            label = Coalesce(NullIf("name", Value("")), "username")
            self._set_choices("counsellor", counsellors.values_list("pk", label))
        else:
            del self.filters["counsellor"]

    def _set_choices(self, name: str, choices: Iterable[Any]) -> None:
        self.filters[name].field_name = self.student_prefix + name
        self.filters[name].extra["choices"] = list(choices)


class StudentFileFilterSet(StudentGroupFilterSet):
    student_prefix = ""


class CaseCompletionFilterSet(StudentGroupFilterSet):
    term = ChoiceFilter(
        label=_("Term"),
        empty_label=_("All terms"),
        choices=_list_term_choices,
        method="filter_term",
    )

    def filter_term(self, cases: QuerySet[Case], _name: str, code: str) -> QuerySet[Case]:
        """Keep the cases that were open at some time in the term."""
        term = Term.objects.get(code=code)
        return cases.filter(opened__date__lte=term.ends).exclude(closed__date__lt=term.starts)


class CaseFilterSet(StudentGroupFilterSet):
    show = ChoiceFilter(
        label=_("Status"),
        empty_label=None,
        choices=[
            ("open", _("Open cases")),
            (CaseStatus.WAITING.value, CaseStatus.WAITING.label),
            (CaseStatus.IN_PROGRESS.value, CaseStatus.IN_PROGRESS.label),
            ("closed", _("Closed cases")),
        ],
        method="filter_status",
    )

    def filter_status(self, cases: QuerySet[Case], _name: str, status: str) -> QuerySet[Case]:
        if status == "closed":
            return cases.filter(closed__isnull=False).order_by("-closed")
        return cases.filter(Q() if status == "open" else Q(status=status), closed=None)


class CreditWarningFilterSet(StudentGroupFilterSet):
    status = ChoiceFilter(
        label=_("Status"), empty_label=_("Any status"), choices=CreditWarningStatus.choices
    )
    level = ChoiceFilter(label=_("Warning level"), empty_label=_("All levels"))
    term = ChoiceFilter(label=_("Term"), empty_label=_("All terms"))
    receipt = ChoiceFilter(
        label=_("Receipt"),
        empty_label=_("With or without receipt"),
        choices=[("no", _("No receipt yet"))],
        method="filter_receipt",
    )
    changed = ChoiceFilter(
        label=_("Changed since confirmation"),
        empty_label=_("Changed or not"),
        choices=[("recently", _("Recently lifted or revised"))],
        method="filter_changed",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        pairs = CreditWarning.objects.order_by().values_list("term", "level").distinct()
        levels = [level.name for level in CreditSettings.load().rule.levels]
        levels += sorted({level for _term, level in pairs}.difference(levels))
        terms = sorted({term for term, _level in pairs}, reverse=True)
        self.filters["level"].extra["choices"] = [(name, get_level_label(name)) for name in levels]
        self.filters["term"].extra["choices"] = [(code, code) for code in terms]

    def filter_receipt(
        self, warnings: QuerySet[CreditWarning], *_args: str
    ) -> QuerySet[CreditWarning]:
        return warnings.filter(confirmed__isnull=False, received=None)

    def filter_changed(self, warnings: CreditWarningQuerySet, *_args: str) -> CreditWarningQuerySet:
        return warnings.filter_recently_changed()


class TermForecastFilterSet(StudentGroupFilterSet):
    term = ChoiceFilter(label=_("Term"), empty_label=None)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        choices = [(term.pk, term.code) for term in list_forecast_terms()]
        super().__init__(*args, defaults={"term": choices[0][0]} if choices else {}, **kwargs)
        self.filters["term"].extra["choices"] = choices
