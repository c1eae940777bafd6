from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from core.accounts.models import SignOnProtocol, SignOnProvider
from core.accounts.sign_on.config import get_environment_overrides, is_base_url
from core.accounts.sign_on.matching import split_types
from core.encryption import encrypt_bytes

_OIDC_FIELDS = ("client_id", "client_secret", "scopes")
_MATCHING_FIELDS = ("id_attribute", "type_attribute", "staff_types", "student_types")


class SignOnProviderForm(forms.ModelForm[SignOnProvider]):
    client_secret = forms.CharField(
        label=_("Client secret"),
        max_length=500,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("It is never shown again. Leave it blank to keep the stored one."),
    )

    class Meta:
        model = SignOnProvider
        fields = ["url", *_OIDC_FIELDS, *_MATCHING_FIELDS]
        help_texts = {
            "id_attribute": _("Leave it blank if the user ID is the staff or student number."),
            "type_attribute": _("Needed if a student and a member of staff can share a number."),
            "staff_types": _("Separate several with commas."),
            "student_types": _("Separate several with commas."),
        }

    def __init__(self, data: Any, instance: SignOnProvider) -> None:
        super().__init__(data, instance=instance, prefix=instance.protocol)
        is_cas = instance.protocol == SignOnProtocol.CAS
        self.fields["url"].help_text = _("Such as %(url)s. Leave it blank to turn this off.") % {
            "url": "https://sso.example.edu" + ("/cas" if is_cas else "")
        }
        self.overrides = get_environment_overrides(instance.protocol)
        for name in (*self.overrides, *(_OIDC_FIELDS if is_cas else ())):
            del self.fields[name]

    @property
    def connection_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _MATCHING_FIELDS]

    @property
    def matching_fields(self) -> list[forms.BoundField]:
        return [self[name] for name in _MATCHING_FIELDS]

    @property
    def uses_matching_fields(self) -> bool:
        return any(field.value() or field.errors for field in self.matching_fields)

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if url and not is_base_url(url):
            raise forms.ValidationError(_("Enter an address such as https://sso.example.edu."))
        return url

    def clean(self) -> None:
        super().clean()
        data = self.cleaned_data
        if data.get("url") and data.get("client_id") == "":
            self.add_error("client_id", forms.Field.default_error_messages["required"])
        staff_types, student_types = (
            split_types(data.get(name, "")) for name in ("staff_types", "student_types")
        )
        if bool(data.get("type_attribute")) != bool(staff_types | student_types):
            self.add_error("type_attribute", _("Enter both the attribute and its values."))
        if staff_types & student_types:
            self.add_error("student_types", _("A value cannot mean both staff and students."))
        if "client_secret" in data:
            self._store_secret(data["client_secret"])

    def _store_secret(self, secret: str) -> None:
        if self.cleaned_data.get("url") == "":
            self.instance.encrypted_client_secret = b""
        elif secret:
            self.instance.encrypted_client_secret = encrypt_bytes(secret.encode())
        elif self.instance.encrypted_client_secret and "url" in self.changed_data:
            # Otherwise a user of this page could have the stored secret sent to their server.
            self.add_error("client_secret", _("Enter the secret again for this address."))
