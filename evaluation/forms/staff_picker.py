"""Choosing members of staff from a list that may be thousands long."""

from collections.abc import Sequence
from typing import NamedTuple

from django import forms
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.campus.models import Role, User
from core.campus.queries import get_active_users

MAX_CHOICES = 300  # enough to list and select all the teachers of a large college


class StaffChoices(NamedTuple):
    """The (primary key, label) of each listed user, and the number of matches left out."""

    options: list[tuple[str, str]]
    omitted_count: int


def find_staff_choices(role: Role, words: Sequence[str] = ()) -> StaffChoices:
    users = get_active_users(role)
    for word in words:
        fields = ("name", "username", "college__name")
        users = users.filter(
            Q(**{f"{field}__icontains": word for field in fields}, _connector=Q.OR)
        )
    options = _format_choices(users[:MAX_CHOICES])
    return StaffChoices(options, users.count() - MAX_CHOICES if len(options) == MAX_CHOICES else 0)


def _format_choices(users: QuerySet[User]) -> list[tuple[str, str]]:
    rows = users.values_list("pk", "name", "username", "college__name")
    return [(str(pk), " · ".join(filter(None, details))) for pk, *details in rows]


class _StaffPickerBoundField(forms.BoundField):
    field: StaffPickerField

    def get_choices(self) -> StaffChoices:
        """Return the selected users first, including those beyond `MAX_CHOICES`."""
        if self.form.is_bound:
            selected = self.form.cleaned_data.get(self.name)
        else:
            selected = get_active_users(self.field.role).filter(pk__in=self.initial or ())
        options, omitted_count = find_staff_choices(self.field.role)
        return StaffChoices(
            list(dict([*(_format_choices(selected) if selected else []), *options]).items()),
            omitted_count,
        )


class StaffPickerField(forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    """Rendered by `evaluation/staff_picker.html`."""

    default_error_messages = {"required": _("Tick at least one person.")}
    bound_field_class = _StaffPickerBoundField

    def __init__(self, label: StrOrPromise, role: Role) -> None:
        super().__init__(get_active_users(role), label=label)
        self.role = role
