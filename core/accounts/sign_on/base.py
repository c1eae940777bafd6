"""The interface that the CAS and OpenID Connect clients implement."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _
lazy import requests

from core.accounts.sign_on.config import ProviderConfig, get_callback_url

TIMEOUT_SECONDS = 5  # for each request, during which a web server thread is blocked


class SignOnError(Exception):
    """Sign-on failed. The text, already translated, gives the cause."""


@dataclass(frozen=True)
class ProviderIdentity:
    """The person whom a provider has authenticated."""

    subject: str
    attributes: Mapping[str, Any]

    def get_values(self, attribute: str) -> list[str]:
        """Return the distinct non-blank texts and integers of `attribute`, as text."""
        value = self.attributes.get(attribute)
        items = value if isinstance(value, list) else [value]
        return sorted({str(item).strip() for item in items if type(item) in (str, int)} - {""})


class ProviderClient(ABC):
    """Each method raises `SignOnError` if the provider is unreachable or rejects the request."""

    def __init__(self, config: ProviderConfig) -> None:
        self.config = config
        self.callback_url = get_callback_url(config.protocol)

    @abstractmethod
    def build_login_request(self, state: str, force_login: bool) -> dict[str, str]:
        """Return the provider's login page as "url", with the values that the callback needs."""

    @abstractmethod
    def fetch_identity(
        self, parameters: Mapping[str, str], login_request: Mapping[str, str]
    ) -> ProviderIdentity:
        """Redeem the ticket or code in the callback's query `parameters`."""

    @abstractmethod
    def check_connection(self) -> None:
        """Send an invalid ticket or code, and check that the provider rejects it as such."""


@contextmanager
def convert_request_errors() -> Iterator[None]:
    """Raise `SignOnError` for an error of `requests`, whose own text may quote a ticket."""
    try:
        yield
    except requests.Timeout:
        text = _("The campus sign-in service did not answer within %(seconds)s seconds.")
        raise SignOnError(text % {"seconds": TIMEOUT_SECONDS}) from None
    except requests.exceptions.SSLError:
        text = _("No secure connection to the campus sign-in service could be verified.")
        raise SignOnError(text) from None
    except requests.ConnectionError:
        raise SignOnError(_("The campus sign-in service cannot be reached.")) from None
    except requests.RequestException:
        raise build_invalid_response_error() from None


def build_invalid_response_error() -> SignOnError:
    return SignOnError(
        _("The address set for the campus sign-in service did not give a valid answer.")
    )


def build_rejection_error() -> SignOnError:
    return SignOnError(_("This sign-in has expired, was already used or is not valid. Try again."))
