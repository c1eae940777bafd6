"""A real SMTP server on the loopback address, which stores the messages that it accepts."""

import asyncio
import socket
from base64 import b64decode
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import SMTP, AuthResult

ACCEPTED = "250 OK"


class LocalSmtpServer:
    """A context manager. `received` lists the parsed messages, and the attributes inject faults.

    `recipient_replies` maps an address to its reply to RCPT. `data_replies` lists the next replies
    to the final dot; None accepts the message and disconnects without a reply.
    """

    host = "127.0.0.1"

    def __init__(self, **options):
        with socket.create_server((self.host, 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"smtp://{self.host}:{self.port}"
        self.received, self.peers, self.ehlo_names = [], set(), []
        self.data_replies, self.recipient_replies = [], {}
        self.sender_reply = self.ehlo_reply = self.oauth_response = None
        self.disconnects_at_data = 0
        self.final_reply_delay = 0
        self.messages_per_connection, self.connection_limit_reply = None, None
        self._options, self._controller = options, None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        self._controller = _Controller(
            self, self.host, self.port, server_hostname="localhost", **self._options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    @property
    def recipients(self):
        return sorted(message["To"] for message in self.received)

    def get_text_for(self, address):
        """Return the plain text of the only message that `address` received."""
        (message,) = (message for message in self.received if message["To"] == address)
        return message.get_body(["plain"]).get_content().replace("\r\n", "\n").removesuffix("\n")

    async def handle_EHLO(self, server, session, envelope, hostname, responses):  # noqa: N802
        self.ehlo_names.append(hostname)
        if self.ehlo_reply:
            return [self.ehlo_reply]
        session.host_name = hostname
        return responses

    async def handle_HELO(self, server, session, envelope, hostname):  # noqa: N802
        session.host_name = hostname
        return self.ehlo_reply or ACCEPTED

    async def handle_MAIL(self, server, session, envelope, address, options):  # noqa: N802
        envelope.mail_from = address
        return self.sender_reply or ACCEPTED

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if server.accepted_count == self.messages_per_connection:
            if self.connection_limit_reply is None:
                server.transport.abort()
            return self.connection_limit_reply or ACCEPTED
        if address in self.recipient_replies:
            return self.recipient_replies[address]
        envelope.rcpt_tos.append(address)
        return ACCEPTED

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        reply = self.data_replies.pop(0) if self.data_replies else ACCEPTED
        if reply in {ACCEPTED, None}:
            self.received.append(message_from_bytes(envelope.content, policy=policy.default))
            self.peers.add(session.peer)
            server.accepted_count += 1
        if reply is None:
            server.transport.abort()
        await asyncio.sleep(self.final_reply_delay)
        return reply or ACCEPTED

    async def auth_XOAUTH2(self, server, arguments):  # noqa: N802
        is_valid = b64decode(arguments[1]).decode() == self.oauth_response
        if not is_valid:
            await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=is_valid, handled=False)


class _Protocol(SMTP):
    accepted_count = 0

    async def smtp_DATA(self, argument):  # noqa: N802
        if self.event_handler.disconnects_at_data:
            self.event_handler.disconnects_at_data -= 1
            self.transport.abort()
        else:
            await super().smtp_DATA(argument)


class _Controller(Controller):
    def factory(self):
        return _Protocol(self.handler, **self.SMTP_kwargs)
