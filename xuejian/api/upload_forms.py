"""Describing an importer's Django forms as JSON, and binding them to a request's values."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.utils.html import strip_tags
from django.utils.translation import gettext as _
from pydantic import BaseModel

from xuejian.api.errors import ApiError, ErrorCode

type OptionValue = str | bool | int | float | None


class OptionField(BaseModel):
    name: str
    label: str
    help: str
    required: bool
    value: Any
    choices: dict[str, str] | None


def describe_fields(form: forms.Form) -> list[OptionField]:
    return [
        OptionField(
            name=field.name,
            label=str(field.label),
            help=strip_tags(str(field.help_text)),
            required=field.field.required,
            value=field.value(),
            choices=_get_choices(field.field),
        )
        for field in form
    ]


def get_current_values(form: forms.Form) -> dict[str, Any]:
    """Return the data that a browser would submit for the unchanged, unbound `form`."""
    return {field.name: field.value() for field in form}


def check_form(form: forms.Form, submitted: Mapping[str, object]) -> None:
    """Raise `ApiError` if `form` is invalid, or lacks a field that is named in `submitted`."""
    # An ignored, misspelt option could store the file in the wrong round or class.
    errors = {
        name: [_("There is no such option.")] for name in submitted if name not in form.fields
    }
    errors |= {name: list(map(str, messages)) for name, messages in form.errors.items()}
    if errors:
        raise ApiError(ErrorCode.INVALID_PARAMETERS, fields=errors)


def _get_choices(field: forms.Field) -> dict[str, str] | None:
    if not isinstance(field, forms.ChoiceField):
        return None
    return {str(value): str(label) for value, label in field.widget.choices}
