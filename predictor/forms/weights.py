"""The weights of a course's coursework columns, and the values of its grades."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from django import forms
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, pgettext_lazy

from core.spreadsheets.marks import parse_grade
from predictor.models import AlertRules
from predictor.parsers.gradebook import MarkColumn

_LETTERS = (*(letter + sign for letter in "ABCD" for sign in ("+", "", "-")), "E")
_WORD_LABELS = {
    "优秀": gettext_lazy("Excellent"),
    "良好": gettext_lazy("Good"),
    "中等": gettext_lazy("Average"),
    "合格": pgettext_lazy("grade word and its synonym", "Pass"),
    "不合格": pgettext_lazy("grade word and its synonym", "Fail"),
}
_WORDS = tuple(_WORD_LABELS)


class CourseworkWeightsForm(forms.Form):
    def __init__(self, data: Any, columns: Sequence[MarkColumn], rules: AlertRules) -> None:
        super().__init__(data)
        # By key, so that an upload after the page was opened cannot shift a weight.
        self._keys = {f"weight:{column.key}": column.key for column in columns}
        self._grades = {f"grade{index}": grade for index, grade in enumerate(_LETTERS + _WORDS)}
        for name, column in zip(self._keys, columns, strict=True):
            weight = rules.coursework_weights.get(column.key)
            self.fields[name] = _build_number_field(column.header, weight)
        for name, grade in self._grades.items():
            label = _get_grade_label(grade)
            field = self.fields[name] = _build_number_field(label, rules.grade_points.get(grade))
            others = {key: value for key, value in rules.grade_points.items() if key != grade}
            field.widget.attrs["placeholder"] = f"{parse_grade(grade.lower(), others):g}"

    @property
    def weight_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._keys]

    @property
    def grade_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in self._grades]

    def get_weights(self) -> dict[str, float]:
        return self._get_filled_values(self._keys)

    def get_grade_points(self) -> dict[str, float]:
        return self._get_filled_values(self._grades)

    def clean(self) -> None:
        if self.errors:
            return
        weights, points = self.get_weights(), self.get_grade_points()
        if weights and not (len(weights) == len(self._keys) and any(weights.values())):
            self.add_error(None, _("Give every column a weight, not all 0, or leave all blank."))
        for scale in (_LETTERS, _WORDS):
            grades = [grade for grade in scale if grade in points or grade[-1] not in "+-"]
            values = {grade: parse_grade(grade.lower(), points) or 0 for grade in grades}
            for better, worse in pairwise(grades):
                if values[better] < values[worse]:
                    text = _("%(worse)s must not be worth more than %(better)s.")
                    labels = {"worse": _get_grade_label(worse), "better": _get_grade_label(better)}
                    self.add_error(None, text % labels)

    def _get_filled_values(self, keys: Mapping[str, str]) -> dict[str, float]:
        values = {key: self.cleaned_data[name] for name, key in keys.items()}
        return {key: value for key, value in values.items() if value is not None}


def _get_grade_label(grade: str) -> str:
    return "E / F" if grade == "E" else str(_WORD_LABELS.get(grade, grade))


def _build_number_field(label: str, value: float | None) -> forms.FloatField:
    initial = None if value is None else f"{value:g}"
    return forms.FloatField(
        label=label, initial=initial, required=False, min_value=0, max_value=100
    )
