"""The form for a training run's advanced settings."""

from dataclasses import replace
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.training.models import TrainingMethod
from numerics.learning import MODELS, PRESETS, Recipe

_PRESET_LABELS = {
    "expert-grades": _("Expert grades: 12 hidden units, Bayesian"),
    "reduced": _("Reduced: PCA first"),
    "ahp-score": _("AHP score: swarm with mutation, then momentum"),
    "homework": _("Homework: 10 hidden units, plain BP"),
    "mock-exams": _("Mock exams: 8 hidden units, plain BP"),
    "classroom-behaviour": _("Classroom behaviour: 200 particles, then plain BP"),
}
_TRAINER_LABELS = {
    "bayesian": _("Bayesian regularisation"),
    "momentum": _("Momentum and an adaptive rate"),
    "gradient": _("Plain gradient descent"),
}


def _build_choice_field(label: Any, choices: dict[str, Any]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices={"": _("Default")} | choices, required=False)


def _build_integer_field(label: Any, minimum: int, maximum: int) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=minimum, max_value=maximum, required=False)


class RecipeForm(forms.Form):
    """A blank field keeps the preset's value. The upper limits bound a worker's memory use."""

    preset = _build_choice_field(_("Preset"), _PRESET_LABELS)
    model = _build_choice_field(
        _("Method"), {model: TrainingMethod(model).label for model in MODELS}
    )
    trainer = _build_choice_field(_("Trainer"), _TRAINER_LABELS)
    hidden = _build_integer_field(_("Hidden units"), 1, 100)
    epochs = _build_integer_field(_("Most epochs"), 1, 100_000)
    goal = forms.FloatField(label=_("Goal error"), min_value=0, max_value=1, required=False)
    rate = forms.FloatField(label=_("Learning rate"), min_value=1e-6, max_value=100, required=False)
    particles = _build_integer_field(_("Particles"), 2, 1000)
    iterations = _build_integer_field(_("Swarm iterations"), 1, 10_000)
    seed = _build_integer_field(_("Random seed"), 0, 2**31)
    pca = forms.BooleanField(label=_("Reduce the inputs by PCA first"), required=False)

    def get_recipe(self) -> Recipe | None:
        """Return the preset with the entered overrides, or None if every field is blank."""
        overrides = {name: self.cleaned_data[name] for name in self.changed_data}
        if not overrides:
            return None
        return replace(PRESETS.get(overrides.pop("preset", ""), Recipe()), **overrides)
