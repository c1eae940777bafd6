"""The editor of a table of grades."""

from dataclasses import asdict
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from grading.calculation.grade_scale import MAX_GRADE_LENGTH, MAX_GRADES, GradeBand, GradeScale
from grading.forms.fields import PercentField, PlainNumberField, TableRowForm, build_table
from grading.models import labels


class GradeBandForm(TableRowForm):
    name = forms.CharField(label=_("Grade"), max_length=MAX_GRADE_LENGTH, required=False)
    min_score = PlainNumberField(_("Minimum score"), required=False)
    max_share = PercentField(_("Share limit (%)"), required=False)


class ShareRoundingForm(forms.Form):
    share_rounding = forms.ChoiceField(
        label=_("Rounding of share limits"), choices=labels.SHARE_ROUNDING_LABELS
    )
    allows_one_top_grade = forms.BooleanField(
        label=_("Allow one teacher the best grade, however small the group"), required=False
    )


class GradeScaleEditor:
    """The forms that edit a `GradeScale`. The template grading/rule/grade_scale.html shows them."""

    def __init__(self, data: Any, scale: GradeScale) -> None:
        # A grade keeps its stored name for as long as its label is not edited.
        self._names_by_label = {labels.get_grade_label(name): name for name in scale.names}
        rows = [asdict(band) | {"name": labels.get_grade_label(band.name)} for band in scale.bands]
        self.table = build_table(GradeBandForm, data, "grades", rows, MAX_GRADES - len(rows))
        self.rounding = ShareRoundingForm(data, initial=asdict(scale))

    def is_valid(self) -> bool:
        if not all([self.table.is_valid(), self.rounding.is_valid()]):
            return False
        rows, errors = self._get_filled_rows(), list(self.build_scale().find_errors())
        for path, message in errors:
            match path:
                case ("grades", int(index), str(field_name)):
                    rows[index].add_error(field_name, message.render(gettext))
                case _:
                    self.table.non_form_errors().append(message.render(gettext))
        return not errors

    def build_scale(self) -> GradeScale:
        bands = [
            GradeBand(
                self._names_by_label.get(values["name"], values["name"]),
                values["min_score"],
                values["max_share"],
            )
            for values in (row.cleaned_data for row in self._get_filled_rows())
        ]
        return GradeScale(tuple(bands), **self.rounding.cleaned_data)

    def _get_filled_rows(self) -> list[GradeBandForm]:
        return [row for row in self.table if row.is_filled]
