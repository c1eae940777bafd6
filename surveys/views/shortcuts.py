"""Helpers that the staff's survey pages share."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from core.exceptions import ActionNotAllowedError, InputError
from surveys.models import Survey

CLASS_GROUPS = {
    "code": "survey_class__teaching_class__course__code",
    "course": "survey_class__teaching_class__course__name",
    "class_name": "survey_class__teaching_class__name",
    "survey_class_pk": "survey_class",
}
"""The argument of `count_participations` for a `ClassRateTable`."""


def get_round_survey_or_404(pk: int) -> Survey:
    return get_object_or_404(Survey.objects.exclude(round=None), pk=pk)


@contextmanager
def report_in_form(form: forms.Form) -> Iterator[None]:
    """Add a service's refusal to the errors of `form`."""
    try:
        yield
    except ActionNotAllowedError as error:
        form.add_error(None, str(error))
    except InputError as error:
        form.add_error(None, error.problems[0].explain(_))
