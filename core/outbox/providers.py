"""Presets for hosted mail providers."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from core.outbox.models import SmtpSecurity


@dataclass(frozen=True)
class ProviderPreset:
    """A label, and values for the `MailSettings` fields of the same names."""

    label: StrOrPromise
    host: str
    port: int
    security: SmtpSecurity
    per_minute: int
    per_day: int


# Exchange Online's limits are published. Tencent's and NetEase's depend on the plan and on the
# sender's reputation, so theirs are conservative starting values.
PROVIDER_PRESETS = {
    "tencent": ProviderPreset(
        _("Tencent Exmail"), "smtp.exmail.qq.com", 465, SmtpSecurity.SSL, 20, 1000
    ),
    "netease": ProviderPreset(
        _("NetEase enterprise mail"), "smtp.qiye.163.com", 465, SmtpSecurity.SSL, 20, 1000
    ),
    "netease-163": ProviderPreset(
        _("NetEase 163 mail"), "smtp.163.com", 465, SmtpSecurity.SSL, 10, 200
    ),
    "exchange-online": ProviderPreset(
        "Exchange Online", "smtp.office365.com", 587, SmtpSecurity.STARTTLS, 30, 10_000
    ),
}
