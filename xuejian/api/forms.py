from django import forms
from django.utils.translation import gettext_lazy as _

from core.accounts.api_tokens import MAX_LIFETIME_DAYS
from core.campus.models import User


class ApiTokenForm(forms.Form):
    owner = forms.CharField(
        label=_("Owner's staff number"),
        max_length=150,
        help_text=_("The token sees and may do what this person does."),
    )
    name = forms.CharField(label=_("Program that uses it"), max_length=100, required=False)
    lifetime_days = forms.IntegerField(
        label=_("Days until it expires"),
        min_value=1,
        max_value=MAX_LIFETIME_DAYS,
        initial=MAX_LIFETIME_DAYS,
    )
    is_read_only = forms.BooleanField(label=_("Read-only"), required=False, initial=True)

    def clean_owner(self) -> User:
        number = self.cleaned_data["owner"]
        if owner := User.objects.find_by_staff_number(number):
            return owner
        raise forms.ValidationError(
            _("Nobody has the staff number %(number)s.") % {"number": number}
        )
