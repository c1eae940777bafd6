"""Opening a year, and editing its rule."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from evaluation.models import Round
from grading.calculation.rule import Rule
from grading.calculation.year_settings import YearSettings
from grading.forms.actions import DecisionForm
from grading.forms.grade_scale import GradeScaleEditor
from grading.forms.rule import RuleSettingsForm
from grading.models.labels import get_grade_label
from grading.queries.certificates import get_published_years
from grading.queries.years import AVERAGING_LABELS, SETTING_LABELS, compute_year_rule_fingerprint

MAX_STREAK_YEARS = 10


class NewYearForm(forms.Form):
    year = forms.ChoiceField(
        label=_("Academic year"), choices=lambda: [(year, year) for year in get_published_years()]
    )


class YearSettingsForm(forms.Form):
    averaging = forms.ChoiceField(
        label=_(SETTING_LABELS["averaging"]),
        choices=[(value, _(label)) for value, label in AVERAGING_LABELS.items()],
        help_text=_("Sources have the weights of the year's last published round."),
        widget=forms.RadioSelect,
    )
    lowered_grade_is_ceiling = forms.BooleanField(
        label=_(SETTING_LABELS["lowered_grade_is_ceiling"]), required=False
    )
    streak_years = forms.IntegerField(
        label=_(SETTING_LABELS["streak_years"]),
        help_text=_("It counts the published years before this one. Leave it blank for none."),
        min_value=1,
        max_value=MAX_STREAK_YEARS,
        required=False,
    )
    excluded_round_ids = forms.TypedMultipleChoiceField(
        label=_(SETTING_LABELS["excluded_round_ids"]),
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    group = RuleSettingsForm.base_fields["group"]
    appeal_days = RuleSettingsForm.base_fields["appeal_days"]
    fingerprint = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, data: Any, year: Round) -> None:
        rule = year.round_rule.rule
        initial = {
            "group": rule.group,
            "appeal_days": rule.appeal_days,
            "fingerprint": compute_year_rule_fingerprint(year),
        }
        super().__init__(data, initial=initial | asdict(year.year_rule.settings))
        self._rule, self.grades = rule, GradeScaleEditor(data, rule.scale)
        rounds = Round.objects.filter(term__code__startswith=year.academic_year)
        self._choices = [(round_.pk, str(round_)) for round_ in rounds.select_related("term")]
        self.fields["excluded_round_ids"].choices = self._choices[::-1]  # type: ignore[attr-defined]

    def clean_excluded_round_ids(self) -> list[int]:
        round_ids = sorted(set(self.cleaned_data["excluded_round_ids"]))
        if len(round_ids) == len(self._choices):
            raise forms.ValidationError(gettext("At least one round must count."))
        return round_ids

    def is_valid(self) -> bool:
        return all([super().is_valid(), self.is_bound and self.grades.is_valid()])

    def build_rule(self) -> tuple[Rule, YearSettings]:
        values = dict(self.cleaned_data)
        del values["fingerprint"]
        rule_values = {name: values.pop(name) for name in ("group", "appeal_days")}
        rule = replace(self._rule, scale=self.grades.build_scale(), **rule_values)
        return rule, YearSettings(**values)


class ProvisionForm(forms.Form):
    reason = DecisionForm.base_fields["reason"]

    def __init__(self, data: Any, grades: Sequence[str]) -> None:
        super().__init__(data)
        if any(grades):
            choices = [(grade, get_grade_label(grade)) for grade in grades]
            field = forms.ChoiceField(label=_("Best possible grade"), choices=choices)
            self.fields = {"grade": field, **self.fields}
