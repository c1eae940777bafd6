from typing import Any

from django import forms
from django.contrib.auth.forms import (
    AuthenticationForm,
    PasswordChangeForm,
    SetPasswordForm,
    UsernameField,
)
from django.utils.translation import gettext_lazy as _


class SignInForm(AuthenticationForm):
    error_messages = {
        **AuthenticationForm.error_messages,
        "invalid_login": _(
            "The staff number or the password is wrong. If you have no password yet, ask the "
            "academic affairs office for a link."
        ),
    }


class NewPasswordForm(SetPasswordForm):  # type: ignore[type-arg]
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["new_password1"].help_text = _(
            "At least 8 characters. Not digits alone, a common password or your staff number."
        )
        self.fields["new_password2"].help_text = ""


class ChangePasswordForm(NewPasswordForm, PasswordChangeForm):
    pass


class SetupForm(NewPasswordForm):
    username = UsernameField(
        label=_("Staff number"),
        max_length=150,
        help_text=_("You will sign in with it."),
        widget=forms.TextInput({"autofocus": True, "autocomplete": "username"}),
    )
    name = forms.CharField(label=_("Name"), max_length=150)

    field_order = ["username", "name"]

    def clean_username(self) -> str:
        username: str = self.cleaned_data["username"]
        self.user.username = username  # the password may not resemble it
        return username


class PasswordResetRequestForm(forms.Form):
    username = UsernameField(
        label=_("Staff number"), max_length=150, widget=forms.TextInput({"autofocus": True})
    )


class StudentSignInForm(forms.Form):
    number = forms.CharField(label=_("Student number"), max_length=150)
    code = forms.CharField(label=_("Code on your slip"), max_length=50, required=False)
