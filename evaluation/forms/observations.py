"""The questions of a scheme, for a classroom visit or a self-assessment."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.utils.translation import gettext as _

from core.i18n import join_list
from core.spreadsheets import cells
from evaluation.calculation.tree import ROOT_KEY, IndicatorNode, compute_fingerprint
from evaluation.models import (
    GRADE_CHOICES,
    Observation,
    RatingSource,
    SchemeAssignment,
    SupervisorGrade,
)
from evaluation.models.labels import format_node_path, get_node_name
from evaluation.parsers.answers import AnswerScale

# Each level has the points that its word has in an uploaded file.
LEVEL_POINTS = {
    level: word.points for level in GRADE_CHOICES if (word := cells.parse_scale_word(level))
}


def describe_level_points() -> str:
    return join_list(
        (f"{label} {LEVEL_POINTS[level]}" for level, label in GRADE_CHOICES.items()), _
    )


class ObservationForm(forms.Form):
    def __init__(
        self, data: Any, observation: Observation, assignment: SchemeAssignment | None
    ) -> None:
        """The form has a field for each leaf of `assignment`, and none if that is None."""
        super().__init__(data)
        self.root = assignment.version.tree if assignment else IndicatorNode(ROOT_KEY, "")
        # Field names hash the key and full marks, so a stale page cannot answer another indicator.
        self.leaves = {
            f"leaf-{compute_fingerprint([leaf.key, leaf.full_marks])}": leaf
            for leaf in (self.root.leaves if assignment else ())
        }
        stored_points = observation.points or {}
        for name, leaf in self.leaves.items():
            self.fields[name] = _build_leaf_field(leaf, stored_points.get(leaf.key))
        if assignment and assignment.source == RatingSource.SUPERVISOR:
            grades = SupervisorGrade.objects.filter(observation__in=[observation.pk])
            grade = grades.values_list("grade", flat=True).first()
            self.fields["grade"] = _build_level_field(_("Overall grade (optional)"), grade)

    def clean(self) -> None:
        if any(name.startswith("leaf-") and name not in self.leaves for name in self.data):
            raise forms.ValidationError(_("The indicators have just changed. Check your answers."))
        if not self.errors:
            self.check_not_empty()

    def check_not_empty(self) -> None:
        if not self.points:
            raise forms.ValidationError(_("Rate at least one indicator."))

    @property
    def has_level_questions(self) -> bool:
        return any(not leaf.full_marks for leaf in self.leaves.values())

    @property
    def points(self) -> dict[str, float]:
        return {
            leaf.key: 100 * answer / leaf.full_marks if leaf.full_marks else LEVEL_POINTS[answer]
            for name, leaf in self.leaves.items()
            if (answer := self.cleaned_data[name]) not in {None, ""}
        }

    def iter_questions(self) -> Iterator[tuple[str, forms.BoundField]]:
        """Yield (group path, bound field) for each leaf."""
        paths = self.root.paths
        for name, leaf in self.leaves.items():
            *groups, _leaf = paths[leaf.key]
            yield format_node_path(self.root, groups[-1].key) if groups else "", self[name]


def _build_leaf_field(leaf: IndicatorNode, points: float | None) -> forms.Field:
    label = get_node_name(leaf)
    if full_marks := leaf.full_marks:
        minimum = AnswerScale(full_marks, True, False).bottom
        return forms.FloatField(
            label=label,
            help_text=_("From %(bottom)s to %(top)s.")
            % {"bottom": minimum, "top": f"{full_marks:g}"},
            initial=None if points is None else f"{points * full_marks / 100:.10g}",
            min_value=minimum,
            max_value=full_marks,
            required=False,
            widget=forms.NumberInput({"inputmode": "decimal"}),
        )
    return _build_level_field(
        label, next((level for level in LEVEL_POINTS if LEVEL_POINTS[level] == points), None)
    )


def _build_level_field(label: str, initial: str | None) -> forms.ChoiceField:
    choices = [*GRADE_CHOICES.items(), ("", _("Not rated"))]
    return forms.ChoiceField(
        label=label, choices=choices, initial=initial, required=False, widget=forms.RadioSelect
    )
