"""The channels that are set up, and the transport of each."""

from typing import Any

from core.outbox.config import get_smtp_config
from core.outbox.email_transport import EmailTransport
from core.outbox.messengers.registry import create_transport, get_enabled_messengers
from core.outbox.models import Channel, ChannelSettings, MailSettings
from core.outbox.transport import Transport


def get_enabled_channels() -> dict[str, ChannelSettings]:
    """Return the settings of each channel that is set up, in the default order."""
    enabled: dict[str, ChannelSettings] = {
        messenger.channel: messenger for messenger in get_enabled_messengers()
    }
    if get_smtp_config(mail_settings := MailSettings.load()):
        enabled[Channel.EMAIL] = mail_settings
    return {channel: enabled[channel] for channel in Channel.values if channel in enabled}


def get_failing_channels() -> list[ChannelSettings]:
    """Return the enabled channels that have not accepted a message since their last error."""
    return [settings for settings in get_enabled_channels().values() if settings.last_error]


def create_channel_transport(channel_settings: ChannelSettings) -> Transport[Any]:
    """Return the transport of one of `get_enabled_channels()`."""
    if not isinstance(channel_settings, MailSettings):
        return create_transport(channel_settings)
    config = get_smtp_config(channel_settings)
    assert config, "channel_settings has no mail server"
    return EmailTransport(config)
