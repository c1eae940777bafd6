"""The short forms: a new round, a decision, an appeal, a publication."""

from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.campus.forms import build_term_field
from evaluation.models import Round
from grading.models import ResultVersion, labels


def _make_text_field(label: Any, **options: Any) -> forms.CharField:
    return forms.CharField(
        label=label, max_length=5000, widget=forms.Textarea({"rows": 3}), **options
    )


class RoundForm(forms.Form):
    name = forms.CharField(
        label=_("Name of the round"),
        help_text=_("Leave it blank for the term's main round."),
        max_length=100,
        required=False,
    )

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields = {"term": build_term_field(), **self.fields}

    def clean(self) -> None:
        data = self.cleaned_data
        if Round.objects.filter(term__code=data.get("term"), name=data.get("name")).exists():
            self.add_error("name", _("The term has this round already. Give the new one a name."))


class DecisionForm(forms.Form):
    reason = _make_text_field(_("Reason"), help_text=_("The teacher will read it."))

    def __init__(self, data: Any, grades: Iterable[str]) -> None:
        super().__init__(data)
        choices = [(grade, labels.get_grade_label(grade)) for grade in grades]
        if len(choices) > 1:  # otherwise the first choice, an exemption, would be the default
            choices.insert(0, ("", "—"))
        self.fields = {"grade": forms.ChoiceField(label=_("Grade"), choices=choices), **self.fields}

    def require_confirmation(self, warning: str) -> None:
        """Show `warning` with a box to tick. The tick is valid only for the grade now chosen."""
        self.add_error(None, warning)
        self.data = {name: self.data[name] for name in self.fields}
        self.fields["confirmed_grade"] = forms.BooleanField(
            label=_("Exceed the limit. The override will be listed at publication"),
            required=False,
            widget=forms.CheckboxInput({"value": self.data["grade"]}),
        )

    @property
    def is_confirmed(self) -> bool:
        return bool(self.data.get("confirmed_grade") == self.cleaned_data["grade"])


class PublicationForm(forms.Form):
    digest = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, version: ResultVersion) -> None:
        super().__init__(data, initial={"digest": version.digest})
        if version.is_correction:
            self.fields["reason"] = _make_text_field(
                _("Reason for the correction"), help_text=_("Every teacher can read it.")
            )


class AppealForm(forms.Form):
    grounds = _make_text_field(_("Grounds"))


class AppealAnswerForm(forms.Form):
    answer = _make_text_field(
        _("The office's answer"),
        help_text=_("To change the result too, decide its grade and publish a correction."),
    )


class CommentReleaseForm(forms.Form):
    fingerprint = forms.CharField(widget=forms.HiddenInput)
    marks_are_in = forms.BooleanField(
        label=_("The students' marks for this term are in, so no comment can affect them")
    )
