"""A course's alert rules, and the matches of its columns."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.outbox.services.staff import use_mail_language
from predictor.calculation.marks import ColumnMatches
from predictor.models import AlertMailMode, AlertRules
from predictor.models.column_groups import COLUMN_GROUPS
from predictor.parsers.gradebook import MarkColumn


class AlertRulesForm(forms.ModelForm[AlertRules]):
    class Meta:
        model = AlertRules
        fields = AlertRules.SETTINGS
        help_texts = {
            "wait_minutes": _("Time to read or cancel automatic mail before it goes."),
            "pass_mark": _("Out of 100, as are the next two."),
            "watch_from": _("These students are listed for the teacher, and get no mail."),
            "exam_weight": _("Under 100, alerts go by the course total and not the exam alone."),
        }

    def __init__(self, data: Any, instance: AlertRules | None, inherited: AlertRules) -> None:
        super().__init__(data, instance=instance)
        self.inherited = inherited
        default_text = gettext("Default: %(value)s")
        mode_field: Any = self.fields["mode"]
        mode_field.choices = [
            ("", default_text % {"value": AlertMailMode(inherited.mode).label}),
            *AlertMailMode.choices,
        ]
        for name in self.fields.keys() - {"mode"}:
            placeholder = default_text % {"value": f"{getattr(inherited, name):g}"}
            self.fields[name].widget.attrs["placeholder"] = placeholder

    def clean(self) -> None:
        super().clean()
        warn_below, encourage_above = (
            getattr(self.inherited, name)
            if (value := self.cleaned_data.get(name)) is None
            else value
            for name in ("warn_below", "encourage_above")
        )
        if warn_below > encourage_above:
            self.add_error(
                "warn_below", _("Warnings must end at or below where encouragement begins.")
            )


class ColumnMatchForm(forms.Form):
    def __init__(
        self,
        data: Any,
        columns: Sequence[MarkColumn],
        past_columns: Sequence[MarkColumn],
        matches: ColumnMatches,
    ) -> None:
        super().__init__(data)
        keys = {column.key for column in columns}
        self.past_only_columns = {
            column.key: column for column in past_columns if column.key not in keys
        }
        self.columns = [*columns, *self.past_only_columns.values()]
        past_keys = {column.key for column in past_columns}
        for index, column in enumerate(self.columns):
            current_help = (
                gettext("In past terms too")
                if column.key in past_keys
                else gettext("Only this term")
            )
            self.fields[f"column{index}"] = forms.ChoiceField(
                label=column.header,
                help_text=current_help if column.key in keys else gettext("Only in past terms"),
                choices=self._get_choices(column, is_current=column.key in keys),
                initial=matches.get(column.key, ("",))[0],
                required=False,
            )

    def _get_choices(self, column: MarkColumn, *, is_current: bool) -> list[tuple[str, str]]:
        choices = [("", gettext("Itself"))]
        if is_current:
            choices += [
                (key, gettext("The same as %(column)s") % {"column": other.header})
                for key, other in self.past_only_columns.items()
                if other.is_count == column.is_count
            ]
        groups = [
            (key, gettext("Part of: %(group)s") % {"group": name})
            for key, name in COLUMN_GROUPS.items()
        ]
        return choices if column.is_count else choices + groups

    def get_matches(self) -> ColumnMatches:
        """Return the chosen matches. A column that equals a grouped one joins the same group."""
        selected = {
            column.key: matched_key
            for index, column in enumerate(self.columns)
            if (matched_key := self.cleaned_data[f"column{index}"])
        }
        with use_mail_language():  # a stored reason for having no forecast may name a group
            return {
                column.key: (matched_key, str(COLUMN_GROUPS.get(matched_key, column.header)))
                for column in self.columns
                if (direct_key := selected.get(column.key))
                and (matched_key := selected.get(direct_key, direct_key))
            }
