"""The messengers in use, and their transports."""

from django.conf import settings

from core.encryption import DecryptionError, decrypt_bytes
from core.outbox.messengers.dingtalk import DingtalkTransport
from core.outbox.messengers.transport import MessengerCredentials, MessengerTransport
from core.outbox.messengers.wecom import WecomTransport
from core.outbox.models import Channel, MessengerSettings

TRANSPORT_CLASSES: dict[str, type[MessengerTransport]] = {
    Channel.WECOM: WecomTransport,
    Channel.DINGTALK: DingtalkTransport,
}


def get_enabled_messengers() -> list[MessengerSettings]:
    """Return the messengers that the office has switched on. The demo uses none."""
    return [] if settings.DEMO else list(MessengerSettings.objects.filter(is_enabled=True))


def create_transport(messenger: MessengerSettings) -> MessengerTransport:
    try:
        secret = decrypt_bytes(messenger.encrypted_secret).decode()
    except DecryptionError:
        secret = None
    base_url = settings.MESSENGER_API_URLS[messenger.channel].rstrip("/")
    credentials = MessengerCredentials(
        messenger.client_id, secret, messenger.agent_id or 0, base_url
    )
    return TRANSPORT_CLASSES[messenger.channel](credentials)
