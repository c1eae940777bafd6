"""The judgment matrix as a form."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.exceptions import InvalidValueError, Problem
from evaluation.calculation import ahp_weights
from evaluation.calculation.ahp_weights import AhpMethod, Judgments
from evaluation.calculation.tree import IndicatorNode, compute_fingerprint
from evaluation.models.labels import METHOD_LABELS, get_child_names
from evaluation.parsers.matrices import parse_judgment
from numerics import ahp
from numerics.arrays import Floats

_STRENGTHS = {
    2: _("%(name)s matters a shade more"),
    3: _("%(name)s matters a little more"),
    4: _("%(name)s matters somewhat more"),
    5: _("%(name)s matters clearly more"),
    6: _("%(name)s matters much more"),
    7: _("%(name)s matters very much more"),
    8: _("%(name)s matters far more"),
    9: _("%(name)s matters overwhelmingly more"),
}


class AhpMethodForm(forms.Form):
    method = forms.ChoiceField(
        label=_("Method of weighing"), choices={name: METHOD_LABELS[name] for name in ahp.METHODS}
    )
    random_index = forms.ChoiceField(
        label=_("Table of RI"),
        help_text=_(
            "RI is the inconsistency of random judgments. Authors' tables differ a little."
        ),
        choices={name: name for name in ahp.RANDOM_INDEX},
    )

    def __init__(self, data: Any, default_method: AhpMethod) -> None:
        super().__init__(
            data,
            initial={"method": default_method.name, "random_index": default_method.random_index},
        )
        self.default_method = default_method

    @property
    def selected_method(self) -> AhpMethod:
        if not self.is_valid():
            return self.default_method
        return AhpMethod(self.cleaned_data["method"], self.cleaned_data["random_index"])


class JudgmentField(forms.CharField):
    def clean(self, value: Any) -> float:
        try:
            return parse_judgment(super().clean(value))
        except InvalidValueError as error:
            problem = Problem(error.message, error.remedy)
            raise forms.ValidationError(problem.explain(gettext)) from None


@dataclass(frozen=True)
class JudgmentPair:
    row_item: str
    column_item: str
    field: forms.BoundField
    reciprocal: str

    @property
    def choices(self) -> Iterator[tuple[str, str]]:
        """The (judgment, description) pairs of the scale, from 9 down to 1/9."""
        for strength, text in reversed(_STRENGTHS.items()):
            yield f"{strength}", text % {"name": self.row_item}
        yield "1", gettext("They matter equally")
        for strength, text in _STRENGTHS.items():
            yield f"1/{strength}", text % {"name": self.column_item}


class MatrixForm(forms.Form):
    """A field for each cell above the diagonal, so no two cells can contradict each other."""

    order = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, group: IndicatorNode, judgments: Judgments) -> None:
        self.items = get_child_names(group)
        self._stored = ahp_weights.to_matrix(group, judgments)
        self._cells = list(combinations(range(len(self.items)), 2))
        order = compute_fingerprint([child.key for child in group.children])
        # Field names are cell indexes, so data posted for another order of indicators is invalid.
        self.is_stale = data is not None and data.get("order") != order
        super().__init__(None if self.is_stale else data, initial={"order": order})
        for row, column in self._cells:
            names = {"one": self.items[row], "other": self.items[column]}
            label = gettext("%(one)s against %(other)s") % names
            attributes = {"class": "form-control", "aria-label": label, "autocomplete": "off"}
            self.fields[get_cell_name(row, column)] = JudgmentField(
                label=label,
                required=False,
                initial=ahp_weights.format_judgment(self._stored[row, column]),
                widget=forms.TextInput(attributes),
            )

    @cached_property
    def matrix(self) -> Floats:
        """The entered matrix, with NaN for each blank or invalid cell."""
        if not self.is_bound:
            return self._stored
        self.is_valid()
        entered = np.full_like(self._stored, math.nan)
        for cell in self._cells:
            entered[cell] = self.cleaned_data.get(get_cell_name(*cell), math.nan)
        return ahp.complete_reciprocals(entered)

    @cached_property
    def pairs(self) -> dict[tuple[int, int], JudgmentPair]:
        return {
            (row, column): JudgmentPair(
                self.items[row],
                self.items[column],
                self[get_cell_name(row, column)],
                ahp_weights.format_judgment(self.matrix[column, row]),
            )
            for row, column in self._cells
        }

    @property
    def grid(self) -> Iterator[tuple[str, list[JudgmentPair], list[JudgmentPair]]]:
        """Each row's item, and the pairs to the left and to the right of the diagonal."""
        for row, item in enumerate(self.items):
            left = [self.pairs[column, row] for column in range(row)]
            right = [self.pairs[row, column] for column in range(row + 1, len(self.items))]
            yield item, left, right


def get_cell_name(row: int, column: int) -> str:
    return f"cell-{row}-{column}"
