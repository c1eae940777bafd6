"""Forms for a case, its talks and notes, the student's consent and a letter to a parent."""

from datetime import date

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.outbox.models import generate_token
from predictor.models import Case, CaseNote, ParentContactConsent, TalkRecord


def _build_date_input() -> forms.DateInput:
    return forms.DateInput({"type": "date"}, format="%Y-%m-%d")


def _check_not_future(day: date) -> date:
    if day > timezone.localdate():
        raise forms.ValidationError(_("This day has not come yet."))
    return day


class NewCaseForm(forms.ModelForm[Case]):
    class Meta:
        model = Case
        fields = ["reason"]
        help_texts = {"reason": _("The office and the student's college can read this.")}


class TalkRecordForm(forms.ModelForm[TalkRecord]):
    class Meta:
        model = TalkRecord
        fields = ["held_on", "method", "summary", "measures"]
        widgets = {
            "held_on": _build_date_input(),
            "summary": forms.Textarea({"rows": 5}),
            "measures": forms.Textarea({"rows": 3}),
        }

    def clean_held_on(self) -> date:
        return _check_not_future(self.cleaned_data["held_on"])


class CaseNoteForm(forms.ModelForm[CaseNote]):
    class Meta:
        model = CaseNote
        fields = ["text"]
        widgets = {"text": forms.Textarea({"rows": 3})}


class ParentConsentForm(forms.ModelForm[ParentContactConsent]):
    class Meta:
        model = ParentContactConsent
        fields = ["given"]
        widgets = {"given": _build_date_input()}

    def clean_given(self) -> date:
        return _check_not_future(self.cleaned_data["given"])


class ParentLetterForm(forms.Form):
    subject = forms.CharField(label=_("Subject"), max_length=200)
    text = forms.CharField(
        label=_("Text"),
        help_text=_("The office and the student's college can read letters to a parent."),
        max_length=5000,
        widget=forms.Textarea({"rows": 12}),
    )
    token = forms.RegexField(r"^[0-9a-f]{32}\Z", initial=generate_token, widget=forms.HiddenInput)
