from typing import Any

import django_filters
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.filters import CollegeFilterSet
from core.campus.models import MANAGER_ROLES, Term
from core.ui.filters import BaseFilterSet
from evaluation.models import Observation
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.queries.visit_progress import IS_BELOW_QUOTA
from evaluation.queries.visits import find_current_term


class ObservationFilterSet(BaseFilterSet):
    progress = django_filters.ChoiceFilter(
        label=_("Status"),
        choices=[("yes", _("Answered")), ("no", _("Not answered"))],
        empty_label=_("Answered or not"),
        method="filter_progress",
    )

    def filter_progress(
        self, queryset: QuerySet[Observation], name: str, value: str
    ) -> QuerySet[Observation]:
        return queryset.filter(answered__isnull=value == "no")


class VisitTermFilterSet(BaseFilterSet):
    """Offers the terms, by default the current one. The view applies `get_value("term")`."""

    term = django_filters.ModelChoiceFilter(
        queryset=Term.objects.all(),
        to_field_name="code",
        label=_("Term"),
        empty_label=None,
        method="filter_term",
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, defaults={"term": str(find_current_term() or "")}, **kwargs)

    def filter_term(self, queryset: QuerySet[Any], name: str, value: Term) -> QuerySet[Any]:
        return queryset.filter(term=value) if queryset.model is Observation else queryset


class CoverageFilterSet(VisitTermFilterSet, CollegeFilterSet):
    pass


class VisitFilterSet(CoverageFilterSet):
    college_field = "teacher__college"

    status = django_filters.ChoiceFilter(
        label=_("Status"),
        choices=[
            ("logged", _("Visit logged")),
            ("pending", _("Visit pending")),
            ("overdue", _("Past its date")),
            ("replied", _("Teacher replied")),
        ],
        empty_label=_("Any status"),
        method="filter_status",
    )
    rater = django_filters.ChoiceFilter(label=_("Observer"), empty_label=_("All observers"))

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if self.user.has_role(*MANAGER_ROLES) and self.user.has_role(*VISITOR_ROLES):
            self.filters["rater"].extra["choices"] = [(self.user.pk, _("My visits"))]
        else:
            del self.filters["rater"]

    def filter_status(
        self, queryset: QuerySet[Observation], name: str, value: str
    ) -> QuerySet[Observation]:
        conditions = {
            "logged": Q(answered__isnull=False),
            "pending": Q(answered=None),
            "overdue": Q(answered=None, date__lt=timezone.localdate()),
            "replied": Q(replied__isnull=False),
        }
        return queryset.filter(conditions[value])


class QuotaProgressFilterSet(CoverageFilterSet):
    status = django_filters.ChoiceFilter(
        label=_("Status"),
        choices=[("below", _("Below quota")), ("met", _("Quota met"))],
        empty_label=_("Any status"),
        method="filter_status",
    )

    def filter_status(self, queryset: QuerySet[Any], name: str, value: str) -> QuerySet[Any]:
        return queryset.filter(IS_BELOW_QUOTA if value == "below" else ~IS_BELOW_QUOTA)
