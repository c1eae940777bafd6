"""Form fields for the shared models."""

from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus import terms
from core.campus.models import Term

_TERM_OFFSETS = range(-1, 10)  # the next term, this one, and enough past ones for a history


def build_term_field(**options: Any) -> forms.ChoiceField:
    """Return a choice of stored and recent term codes, with the current term selected."""
    today = timezone.localdate()
    codes = {terms.get_term_code(today, offset) for offset in _TERM_OFFSETS}
    codes.update(Term.objects.values_list("code", flat=True))
    choices = [(code, code) for code in sorted(codes, reverse=True)]
    return forms.ChoiceField(
        label=_("Term"), choices=choices, initial=terms.get_term_code(today), **options
    )
