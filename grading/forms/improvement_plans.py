"""The steps of an improvement plan, and the office's rule for proposing plans."""

from dataclasses import fields
from datetime import date
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from grading.calculation.plan_criteria import MAX_TERM_COUNT, PlanCriteria

_MAX_TEXT_LENGTH = 5000


def _build_text_field(label: Any, help_text: Any = "") -> forms.CharField:
    widget = forms.Textarea({"rows": 6})
    return forms.CharField(
        label=label, help_text=help_text, max_length=_MAX_TEXT_LENGTH, widget=widget
    )


class PlanDismissalForm(forms.Form):
    reason = _build_text_field(_("Why no plan is needed"))


class PlanTalkForm(forms.Form):
    talk_date = forms.DateField(
        label=_("Date"),
        initial=timezone.localdate,
        widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"),
    )
    notes = _build_text_field(_("What was discussed"), _("The teacher can read this."))

    def clean_talk_date(self) -> date:
        talk_date: date = self.cleaned_data["talk_date"]
        if talk_date > timezone.localdate():
            raise forms.ValidationError(gettext("This date is in the future."))
        return talk_date


class PlanMeasuresForm(forms.Form):
    measures = _build_text_field(
        _("What you will change, and by when"), _("You can revise it until the plan is closed.")
    )


class PlanClosingForm(forms.Form):
    conclusion = _build_text_field(_("Conclusion of the plan"), _("The teacher can read this."))


class ImprovementRuleForm(forms.Form):
    uses_lowest_grade = forms.BooleanField(
        label=_("Propose a plan for the lowest grade"), required=False
    )
    bottom_percent = forms.IntegerField(
        label=_("Also for the bottom of each college, in percent"),
        help_text=_("Rounded down to whole teachers. Enter 0 to ignore ranks."),
        min_value=0,
        max_value=50,
    )
    term_count = forms.IntegerField(
        label=_("Consecutive terms at the bottom"), min_value=1, max_value=MAX_TERM_COUNT
    )
    submission_days = forms.IntegerField(
        label=_("Days for the teacher's own plan"), min_value=1, max_value=180
    )

    def build_criteria(self) -> PlanCriteria:
        return PlanCriteria(*(self.cleaned_data[field.name] for field in fields(PlanCriteria)))
