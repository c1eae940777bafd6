"""Fakes of 企业微信 and 钉钉 on loopback, written from their documented behaviour."""

import json
import threading
import time
from collections import deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from tools.fault_injection.servers import HOST, find_free_port

SECRET = "made-up-secret"
_MAX_TEXT_BYTES = 2048
_WECOM_MESSAGES_PER_MINUTE = 30

type JsonObject = dict[str, Any]


class ReceivedMessage(NamedTuple):
    channel: str
    user_id: str
    text: str
    time: float


class FakeMessengerServer:
    """Serves both APIs. `received` has the messages that would reach a person."""

    def __init__(self, reply_delay: float = 0) -> None:
        self.port = find_free_port()
        self.url = f"http://{HOST}:{self.port}"
        self.received: list[ReceivedMessage] = []
        self.tokens: set[str] = set()
        """The valid access tokens. Clearing it expires them early."""
        self.invalid_users: set[tuple[str, str]] = set()
        """Pairs of a channel and a user id that the channel does not know."""
        self.unlicensed_users: set[str] = set()
        self.dingtalk_daily_limit = 500
        self.withholds_results = False
        self.faults: deque[int | str] = deque()
        """What the next requests to send meet: an error code, "html" for a blocked IP address, or
        "timeout" for a message that is processed and gets no reply."""
        self._reply_delay = reply_delay
        self._results: dict[int, JsonObject] = {}
        self._serial_numbers = count(1)
        self._lock = threading.Lock()

    def start(self) -> None:
        fake = self

        class MessengerRequestHandler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                fake._handle_request(self)

            do_GET = do_POST  # noqa: N815

            def log_message(self, *args: Any) -> None:
                pass

        self._server = ThreadingHTTPServer((HOST, self.port), MessengerRequestHandler)
        self._server.handle_error = lambda *args: None  # type: ignore[method-assign]
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _handle_request(self, request: BaseHTTPRequestHandler) -> None:
        url = urlsplit(request.path)
        name, query = url.path.rpartition("/")[2], dict(parse_qsl(url.query))
        body = json.loads(request.rfile.read(int(request.headers["Content-Length"] or 0)) or "{}")
        time.sleep(self._reply_delay)
        with self._lock:
            fault = (
                self.faults.popleft() if self.faults and name in {"send", "asyncsend_v2"} else None
            )
            if fault == "html":
                status, content = 403, b"<html>Forbidden</html>"
            else:
                status, reply = (
                    (200, {"errcode": fault})
                    if isinstance(fault, int)
                    else self._call_api(name, query, body)
                )
                content = json.dumps(reply).encode()
        if fault == "timeout":
            request.rfile.read(1)  # returns when the client closes the connection
            return
        time.sleep(self._reply_delay)
        request.send_response(status)
        request.send_header("Content-Length", str(len(content)))
        request.end_headers()
        request.wfile.write(content)

    def _call_api(
        self, name: str, query: dict[str, str], body: JsonObject
    ) -> tuple[int, JsonObject]:
        if name == "gettoken":
            if query["corpsecret"] != SECRET:
                return 200, {"errcode": 40001, "errmsg": "invalid credential"}
            return 200, {"errcode": 0, "access_token": self._issue_token(), "expires_in": 7200}
        if name == "accessToken":
            if body["appSecret"] != SECRET:
                return 400, {"code": "invalidClientIdOrSecret"}
            return 200, {"accessToken": self._issue_token(), "expireIn": 7200}
        if query["access_token"] not in self.tokens:
            return 200, {"errcode": 42001} if name == "send" else {
                "errcode": 88,
                "sub_code": "40014",
            }
        if name == "send":
            return 200, self._send_wecom_message(body)
        if name == "asyncsend_v2":
            task_id = next(self._serial_numbers)
            self._results[task_id] = self._send_dingtalk_message(body)
            return 200, {"errcode": 0, "task_id": task_id}
        result = {} if self.withholds_results else self._results[body["task_id"]]
        return 200, {"errcode": 0, "send_result": result}

    def _issue_token(self) -> str:
        self.tokens.add(token := f"made-up-token-{next(self._serial_numbers)}")
        return token

    def _send_wecom_message(self, body: JsonObject) -> JsonObject:
        user_id = body["touser"]
        text = body["text"]["content"].encode()[:_MAX_TEXT_BYTES].decode(errors="ignore")
        if ("wecom", user_id) in self.invalid_users:
            return {"errcode": 81013, "invaliduser": user_id.lower()}
        if user_id in self.unlicensed_users:
            return {"errcode": 0, "unlicenseduser": user_id.lower()}
        interval = body.get("duplicate_check_interval", 1800) * body.get(
            "enable_duplicate_check", 0
        )
        is_duplicate = text in self._get_recent_texts("wecom", user_id, interval)
        if (
            not is_duplicate
            and len(self._get_recent_texts("wecom", user_id, 60)) < _WECOM_MESSAGES_PER_MINUTE
        ):
            self.received.append(ReceivedMessage("wecom", user_id, text, time.time()))
        return {"errcode": 0, "invaliduser": ""}

    def _send_dingtalk_message(self, body: JsonObject) -> JsonObject:
        """Return the message's result."""
        user_id, text = body["userid_list"], body["msg"]["text"]["content"]
        earlier_texts = self._get_recent_texts("dingtalk", user_id, 24 * 3600)
        if ("dingtalk", user_id) in self.invalid_users:
            return {"invalid_user_id_list": [user_id]}
        if len(json.dumps(body["msg"], ensure_ascii=False).encode()) > _MAX_TEXT_BYTES:
            return {"failed_user_id_list": [user_id]}
        if text in earlier_texts or len(earlier_texts) >= self.dingtalk_daily_limit:
            code = "143106" if text in earlier_texts else "143105"
            return {"forbidden_list": [{"code": code, "count": 1, "userid": user_id}]}
        self.received.append(ReceivedMessage("dingtalk", user_id, text, time.time()))
        return {"unread_user_id_list": [user_id]}

    def _get_recent_texts(self, channel: str, user_id: str, seconds: float) -> list[str]:
        return [
            message.text
            for message in self.received
            if message[:2] == (channel, user_id) and message.time > time.time() - seconds
        ]
