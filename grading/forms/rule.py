"""The editor of a round's rule. Shares are entered as percentages."""

from collections.abc import Iterator
from dataclasses import asdict
from math import isclose
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.exceptions import InputError
from core.training.models import TrainedModel
from evaluation.models import RatingBatch, RatingSource, Round
from grading.calculation import rule_file
from grading.calculation.presets import PRESETS
from grading.calculation.rule import DIRECT_GRADES_CONFLICT, MAX_APPEAL_DAYS, MIN_CLASS_SIZE, Rule
from grading.forms.fields import PercentField, PlainNumberField
from grading.forms.grade_scale import GradeScaleEditor
from grading.forms.weights import SPARE_ROWS, TABLE_PREFIXES, WeightsEditor
from grading.models import labels
from grading.queries import scoring_input

MAX_ANSWER_OPTIONS = 15  # more distinct answers than this are numeric marks, not options


class RulePresetForm(forms.Form):
    preset = forms.ChoiceField(
        label=_("Preset"),
        choices=[("", "—"), *((key, _(preset.label)) for key, preset in PRESETS.items())],
    )


class RuleFileForm(forms.Form):
    file = forms.FileField(
        label=_("Rule file (TOML)"), widget=forms.FileInput({"accept": ".toml,.txt"})
    )

    def clean_file(self) -> Rule:
        content = self.cleaned_data["file"].read(rule_file.MAX_FILE_BYTES + 1)
        try:
            return rule_file.parse_rule(content)
        except InputError as error:
            texts = [problem.render(gettext) for problem in error.problems]
            raise forms.ValidationError(texts) from None


class RuleSettingsForm(forms.Form):
    """The settings that are not in a table."""

    min_responses = forms.IntegerField(
        label=_("Minimum responses in a class"),
        help_text=_(
            "A class with fewer is withheld, so that no student can be told from the rest."
        ),
        min_value=MIN_CLASS_SIZE,
        max_value=rule_file.MAX_INTEGER,
    )
    min_response_rate = PercentField(_("Minimum response rate (%)"))
    excludes_low_response_rate = forms.BooleanField(
        label=_("Withhold classes below that response rate, rather than only mark them"),
        required=False,
    )
    weighs_classes = forms.BooleanField(
        label=_("Count each of a teacher's classes by its number of responses"), required=False
    )
    method = forms.ChoiceField(
        label=_("Method of record"),
        help_text=_(
            "The weighted score suits most regulations. The steady score pulls a teacher with few "
            "responses toward the mean. Fuzzy evaluation gives the level that most answers point "
            "to."
        ),
        choices=labels.METHOD_LABELS,
    )
    fuzzy_operator = forms.ChoiceField(
        label=_("Fuzzy operator"),
        help_text=_(
            "How fuzzy evaluation combines the indicators. "
            "Only the weighted average counts them all."
        ),
        choices=labels.FUZZY_OPERATOR_LABELS,
    )
    requires_students = forms.BooleanField(
        label=_("Give no grade to a teacher who has no score from students"), required=False
    )
    min_weight_share = PercentField(
        _("Minimum weight present (%)"),
        help_text=_("A teacher whose sources carry less of the weight gets no grade."),
    )
    group = forms.ChoiceField(
        label=_("Teachers are ranked within"),
        choices=labels.GROUP_LABELS,
    )
    appeal_days = forms.IntegerField(
        label=_("Days allowed for appeals"), min_value=1, max_value=MAX_APPEAL_DAYS
    )

    def __init__(self, data: Any, round_: Round, rule: Rule) -> None:
        super().__init__(data, initial=asdict(rule))
        self._networks = {str(model.pk): model for model in _find_suitable_networks(round_)}
        self._options = _get_answer_options(round_)
        self._points = rule.points
        self._other_points = {
            label: value for label, value in rule.points.items() if label not in self._options
        }
        self.fields["network"] = forms.ChoiceField(
            label=_("Network of record"),
            choices=[
                ("", "—"),
                *((pk, _describe_network(model)) for pk, model in self._networks.items()),
            ],
            required=False,
        )
        for index, (label, default) in enumerate(self._options.items()):
            initial = rule.points.get(label, default)
            self.fields[f"option-{index}"] = PlainNumberField(label, initial=initial)

    @property
    def option_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name.startswith("option-")]

    def build_settings(self) -> dict[str, Any]:
        """Return the values of the fields of `Rule` that this form edits."""
        data = dict(self.cleaned_data)
        points = {label: data.pop(f"option-{index}") for index, label in enumerate(self._options)}
        changed_points = {
            label: value
            for label, value in points.items()
            if not isclose(value, self._options[label]) or value == self._points.get(label)
        }
        network = data["network"] if data["method"] == "network" else ""
        return data | {
            "points": self._other_points | changed_points,
            "network": int(network) if network else None,
        }

    def check_network(self, rule: Rule) -> None:
        network = self._networks.get(str(rule.network))
        if rule.method == "network" and not network:
            text = _("Train a network on this round's scheme, and choose it here.")
            self.add_error("network", text)
        if network and network.assessment["grades"] and not rule.allows_direct_grades:
            self.add_error("method", DIRECT_GRADES_CONFLICT.render(gettext))


class RuleEditor:
    """All the forms of the rule page, validated together."""

    def __init__(self, data: Any, round_: Round, rule: Rule) -> None:
        self.settings = RuleSettingsForm(data, round_, rule)
        self.grades = GradeScaleEditor(data, rule.scale)
        self.weights = WeightsEditor(data, round_, rule)

    def clean_rule(self) -> Rule | None:
        """Return the rule that was entered, or None after adding errors to the forms."""
        if not all([self.settings.is_valid(), self.grades.is_valid(), self.weights.is_valid()]):
            return None
        rule = Rule(
            scale=self.grades.build_scale(),
            **self.settings.build_settings(),
            **self.weights.build_settings(),
        )
        errors = list(rule.find_errors())
        for path, message in errors:
            if path == ("method",):
                self.settings.add_error("method", message.render(gettext))
            else:
                self.weights.add_error(path, message.render(gettext))
        self.settings.check_network(rule)
        return None if errors or self.settings.errors else rule


def add_spare_rows(data: QueryDict) -> QueryDict:
    """Return a copy of the editor's `data` in which each table has more blank rows."""
    extended = data.copy()
    for prefix in TABLE_PREFIXES:
        key = f"{prefix}-TOTAL_FORMS"
        if (count := data.get(key, "")).isdecimal():
            extended[key] = str(int(count) + SPARE_ROWS)
    return extended


def _find_suitable_networks(round_: Round) -> Iterator[TrainedModel]:
    for assignment in round_.assignments.filter(source=RatingSource.STUDENT).select_related(
        "version"
    ):
        for source, subject in scoring_input.get_training_subjects(assignment).items():
            models = TrainedModel.objects.filter(source=source, subject=subject)
            for model in models.defer("serialized_model", "curves"):
                if tuple(model.assessment["input_names"]) == scoring_input.get_input_names(
                    assignment, source
                ):
                    yield model


def _describe_network(model: TrainedModel) -> str:
    if model.assessment["grades"]:
        text = gettext("%(model)s: agrees with supervisors on %(figure)s of held-out teachers")
        return text % {"model": model, "figure": f"{model.assessment['agreement']:.0%}"}
    text = gettext("%(model)s: held-out error of %(figure)s points")
    return text % {"model": model, "figure": f"{model.assessment['error']:.3f}"}


def _get_answer_options(round_: Round) -> dict[str, float]:
    batches = RatingBatch.objects.exclude_undone().filter(
        assignment__round=round_, assignment__source=RatingSource.STUDENT
    )
    options = {
        label: default
        for batch_options in batches.values_list("options", flat=True)
        for label, default in batch_options or []
    }
    ordered = dict(sorted(options.items(), key=lambda option: (-option[1], option[0])))
    return ordered if len(ordered) <= MAX_ANSWER_OPTIONS else {}
