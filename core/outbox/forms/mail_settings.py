import ssl
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.utils.translation import gettext_lazy as _

from core.encryption import encrypt_bytes
from core.outbox.config import HOST_PATTERN
from core.outbox.models import MailSettings
from core.outbox.providers import PROVIDER_PRESETS
from core.outbox.smtp import create_tls_context

_OAUTH_FIELDS = ("oauth_tenant", "oauth_client_id")
_SERVER_FIELDS = ("host", "port", "security", "username", "password", *_OAUTH_FIELDS)
_ADVANCED_FIELDS = (*_OAUTH_FIELDS, "ca_certificate")
_PASSWORD_DESTINATION_FIELDS = ("host", "port", "security", *_ADVANCED_FIELDS)
_RANGES = {
    "port": (1, 65535),
    "per_minute": (0, 100_000),
    "per_day": (0, 10_000_000),
    "from_hour": (0, 23),
    "until_hour": (1, 24),
}
_validate_host = RegexValidator(HOST_PATTERN, _("Enter only a name such as smtp.example.edu."))


class MailSettingsForm(forms.ModelForm[MailSettings]):
    provider = forms.ChoiceField(
        label=_("Mail provider"),
        choices=[
            ("", _("As entered here")),
            *((name, preset.label) for name, preset in PROVIDER_PRESETS.items()),
        ],
        required=False,
        help_text=_("Choosing one fills in its server and sending limits when you save."),
    )
    password = forms.CharField(
        label=_("Mail password"),
        max_length=254,
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text=_("It is never shown again. Leave it blank to keep the stored one."),
    )
    language = forms.ChoiceField(label=_("Language of mail"), choices=settings.LANGUAGES)

    class Meta:
        model = MailSettings
        fields = [
            "provider",
            *_SERVER_FIELDS,
            "ca_certificate",
            "sender",
            "site_url",
            "language",
            "per_minute",
            "per_day",
            "from_hour",
            "until_hour",
        ]
        widgets = {"ca_certificate": forms.Textarea({"rows": 3})}
        help_texts = {
            "host": _("Such as smtp.example.edu. While it is blank, mail stays in the outbox."),
            "oauth_client_id": _(
                "For Exchange Online. Enter the application's client secret as the mail password."
            ),
            "ca_certificate": _(
                "If your school issued the server's certificate, paste the issuer's certificate "
                "here, in PEM form."
            ),
            "site_url": _("Links in mail start with it, such as https://xuejian.example.edu."),
            "per_minute": _("0 means no limit."),
            "per_day": _("0 means no limit."),
            "until_hour": _("From 0 until 24 means any hour. Invitations never wait."),
        }

    def __init__(self, data: Any, instance: MailSettings) -> None:
        super().__init__(data, instance=instance)
        self.fields["host"].validators.append(_validate_host)
        for name, (minimum, maximum) in _RANGES.items():
            self.fields[name].validators += [MinValueValidator(minimum), MaxValueValidator(maximum)]
            self.fields[name].widget.attrs |= {"min": minimum, "max": maximum}
        for names, is_set_in_environment in (
            (_SERVER_FIELDS, settings.EMAIL_URL),
            (["sender"], settings.DEFAULT_FROM_EMAIL),
            (["site_url"], settings.SITE_URL_IS_FIXED),
        ):
            if is_set_in_environment:
                for name in names:
                    del self.fields[name]

    @property
    def basic_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _ADVANCED_FIELDS]

    @property
    def advanced_fields(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in _ADVANCED_FIELDS]

    @property
    def uses_advanced_fields(self) -> bool:
        return any(field.value() or field.errors for field in self.advanced_fields)

    def clean_site_url(self) -> str:
        url: str = self.cleaned_data["site_url"].rstrip("/")
        if url and not (url.isascii() and url.isprintable() and _is_origin(url)):
            raise forms.ValidationError(_("Enter an address such as https://xuejian.example.edu."))
        return url

    def clean_ca_certificate(self) -> str:
        certificate: str = self.cleaned_data["ca_certificate"].replace("\r\n", "\n")
        if "PRIVATE KEY" in certificate or not _is_pem_certificate(certificate):
            raise forms.ValidationError(
                _("Paste only a certificate. It starts with -----BEGIN CERTIFICATE-----.")
            )
        return certificate

    def clean(self) -> None:
        super().clean()
        self._apply_preset()
        data = self.cleaned_data
        if data.get("from_hour", 0) >= data.get("until_hour", 24):
            self.add_error("until_hour", _("This must be later than the first hour."))
        if data.get("host") and data.get("sender") == "":
            self.add_error("sender", _("A mail server needs a sender's address."))
        if any(data.get(name) for name in _OAUTH_FIELDS):
            for name in ("username", *_OAUTH_FIELDS):
                if data.get(name) == "":
                    self.add_error(name, _("Signing in as a Microsoft application needs this."))
        if "password" in data:
            self._store_password(data["password"])

    def _apply_preset(self) -> None:
        """Fill the preset's fields, except those that the user edited in the same request."""
        if preset := PROVIDER_PRESETS.get(self.cleaned_data.get("provider", "")):
            for name, value in vars(preset).items():
                if name in self.cleaned_data and name not in self.changed_data:
                    self.cleaned_data[name] = value

    def _store_password(self, password: str) -> None:
        data = self.cleaned_data
        if password:
            self.instance.encrypted_password = encrypt_bytes(password.encode())
        elif not data.get("username"):
            self.instance.encrypted_password = b""
        elif self.instance.encrypted_password and any(
            data.get(name) != self.initial[name] for name in _PASSWORD_DESTINATION_FIELDS
        ):
            # Otherwise a user of this page could have the stored password sent to their server.
            self.add_error("password", _("Enter the password again for this server."))


def _is_origin(url: str) -> bool:
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return " " not in url and url in {f"{scheme}://{parts.netloc}" for scheme in ("http", "https")}


def _is_pem_certificate(text: str) -> bool:
    try:
        create_tls_context(text)
    except ssl.SSLError, TypeError:  # TypeError: the text is not ASCII
        return False
    return True
