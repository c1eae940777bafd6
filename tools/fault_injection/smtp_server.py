"""An SMTP server on loopback that counts each message by its token."""

import asyncio
from collections import Counter
from email import message_from_bytes

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, Envelope, Session

from tools.fault_injection.servers import HOST, find_free_port

_DELAY = 0.04  # seconds before and after a message is kept, so that faults land on both sides


class CountingSmtpServer:
    def __init__(self) -> None:
        self.port = find_free_port()
        self.url = f"smtp://{HOST}:{self.port}"
        self.received: Counter[str] = Counter()
        self._connections: set[SMTP] = set()

    def start(self) -> None:
        self._controller = Controller(
            self, HOST, self.port, ready_timeout=30, server_hostname="localhost"
        )
        self._controller.start()

    def stop(self) -> None:
        """Abort all open connections and stop listening."""
        for connection in list(self._connections):
            if isinstance(connection.transport, asyncio.Transport):
                self._controller.loop.call_soon_threadsafe(connection.transport.abort)
        self._connections.clear()
        self._controller.stop()

    async def handle_DATA(self, connection: SMTP, session: Session, envelope: Envelope) -> str:  # noqa: N802
        self._connections.add(connection)
        await asyncio.sleep(_DELAY)
        message_id = message_from_bytes(envelope.original_content or b"")["Message-ID"]
        self.received[message_id.strip("< \r\n").partition("@")[0]] += 1
        await asyncio.sleep(_DELAY)
        return "250 OK"
