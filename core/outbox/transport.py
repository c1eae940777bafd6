"""The interface through which notifications are sent, which every channel implements."""

from abc import ABC, abstractmethod
from collections.abc import Hashable
from contextlib import AbstractContextManager
from datetime import timedelta
from enum import Enum, auto
from typing import ClassVar

from core.i18n import TranslatableText
from core.outbox.models import Notification


class TransportFailure(Enum):
    RECIPIENT = auto()
    """This message will never arrive through this channel."""
    TEMPORARY = auto()
    """This message was not sent, but may be later. Others can be sent now."""
    RECONNECT = auto()
    """This message was not sent, but may be at once if the transport connects again."""
    CHANNEL = auto()
    """Nothing was sent, and no other message would be."""
    UNKNOWN = auto()
    """The message may have been sent."""


class TransportError(Exception):
    def __init__(self, failure: TransportFailure, reason: TranslatableText) -> None:
        super().__init__(reason.render())
        self.failure = failure
        self.reason = reason


class Transport[Content](ABC):
    """Sends messages through one service. A method that contacts it raises `TransportError`."""

    config: Hashable
    """The server and the credentials. A job stops sending when they change."""
    recipient_limits: ClassVar[dict[timedelta, int]] = {}
    """The numbers of messages to one person above which the service drops them undetectably."""

    @abstractmethod
    def connect(self) -> AbstractContextManager[object]:
        """Authenticate without sending, and return the context in which `send` may be called."""

    @abstractmethod
    def serialize(self, notification: Notification, address: str, site_url: str) -> Content:
        """Return what `send` takes. Raise `DecryptionError` if a secret text is unreadable."""

    @abstractmethod
    def send(self, address: str, content: Content, *, is_retry: bool = False) -> str:
        """Send `content`. Return "" if it is delivered, or else a receipt for `is_delivered`."""

    def is_delivered(self, receipt: str) -> bool:
        """Return whether the message of `receipt` has arrived. False means not yet known."""
        return True
