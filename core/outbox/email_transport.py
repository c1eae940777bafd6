"""The transport of mail, which sends any number of messages over one SMTP connection."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from core.outbox import smtp
from core.outbox.config import SmtpConfig
from core.outbox.emails import serialize_email
from core.outbox.models import Notification
from core.outbox.smtp import DeliveryError
from core.outbox.smtp_replies import SmtpFailureType
from core.outbox.transport import Transport, TransportError, TransportFailure

MAX_IDENTICAL_REFUSALS = 3
"""This many consecutive recipients with the same unrecognized refusal pause all mail."""

_FAILURES_BY_TYPE = {
    SmtpFailureType.SERVER: TransportFailure.CHANNEL,
    SmtpFailureType.TEMPORARY: TransportFailure.TEMPORARY,
    SmtpFailureType.PERMANENT: TransportFailure.RECIPIENT,
    SmtpFailureType.UNKNOWN: TransportFailure.UNKNOWN,
}


class EmailTransport(Transport[bytes]):
    config: SmtpConfig

    def __init__(self, config: SmtpConfig) -> None:
        self.config = config
        self._connection_was_usable = False
        self._identical_refusals: list[str] = []

    @contextmanager
    def connect(self) -> Iterator[None]:
        self._connection_was_usable = False
        try:
            with smtp.open_connection(self.config) as self._connection:
                yield
        except DeliveryError as error:
            raise TransportError(TransportFailure.CHANNEL, error.reason) from error

    def serialize(self, notification: Notification, address: str, site_url: str) -> bytes:
        return serialize_email(notification, address, self.config, site_url)

    def send(self, address: str, content: bytes, *, is_retry: bool = False) -> str:
        try:
            smtp.send_message(self._connection, self.config.sender_address, address, content)
        except DeliveryError as error:
            raise TransportError(self._classify_error(error, is_retry), error.reason) from error
        finally:
            self._connection_was_usable = True
        self._identical_refusals.clear()
        return ""

    def _classify_error(self, error: DeliveryError, is_retry: bool) -> TransportFailure:
        if error.failure_type == SmtpFailureType.RECONNECT:
            # A connection that fails at its first message pauses mail instead of looping.
            can_reconnect = self._connection_was_usable
            return TransportFailure.RECONNECT if can_reconnect else TransportFailure.CHANNEL
        if error.failure_type != SmtpFailureType.UNRECOGNIZED:
            return _FAILURES_BY_TYPE[error.failure_type]
        # Retries are not counted: a few bad addresses come due together, and would pause all mail.
        if not is_retry:
            refusal = re.sub(r"\S*\d\S*", "", str(error))  # without queue ids and timestamps
            if refusal not in self._identical_refusals:
                self._identical_refusals.clear()
            self._identical_refusals.append(refusal)
        is_sender_fault = len(self._identical_refusals) >= MAX_IDENTICAL_REFUSALS
        return TransportFailure.CHANNEL if is_sender_fault else TransportFailure.TEMPORARY
