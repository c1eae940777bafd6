"""Fixtures and helpers for tests that send through the fake messengers."""

import pytest

from core.encryption import encrypt_bytes
from core.outbox.messengers import transport
from core.outbox.models import ChannelRoute, MessengerSettings
from tests.support.mail import send_due_mail
from tools.fault_injection.messenger_server import SECRET, FakeMessengerServer

each_messenger = pytest.mark.parametrize("channel", ["wecom", "dingtalk"])


@pytest.fixture
def server(db, settings, monkeypatch, clock):
    fake = FakeMessengerServer()
    fake.start()
    settings.MESSENGER_API_URLS = dict.fromkeys(["wecom", "dingtalk"], fake.url)
    monkeypatch.setattr(transport, "_tokens", {})
    yield fake
    fake.stop()


@pytest.fixture
def run_worker(clock):
    """Return a function that runs the mail worker `count` times, `seconds` apart."""

    def run_worker(count=3, seconds=20):
        for _index in range(count):
            send_due_mail()
            clock.shift(seconds)

    return run_worker


def enable_channels(*channels, secret=SECRET, student_id_pattern="{number}"):
    ChannelRoute.objects.create(kind="", channels=channels)
    for channel in set(channels) - {"email"}:
        MessengerSettings.objects.create(
            channel=channel,
            is_enabled=True,
            client_id="made-up",
            encrypted_secret=encrypt_bytes(secret.encode()),
            agent_id=1,
            staff_id_pattern="{number}",
            student_id_pattern=student_id_pattern,
        )


def list_arrivals(server):
    return [(message.channel, message.user_id) for message in server.received]
