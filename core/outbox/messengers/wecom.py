"""企业微信's application messages."""

from datetime import timedelta

from core.outbox.messengers import transport
from core.outbox.messengers.transport import JsonObject
from core.outbox.transport import TransportError, TransportFailure

_BASE_URL = "https://qyapi.weixin.qq.com"
_MAX_DUPLICATE_CHECK_SECONDS = 4 * 3600
_ERRORS_BY_CODE = {
    **dict.fromkeys(
        (40003, 40031, 60111, 81013), (TransportFailure.RECIPIENT, transport.INVALID_USER)
    ),
    60020: (TransportFailure.CHANNEL, transport.UNTRUSTED_IP),
    **dict.fromkeys((-1, 45009, 45033), (TransportFailure.CHANNEL, transport.RATE_LIMITED)),
}


class WecomTransport(transport.MessengerTransport):
    expired_token_codes = (40014, 42001, 42007, 42009)
    recipient_limits = {timedelta(minutes=1): 30, timedelta(hours=1): 1000}

    def send(self, address: str, content: str, *, is_retry: bool = False) -> str:
        body = {
            "touser": address,
            "agentid": self.config.agent_id,
            "msgtype": "text",
            "text": {"content": content},
            "enable_duplicate_check": 1,
            "duplicate_check_interval": _MAX_DUPLICATE_CHECK_SECONDS,
        }
        try:
            self._post_message(body)
        except TransportError as first_error:
            if first_error.failure != TransportFailure.UNKNOWN:
                raise
            try:
                self._post_message(body)  # the duplicate check makes this safe
            except TransportError:
                raise first_error from None  # a refusal now says nothing of the first request
        return ""

    def _post_message(self, body: JsonObject) -> None:
        code, reply = self._post_with_token(self._build_url("message/send"), body)
        if code in _ERRORS_BY_CODE:
            raise TransportError(*_ERRORS_BY_CODE[code])
        if code:
            raise transport.build_refusal(code)
        if reply.get("invaliduser") or reply.get("unlicenseduser"):
            raise TransportError(TransportFailure.RECIPIENT, transport.INVALID_USER)

    def _fetch_token(self) -> tuple[str, float]:
        query = {"corpid": self.config.client_id, "corpsecret": self.config.secret}
        reply = transport.request_json(
            "GET", self._build_url("gettoken"), can_send=False, params=query
        )
        return transport.read_token(reply, "access_token", "expires_in")

    def _build_url(self, path: str) -> str:
        return f"{self.config.base_url or _BASE_URL}/cgi-bin/{path}"
