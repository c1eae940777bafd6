"""Trusting the X-Forwarded-For and X-Forwarded-Proto headers of the proxies in TRUSTED_PROXY."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

lazy from waitress.proxy_headers import proxy_headers_middleware

_ALIASES = {"localhost": ["127.0.0.1", "::1"], "*": ["0.0.0.0/0", "::/0"]}


def parse_trusted_proxies(setting: str) -> list[IPv4Network | IPv6Network]:
    """Parse a comma-separated list of addresses, CIDR ranges and aliases. Raise `ValueError`."""
    entries = [entry.strip().lower() for entry in setting.split(",")]
    return [
        ip_network(network, strict=False)
        for entry in entries
        for network in _ALIASES.get(entry, [entry])
    ]


def apply_proxy_headers(application: WSGIApplication, setting: str) -> WSGIApplication:
    """Wrap `application` to apply a trusted peer's proxy headers and drop any other peer's.

    waitress's own `trusted_proxy` option takes only one literal address.
    """
    networks = parse_trusted_proxies(setting)
    trusting: WSGIApplication = proxy_headers_middleware(
        application,
        trusted_proxy="*",
        trusted_proxy_headers={"x-forwarded-for", "x-forwarded-proto"},
    )
    distrusting: WSGIApplication = proxy_headers_middleware(application)

    def dispatch_by_peer(
        environ: WSGIEnvironment, start_response: StartResponse
    ) -> Iterable[bytes]:
        peer = ip_address(environ["REMOTE_ADDR"])
        is_trusted = any(peer in network for network in networks)
        return (trusting if is_trusted else distrusting)(environ, start_response)

    return dispatch_by_peer
