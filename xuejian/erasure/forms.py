from django import forms
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student


class RetentionForm(forms.Form):
    years = forms.IntegerField(
        label=_("Years to keep"),
        help_text=_("Besides the current term."),
        min_value=1,
        max_value=20,
    )


class StudentErasureForm(forms.Form):
    number = forms.CharField(label=_("Student number"))
    name = forms.CharField(
        label=_("Name"), help_text=_("As a check against a mistyped number."), required=False
    )

    def clean(self) -> None:
        data = self.cleaned_data
        student = Student.objects.filter(number=data.get("number"), name=data.get("name")).first()
        if student is None:
            raise forms.ValidationError(_("No student has both this number and this name."))
        data["student"] = student
