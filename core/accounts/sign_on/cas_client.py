"""The client for CAS 2 and 3."""

from collections.abc import Mapping
from urllib.parse import urlencode
from xml.etree import ElementTree

lazy import cas
lazy import requests

from core.accounts.sign_on import base

_RESPONSE_TAG = "{http://www.yale.edu/tp/cas}serviceResponse"


class CasClient(base.ProviderClient):
    @property
    def server_url(self) -> str:
        """The configured URL with one trailing slash, and without a pasted /login."""
        return self.config.url.rstrip("/").removesuffix("/login") + "/"

    def build_login_request(self, state: str, force_login: bool) -> dict[str, str]:
        # CAS has no state parameter. In the service URL, it binds the ticket to this browser.
        service_url = f"{self.callback_url}?{urlencode({'state': state})}"
        client = cas.CASClientV3(
            server_url=self.server_url, service_url=service_url, renew=force_login
        )
        return {"url": client.get_login_url(), "service_url": service_url}

    def fetch_identity(
        self, parameters: Mapping[str, str], login_request: Mapping[str, str]
    ) -> base.ProviderIdentity:
        identity = self._validate_ticket(parameters.get("ticket", ""), login_request["service_url"])
        if identity is None:
            raise base.build_rejection_error()
        return identity

    def check_connection(self) -> None:
        if self._validate_ticket("ST-connection-test", self.callback_url):
            raise base.build_invalid_response_error()

    def _validate_ticket(self, ticket: str, service_url: str) -> base.ProviderIdentity | None:
        """Return the owner of `ticket`, or None if the server rejects it."""
        # A CAS 2 server has no endpoint for version 3, so the first request leaves `ticket` unused.
        for client_class in (cas.CASClientV3, cas.CASClientV2):
            with base.convert_request_errors():  # python-cas's own request has no timeout
                response = requests.get(
                    self.server_url + client_class.url_suffix,
                    {"ticket": ticket, "service": service_url},
                    timeout=base.TIMEOUT_SECONDS,
                )
            # Without a declared charset, `requests` assumes Latin-1, whereas XML assumes UTF-8.
            has_charset = "charset" in response.headers.get("Content-Type", "")
            document = (response.text if has_charset else response.content).strip()
            if _is_service_response(document):
                user, attributes, _proxy_ticket = client_class.verify_response(document)
                return base.ProviderIdentity(user.strip(), attributes or {}) if user else None
        raise base.build_invalid_response_error()


def _is_service_response(document: str | bytes) -> bool:
    try:
        root = ElementTree.fromstring(document)
    except ElementTree.ParseError, ValueError:  # ValueError: an unsupported encoding
        return False
    return root.tag == _RESPONSE_TAG and len(root) > 0
