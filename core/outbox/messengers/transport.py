"""What the messengers' transports share: access tokens and HTTP calls.

Both services take secrets in the query string. So an error here holds only a code or the type of
an exception, never an exception's message or a response's text.
"""

import time
from abc import abstractmethod
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, ClassVar

lazy import requests
lazy from urllib3.exceptions import ConnectTimeoutError

from core.i18n import N_, TranslatableText
from core.outbox.messengers.texts import build_messenger_text
from core.outbox.models import Notification
from core.outbox.transport import Transport, TransportError, TransportFailure

TIMEOUT_SECONDS: float = 10
_TOKEN_MARGIN_SECONDS = 300

_UNREACHABLE = N_("The messenger could not be reached: %(cause)s")
_NO_REPLY = N_("The messenger did not say whether it took this: %(cause)s")
_REFUSED = N_("The messenger refused the request, with code %(code)s.")
_CREDENTIALS_REFUSED = N_(
    "The messenger refused the application's ID or secret, with code %(code)s."
)
INVALID_USER = TranslatableText(
    N_("The messenger has no such user, or the application may not write to them.")
)
UNTRUSTED_IP = TranslatableText(
    N_(
        "This server's IP address is not among the trusted addresses of the messenger's "
        "application."
    )
)
NO_RESULT = TranslatableText(N_("The messenger has not reported whether this was delivered."))
RATE_LIMITED = TranslatableText(N_("The messenger is busy, or its rate limit is reached."))
UNDECRYPTABLE_SECRET = TranslatableText(
    N_("The messenger's secret cannot be decrypted with this installation's key. Enter it again.")
)

type JsonObject = dict[str, Any]


@dataclass(frozen=True)
class MessengerCredentials:
    client_id: str
    secret: str | None = field(repr=False)
    """None if the stored secret cannot be decrypted."""
    agent_id: int
    base_url: str = ""
    """Replaces the service's own hosts."""


_tokens: dict[tuple[type, MessengerCredentials], tuple[str, float]] = {}
"""Access tokens and their monotonic expiry times. They are stored nowhere else."""


class MessengerTransport(Transport[str]):
    """Sends plain texts through an HTTP API that takes an access token."""

    config: MessengerCredentials
    expired_token_codes: ClassVar[Collection[int]]

    def __init__(self, config: MessengerCredentials) -> None:
        self.config = config

    def connect(self) -> AbstractContextManager[object]:
        self.get_token()
        return nullcontext()

    def serialize(self, notification: Notification, address: str, site_url: str) -> str:
        return build_messenger_text(notification, site_url)

    def get_token(self) -> str:
        """Return a cached access token, or a new one."""
        key = type(self), self.config
        token, expiry = _tokens.get(key, ("", 0))
        if not token or time.monotonic() >= expiry:
            if self.config.secret is None:
                raise TransportError(TransportFailure.CHANNEL, UNDECRYPTABLE_SECRET)
            token, lifetime = self._fetch_token()
            _tokens[key] = token, time.monotonic() + lifetime - _TOKEN_MARGIN_SECONDS
        return token

    @abstractmethod
    def _fetch_token(self) -> tuple[str, float]:
        """Return a new access token and its lifetime in seconds."""

    def _post_with_token(self, url: str, body: JsonObject) -> tuple[int, JsonObject]:
        """Return the error code and the reply. A token that expired early is renewed once."""
        for _attempt in range(2):
            token = self.get_token()
            try:
                reply = request_json("POST", url, params={"access_token": token}, json=body)
                code = _get_error_code(reply)
            except TransportError:
                # The next message then first asks for a token, whose failure is never unknown.
                self._discard_token()
                raise
            if code not in self.expired_token_codes:
                break
            self._discard_token()
        return code, reply

    def _discard_token(self) -> None:
        _tokens.pop((type(self), self.config), None)


def request_json(method: str, url: str, *, can_send: bool = True, **options: Any) -> JsonObject:
    """Return the reply to a request. Only a request that `can_send` a message fails as unknown."""
    try:
        # A new connection each time, since a stale one would fail after the request is written.
        response = requests.request(
            method, url, timeout=TIMEOUT_SECONDS, allow_redirects=False, **options
        )
    except requests.RequestException as error:
        reason = getattr(error.args[0], "reason", None) if error.args else None
        was_connected = not isinstance(reason, ConnectTimeoutError)  # a refusal is a subclass
        may_be_sent, cause = was_connected, type(error).__name__
    else:
        try:
            reply = response.json()
        except ValueError:
            reply = None
        if isinstance(reply, dict) and (response.status_code == 200 or not can_send):
            return reply
        may_be_sent, cause = not 300 <= response.status_code < 500, f"HTTP {response.status_code}"
    # Raised outside the handler, so that no chained exception holds the URL.
    if can_send and may_be_sent:
        raise TransportError(
            TransportFailure.UNKNOWN, TranslatableText(_NO_REPLY, {"cause": cause})
        )
    raise TransportError(TransportFailure.CHANNEL, TranslatableText(_UNREACHABLE, {"cause": cause}))


def read_token(reply: JsonObject, token_key: str, lifetime_key: str) -> tuple[str, float]:
    """Return the token and its lifetime from the reply to a request for one."""
    token, lifetime = reply.get(token_key), reply.get(lifetime_key)
    if isinstance(token, str) and token and isinstance(lifetime, int):
        return token, lifetime
    code = str(reply.get("errcode", reply.get("code")))[:40]
    raise TransportError(
        TransportFailure.CHANNEL, TranslatableText(_CREDENTIALS_REFUSED, {"code": code})
    )


def build_refusal(code: int) -> TransportError:
    """Return the error for a code that has no meaning of its own here, which pauses the channel."""
    return TransportError(TransportFailure.CHANNEL, TranslatableText(_REFUSED, {"code": code}))


def _get_error_code(reply: JsonObject) -> int:
    """Return `errcode`, or the `sub_code` that 钉钉 puts under its general code 88."""
    code, sub_code = reply.get("errcode"), str(reply.get("sub_code"))
    if not isinstance(code, int):
        raise TransportError(
            TransportFailure.UNKNOWN, TranslatableText(_NO_REPLY, {"cause": "errcode"})
        )
    return int(sub_code) if code == 88 and sub_code.isdecimal() else code
