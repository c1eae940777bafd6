from django import forms
from django.utils.translation import gettext_lazy as _

from evaluation.models import AllegationOutcome


class AllegationOutcomeForm(forms.Form):
    seen_outcome = forms.CharField(widget=forms.HiddenInput, required=False)
    outcome = forms.TypedChoiceField(
        label=_("Outcome"),
        choices=[
            choice
            for choice in AllegationOutcome.choices
            if choice[0] != AllegationOutcome.REPORTED
        ],
        coerce=AllegationOutcome,
        widget=forms.RadioSelect,
        help_text=_(
            "“Not an allegation” returns it to the other comments, to be released with them. Any "
            "other outcome hides it from the teacher."
        ),
    )
    note = forms.CharField(
        label=_("What was done, and why"), max_length=2000, widget=forms.Textarea({"rows": 3})
    )
