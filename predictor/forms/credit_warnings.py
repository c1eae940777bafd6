"""The forms of the rule for credit warnings, and of a college's decision not to issue one."""

import re
from typing import Any

from django import forms
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from core.exceptions import InputError
from core.spreadsheets.normalization import normalize_text
from predictor.calculation.credit_rules import (
    CONDITIONS,
    PRESETS,
    CreditRule,
    build_credit_rule,
    parse_credit_rule,
)
from predictor.models import get_level_label

MAX_RULE_FILE_BYTES = 100_000
PRESET_LABELS = {
    "default": _("Failed credits and GPA (the default)"),
    "behind-plan": _("Credits behind the plan"),
    "compulsory-credits": _("Compulsory credits failed"),
    "failed-courses": _("Courses failed in all"),
    "last-term-courses": _("Courses failed last term"),
    "last-term-credits": _("Credits earned last term"),
}
_THRESHOLD_LABELS = {
    "failed_credits_over": _("Failed credits over"),
    "failed_credits_at_least": _("Failed credits at least"),
    "gpa_under": _("GPA under"),
    "credits_behind_plan_over": _("Credits behind the plan over"),
    "failed_courses_at_least": _("Failed courses at least"),
    "last_term_failed_courses_at_least": _("Courses failed last term at least"),
    "last_term_earned_credits_under": _("Credits earned last term under"),
}
_GRADE_POINTS_LINE = re.compile(r"(\d+(?:\.\d+)?)\s*[=:,\s]\s*(\d+(?:\.\d+)?)")


class CreditLevelForm(forms.Form):
    name = forms.CharField(label=_("Name of the level"), max_length=40, required=False)
    disciplinary_record = forms.BooleanField(label=_("Has a disciplinary record"), required=False)
    notify_parents = forms.BooleanField(label=_("Print a notice to the parents"), required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for key, label in _THRESHOLD_LABELS.items():
            self.fields[key] = forms.FloatField(label=label, min_value=0, required=False)
        self.order_fields(["name", *CONDITIONS])

    def clean_name(self) -> str:
        """Return a preset's own name for its label, so that it is still shown translated."""
        name: str = self.cleaned_data["name"]
        for language, _label in settings.LANGUAGES:
            with translation.override(language):
                for level in PRESETS["default"].levels:
                    if name == get_level_label(level.name):
                        return level.name
        return name

    def build_table(self) -> dict[str, Any] | None:
        """Return the level's TOML table, or None if it has neither a name nor a condition."""
        table = {key: value for key, value in self.cleaned_data.items() if value is not None}
        has_condition = table.get("disciplinary_record") or table.keys() & _THRESHOLD_LABELS
        return table if table.get("name") or has_condition else None


CreditLevelFormSet = forms.formset_factory(CreditLevelForm, extra=1, max_num=20)


class CreditRuleForm(forms.Form):
    """Edits `rule`. After validation, `cleaned_data["rule"]` is the new `CreditRule`."""

    compulsory_only = forms.BooleanField(
        label=_("Count only compulsory courses as failed"), required=False
    )
    grade_points = forms.CharField(
        label=_("Grade points"),
        help_text=_(
            "A line for each band, such as 90 = 4.0 for marks from 90 up. If this is blank, a mark "
            "from 60 up has (mark − 50)/10 points."
        ),
        widget=forms.Textarea({"rows": 4}),
        required=False,
    )

    def __init__(self, data: Any, rule: CreditRule) -> None:
        lines = (f"{mark:g} = {points:g}" for mark, points in reversed(rule.grade_points))
        initial = {"compulsory_only": rule.compulsory_only, "grade_points": "\n".join(lines)}
        super().__init__(data, initial=initial)
        levels = [
            {"name": get_level_label(level.name), "notify_parents": level.notify_parents}
            | {
                key: int(value) if value % 1 == 0 else value
                for key, value in level.thresholds.items()
            }
            for level in rule.levels
        ]
        # With no `initial`, a bound formset validates a level even if the stored rule equals it.
        self.levels = CreditLevelFormSet(data, initial=levels if data is None else None)

    def clean_grade_points(self) -> list[dict[str, float]]:
        lines = filter(None, map(normalize_text, self.cleaned_data["grade_points"].splitlines()))
        tables = []
        for line in lines:
            if not (match := _GRADE_POINTS_LINE.fullmatch(line)):
                text = _("Write “%(line)s” like 90 = 4.0.")
                raise forms.ValidationError(text, params={"line": line})
            tables.append({"min_mark": float(match[1]), "points": float(match[2])})
        return tables

    def clean(self) -> dict[str, Any]:
        if not self.levels.is_valid() or self.errors:
            raise forms.ValidationError(_("The rule was not saved. Correct the marked fields."))
        levels = [table for form in self.levels if (table := form.build_table())]
        # An empty table gives the message that a level needs a name and a condition.
        document = {
            "compulsory_only": self.cleaned_data["compulsory_only"],
            "levels": levels or [{}],
        }
        if points := self.cleaned_data["grade_points"]:
            document["grade_points"] = points
        try:
            return {"rule": build_credit_rule(document)}
        except InputError as error:
            raise _to_validation_error(error) from None


class CreditRuleFileForm(forms.Form):
    file = forms.FileField(label=_("A rule file (TOML)"))

    def clean_file(self) -> CreditRule:
        file = self.cleaned_data["file"]
        if file.size > MAX_RULE_FILE_BYTES:
            raise forms.ValidationError(_("This file is too large to be a credit rule."))
        try:
            return parse_credit_rule(file.read())
        except InputError as error:
            raise _to_validation_error(error) from None


class WarningDismissalForm(forms.Form):
    reason = forms.CharField(label=_("Why it is not issued"), max_length=500)


def _to_validation_error(error: InputError) -> forms.ValidationError:
    return forms.ValidationError(error.problems[0].message.render(translation.gettext))
