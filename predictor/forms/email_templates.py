"""The form for the subject and text of one kind of mail."""

from django import forms
from django.utils.translation import gettext

from core.i18n import join_list
from predictor.emails import templates
from predictor.models import EmailTemplate


class EmailTemplateForm(forms.ModelForm[EmailTemplate]):
    class Meta:
        model = EmailTemplate
        fields = ["subject", "text"]
        widgets = {"text": forms.Textarea({"rows": 16})}

    def clean(self) -> None:
        super().clean()
        for name, text in list(self.cleaned_data.items()):
            self.cleaned_data[name] = text.replace("\r\n", "\n")
            if unknown := templates.find_unknown_placeholders(text, self.instance.kind):
                error = gettext("This kind of mail has no placeholder %(names)s.")
                self.add_error(name, error % {"names": join_list(unknown, gettext)})
