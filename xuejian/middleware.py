"""Host validation for a site that is served on loopback."""

from django.conf import settings
from django.core.exceptions import DisallowedHost
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

from core.outbox.config import get_site_url
from core.ui.middleware import Responder


def restrict_loopback_hosts(get_response: Responder) -> Responder:
    """Prevent DNS rebinding by accepting only loopback names and the configured site address.

    An address from the mail settings page only adds a host, so a wrong one locks nobody out.
    """

    def middleware(request: HttpRequest) -> HttpResponse:
        host = _get_hostname(request.get_host())
        if settings.SITE_IS_LOOPBACK and not (
            host in settings.LOOPBACK_HOSTS
            or host == _get_hostname(get_site_url().partition("://")[2])
        ):
            raise DisallowedHost(f"The site is not known as {host}. Set SITE_URL if it should be.")
        return get_response(request)

    return middleware


def _get_hostname(netloc: str) -> str:
    return split_domain_port(netloc)[0]
