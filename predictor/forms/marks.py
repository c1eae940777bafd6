"""The form for one student's marks, each entered on its column's own scale."""

from dataclasses import replace
from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.spreadsheets import cells
from predictor.calculation.marks import ClassMarks
from predictor.parsers.gradebook import MarkColumn


class MarkField(forms.CharField):
    """A mark on its column's own scale. It cleans to (a percentage or NaN, whether excused)."""

    def __init__(self, column: MarkColumn, value: float, excused: bool) -> None:
        self.column, self.stored_value = column, (value, excused)
        self.scale = 1 if column.is_count else column.full_marks / 100
        missing_text = gettext("excused") if excused else ""
        super().__init__(
            label=column.header,
            initial=missing_text if np.isnan(value) else f"{round(value * self.scale, 2):g}",
            help_text=""
            if column.is_count
            else gettext("Out of %(top)g") % {"top": column.full_marks},
            required=False,
        )

    def clean(self, value: Any) -> tuple[float, bool]:
        text = super().clean(value)
        if text == self.initial:
            return self.stored_value
        excused = text == gettext("excused") or cells.is_excused(text)
        if excused or cells.is_missing(text):
            return np.nan, excused
        number = cells.parse_number(text)
        if number is None or not 0 <= number <= (
            np.inf if self.column.is_count else self.column.full_marks
        ):
            raise forms.ValidationError(
                _("Enter a mark within the full marks, “excused” or nothing.")
            )
        return round(number / self.scale, 10), False


class StudentMarksForm(forms.Form):
    """One student's marks, to correct them or to try others."""

    def __init__(self, data: Any, marks: ClassMarks) -> None:
        super().__init__(data)
        self.marks = marks
        for index, column in enumerate(marks.columns):
            stored = marks.values[0, index], marks.excused[0, index]
            self.fields[f"mark{index}"] = MarkField(column, *stored)
        if marks.target:
            self.fields["result"] = MarkField(marks.target, marks.results[0], False)

    def get_entered_marks(self) -> ClassMarks:
        entered = [self.cleaned_data[f"mark{index}"] for index in range(len(self.marks.columns))]
        return replace(
            self.marks,
            values=np.array([[value for value, _excused in entered]], dtype=float),
            excused=np.array([[excused for _value, excused in entered]], dtype=bool),
            results=np.array([self.cleaned_data.get("result", self.marks.results)[0]]),
        )
