"""The college filter that the lists of every app share."""

from typing import Any

from django.utils.translation import gettext_lazy as _
from django_filters import ModelChoiceFilter

from core.campus.models import College, User
from core.ui.filters import BaseFilterSet


class CollegeFilterSet(BaseFilterSet):
    """Offers the office a choice of college. It does not restrict rows to the user's scope."""

    college = ModelChoiceFilter(
        queryset=College.objects.all(), label=_("College"), empty_label=_("All colleges")
    )

    college_field = "college"
    """The lookup from a row to its college."""

    def __init__(self, *args: Any, user: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.user = user
        if user.is_office:
            self.filters["college"].field_name = self.college_field
        else:
            del self.filters["college"]
