"""The django-filter base class for the selects beside a table's search box."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.db.models import QuerySet
from django_filters import FilterSet

from core.ui.widgets import LongSelect


class FilterForm(forms.Form):
    """Styles each select, and submits the form as soon as one changes."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for field in self.fields.values():
            if type(field.widget) is forms.Select:
                field.widget = LongSelect(field.widget.attrs, field.widget.choices)
            field.widget.attrs |= {
                "class": "form-select form-select-sm",
                "aria-label": field.label,
                "data-submit": "",
            }


class BaseFilterSet(FilterSet):  # type: ignore[misc]
    """A filter set in which an invalid choice matches no row.

    `defaults` gives the value of each parameter that `data` lacks.
    """

    def __init__(
        self,
        data: Mapping[str, Any],
        queryset: QuerySet[Any],
        *,
        defaults: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__({**(defaults or {}), **dict(data.items())}, queryset)

    def get_form_class(self) -> type[forms.Form]:
        fields = {name: filter_.field for name, filter_ in self.filters.items()}
        return type(f"{type(self).__name__}Form", (FilterForm,), fields)

    def filter_queryset(self, queryset: QuerySet[Any]) -> QuerySet[Any]:
        """Apply the chosen filters to `queryset`, which need not be the constructor's."""
        if not self.is_valid():
            return queryset.none()
        filtered: QuerySet[Any] = super().filter_queryset(queryset)
        return filtered

    def get_value(self, name: str) -> Any:
        """Return the cleaned value of a filter, or None if it is blank, invalid or not offered."""
        self.is_valid()
        return self.form.cleaned_data.get(name) or None
