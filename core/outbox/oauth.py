"""Access tokens for XOAUTH2 at Exchange Online, by the client credentials grant."""

from urllib.parse import quote

lazy import requests

from core.outbox.config import SmtpConfig

TOKEN_URL = "https://login.microsoftonline.com/{tenant}/oauth2/v2.0/token"
_SCOPE = "https://outlook.office365.com/.default"
_TIMEOUT_SECONDS = 30


def fetch_access_token(config: SmtpConfig) -> str:
    """Request a new token. Raise OSError if the endpoint is unreachable or refuses."""
    response = requests.post(
        TOKEN_URL.format(tenant=quote(config.oauth_tenant, safe="")),
        data={
            "grant_type": "client_credentials",
            "client_id": config.oauth_client_id,
            "client_secret": config.password,
            "scope": _SCOPE,
        },
        timeout=_TIMEOUT_SECONDS,
        allow_redirects=False,
    )
    match response.json():
        case {"access_token": str(token)}:
            return token
        case {"error_description": str(description)}:
            raise PermissionError(description)
        case _:
            raise PermissionError(f"The token endpoint returned HTTP {response.status_code}.")
