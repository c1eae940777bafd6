"""The effective SMTP configuration and site URL. The environment overrides the settings page."""

import re
from dataclasses import dataclass, field, replace
from email.utils import parseaddr
from functools import cached_property
from urllib.parse import parse_qsl, unquote, urlsplit

from django.conf import settings

from core.campus.models import Institution
from core.encryption import DecryptionError, decrypt_bytes
from core.outbox.messengers.registry import get_enabled_messengers
from core.outbox.models import MailSettings, SmtpSecurity

HOST_PATTERN = re.compile(r"^[A-Za-z0-9._:-]+\Z")
_DEFAULT_PORTS = {SmtpSecurity.SSL: 465, SmtpSecurity.STARTTLS: 587, SmtpSecurity.NONE: 25}
_SECURITY_BY_SCHEME = {
    "smtp": SmtpSecurity.NONE,
    "smtp+tls": SmtpSecurity.STARTTLS,
    "smtp+ssl": SmtpSecurity.SSL,
    "smtps": SmtpSecurity.SSL,
}


@dataclass(frozen=True)
class SmtpConfig:
    host: str
    port: int
    security: str
    username: str
    password: str | None = field(repr=False)
    """None if the stored password cannot be decrypted with this installation's key."""
    sender: str
    oauth_tenant: str = ""
    oauth_client_id: str = ""
    ca_certificate: str = ""

    @cached_property
    def sender_address(self) -> str:
        return parseaddr(self.sender)[1]

    @cached_property
    def sender_name(self) -> str:
        """The display name in `sender`, or else the university's name."""
        return parseaddr(self.sender)[0] or " ".join(Institution.load().name.split())


def get_smtp_config(mail_settings: MailSettings) -> SmtpConfig | None:
    """Return the server to send through, or None if none is set or this is the demo."""
    if settings.DEMO:
        return None
    if settings.EMAIL_URL:
        config = parse_smtp_url(settings.EMAIL_URL)
    else:
        config = _read_stored_config(mail_settings)
    return config and replace(
        config,
        sender=settings.DEFAULT_FROM_EMAIL or mail_settings.sender or config.sender,
        ca_certificate=mail_settings.ca_certificate,
    )


def has_enabled_channel() -> bool:
    """Return whether the outbox can send at all: through a mail server or through a messenger."""
    return get_smtp_config(MailSettings.load()) is not None or bool(get_enabled_messengers())


def get_site_url() -> str:
    """Return the URL that links in messages start with, without a trailing slash."""
    stored_url = "" if settings.SITE_URL_IS_FIXED else MailSettings.load().site_url
    return stored_url or settings.SITE_URL


def is_loopback_url(url: str) -> bool:
    return urlsplit(url).hostname in {*settings.LOOPBACK_HOSTS, "::1"}


def parse_smtp_url(url: str) -> SmtpConfig | None:
    """Parse the value of EMAIL_URL. Return None if it is malformed."""
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
    except ValueError:  # the port is not a number in range, or the password has a bracket
        return None
    security = _SECURITY_BY_SCHEME.get(parts.scheme)
    # An unescaped "/", "?" or "#" in the password leaves the real host outside `parts.netloc`.
    is_split_correctly = url.count("@") == parts.netloc.count("@") and not parts.path.strip("/")
    if not (security and HOST_PATTERN.match(host) and is_split_correctly):
        return None
    if parts.scheme == "smtps" and port == _DEFAULT_PORTS[SmtpSecurity.STARTTLS]:
        security = SmtpSecurity.STARTTLS
    username, options = unquote(parts.username or ""), dict(parse_qsl(parts.query))
    return SmtpConfig(
        host=host,
        port=port or _DEFAULT_PORTS[security],
        security=security,
        username=username,
        password=unquote(parts.password or ""),
        sender=username if "@" in username else f"xuejian@{host}",
        oauth_tenant=options.get("oauth_tenant", ""),
        oauth_client_id=options.get("oauth_client_id", ""),
    )


def decrypt_password(mail_settings: MailSettings) -> str | None:
    """Return the stored password, or None if it was encrypted with another key."""
    ciphertext = mail_settings.encrypted_password
    try:
        return decrypt_bytes(ciphertext).decode() if ciphertext else ""
    except DecryptionError:
        return None


def _read_stored_config(mail_settings: MailSettings) -> SmtpConfig | None:
    if not mail_settings.host:
        return None
    return SmtpConfig(
        host=mail_settings.host,
        port=mail_settings.port,
        security=mail_settings.security,
        username=mail_settings.username,
        password=decrypt_password(mail_settings),
        sender=mail_settings.sender,
        oauth_tenant=mail_settings.oauth_tenant,
        oauth_client_id=mail_settings.oauth_client_id,
    )
