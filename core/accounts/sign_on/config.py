"""The effective configuration of each provider. The environment overrides the settings page."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import reverse

from core.accounts.models import SignOnProtocol, SignOnProvider
from core.encryption import DecryptionError, decrypt_bytes
from core.outbox.config import get_site_url

_ENVIRONMENT_VARIABLES: dict[str, dict[str, str]] = {
    SignOnProtocol.CAS: {"url": "CAS_SERVER_URL"},
    SignOnProtocol.OIDC: {
        "url": "OIDC_ISSUER",
        "client_id": "OIDC_CLIENT_ID",
        "client_secret": "OIDC_CLIENT_SECRET",
    },
}


@dataclass(frozen=True)
class ProviderConfig:
    protocol: SignOnProtocol
    url: str
    client_id: str
    client_secret: str | None = field(repr=False)
    """None if the stored secret cannot be decrypted with this installation's key."""
    scopes: str
    id_attribute: str
    type_attribute: str
    staff_types: str
    student_types: str


def get_provider_config(protocol: str) -> ProviderConfig | None:
    """Return the provider for `protocol`, or None if none is set or this is the demo."""
    if settings.DEMO:
        return None
    stored = SignOnProvider.load(protocol)
    overrides = {
        name: getattr(settings, variable)
        for name, variable in get_environment_overrides(protocol).items()
    }
    if not (url := overrides.get("url", stored.url)):
        return None
    return ProviderConfig(
        protocol=SignOnProtocol(protocol),
        url=url,
        client_id=overrides.get("client_id", stored.client_id),
        client_secret=overrides.get("client_secret") or _decrypt_secret(stored),
        scopes=stored.scopes,
        id_attribute=stored.id_attribute,
        type_attribute=stored.type_attribute,
        staff_types=stored.staff_types,
        student_types=stored.student_types,
    )


def get_enabled_protocols() -> list[SignOnProtocol]:
    return [protocol for protocol in SignOnProtocol if get_provider_config(protocol)]


def get_environment_overrides(protocol: str) -> dict[str, str]:
    """Map each field that the environment sets for `protocol` to the name of its variable."""
    variables = _ENVIRONMENT_VARIABLES[protocol]
    return {name: variable for name, variable in variables.items() if getattr(settings, variable)}


def get_callback_url(protocol: str) -> str:
    return get_site_url() + reverse(f"accounts:{protocol}-callback")


def get_sign_on_links(next_path: str) -> list[tuple[str, str]]:
    """Return the label and start URL of each enabled provider.

    The URLs are absolute, so that the session cookie is set for the host of the callback.
    """
    query = {"next": next_path} if next_path else None
    return [
        (str(protocol.label), get_site_url() + reverse(f"accounts:{protocol}-login", query=query))
        for protocol in get_enabled_protocols()
    ]


def is_base_url(url: str) -> bool:
    """Return True for an HTTP or HTTPS URL with no credentials, query or fragment."""
    try:
        parts = urlsplit(url)
        _port = parts.port
    except ValueError:
        return False
    has_invalid_character = not url.isprintable() or any(character in url for character in " ?#@")
    return parts.scheme in {"http", "https"} and bool(parts.hostname) and not has_invalid_character


def _decrypt_secret(provider: SignOnProvider) -> str | None:
    ciphertext = provider.encrypted_client_secret
    try:
        return decrypt_bytes(ciphertext).decode() if ciphertext else ""
    except DecryptionError:
        return None
