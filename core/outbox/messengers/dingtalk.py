"""钉钉's work notices. The service accepts one at once, and reports its result later."""

from core.i18n import N_, TranslatableText
from core.outbox.messengers import transport
from core.outbox.messengers.transport import JsonObject
from core.outbox.transport import TransportError, TransportFailure

_TOKEN_BASE_URL = "https://api.dingtalk.com"
_MESSAGE_BASE_URL = "https://oapi.dingtalk.com"
_DUPLICATE_CODE = "143106"
_REASONS_BY_CODE = {
    60020: transport.UNTRUSTED_IP,
    **dict.fromkeys((-1, 90002, 90006), transport.RATE_LIMITED),
}
_DROPPED = TranslatableText(N_("The messenger accepted this and then did not deliver it."))


class DingtalkTransport(transport.MessengerTransport):
    expired_token_codes = (40001, 40014, 42001)

    def send(self, address: str, content: str, *, is_retry: bool = False) -> str:
        message = {"msgtype": "text", "text": {"content": content}}
        reply = self._call_api("asyncsend_v2", {"userid_list": address, "msg": message})
        if not isinstance(task_id := reply.get("task_id"), int):
            raise TransportError(TransportFailure.UNKNOWN, transport.NO_RESULT)
        return str(task_id)

    def is_delivered(self, receipt: str) -> bool:
        result = self._call_api("getsendresult", {"task_id": int(receipt)}).get("send_result") or {}
        forbidden_codes = {str(item.get("code")) for item in result.get("forbidden_list") or []}
        # Each text holds its notification's number, so a duplicate means that it arrived before.
        if _DUPLICATE_CODE in forbidden_codes:
            return True
        if result.get("invalid_user_id_list"):
            raise TransportError(TransportFailure.RECIPIENT, transport.INVALID_USER)
        if (
            forbidden_codes
            or result.get("forbidden_user_id_list")
            or result.get("failed_user_id_list")
        ):
            raise TransportError(TransportFailure.RECIPIENT, _DROPPED)
        return bool(result.get("read_user_id_list") or result.get("unread_user_id_list"))

    def _call_api(self, name: str, body: JsonObject) -> JsonObject:
        base_url = self.config.base_url or _MESSAGE_BASE_URL
        code, reply = self._post_with_token(
            f"{base_url}/topapi/message/corpconversation/{name}",
            {"agent_id": self.config.agent_id, **body},
        )
        if code in _REASONS_BY_CODE:
            raise TransportError(TransportFailure.CHANNEL, _REASONS_BY_CODE[code])
        if code:
            raise transport.build_refusal(code)
        return reply

    def _fetch_token(self) -> tuple[str, float]:
        url = f"{self.config.base_url or _TOKEN_BASE_URL}/v1.0/oauth2/accessToken"
        body = {"appKey": self.config.client_id, "appSecret": self.config.secret}
        reply = transport.request_json("POST", url, can_send=False, json=body)
        return transport.read_token(reply, "accessToken", "expireIn")
