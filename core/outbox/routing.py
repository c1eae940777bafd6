"""Choosing the channels of a notification, their order, and its address in each."""

from collections.abc import Callable, Collection
from functools import cached_property
from operator import attrgetter

from core.campus.models import User
from core.i18n import N_, TranslatableText
from core.outbox.addresses import get_address_error
from core.outbox.channels import get_enabled_channels
from core.outbox.messengers.registry import get_enabled_messengers
from core.outbox.messengers.user_ids import UserIdDirectory
from core.outbox.models import (
    Channel,
    ChannelRoute,
    ChannelSettings,
    Delivery,
    DeliveryStatus,
    MailSettings,
    Notification,
)

DEFAULT_ROUTE_KIND = ""
_NO_USER_ID = TranslatableText(
    N_("This person has no user ID in the messenger, or shares it with someone else.")
)


class ChannelRouter:
    """Routes one batch of notifications, for which it reads the settings and user ids once."""

    def __init__(self, notifications: Collection[Notification]) -> None:
        self._notifications = notifications
        self._messengers = {messenger.channel: messenger for messenger in get_enabled_messengers()}
        self._directories: dict[str, UserIdDirectory] = {}

    def build_deliveries(self, notification: Notification) -> list[Delivery]:
        """Return an unsaved delivery for each channel in order.

        The first that has an address is waiting, and the later ones are on standby.
        """
        deliveries, status = [], DeliveryStatus.WAITING
        for position, channel in enumerate(self._get_channels(notification)):
            address = self.get_address(notification, channel)
            delivery = Delivery(
                notification=notification, channel=channel, address=address, position=position
            )
            if error := _get_error(channel, address):
                delivery.status, delivery.error = DeliveryStatus.FAILED, error.to_json()
            else:
                delivery.status, status = status, DeliveryStatus.STANDBY
            deliveries.append(delivery)
        return deliveries

    def get_address(self, notification: Notification, channel: str) -> str:
        if channel == Channel.EMAIL:
            return notification.current_address
        if channel not in self._directories:
            self._directories[channel] = UserIdDirectory(
                self._messengers[channel], self._notifications
            )
        return self._directories[channel].get_user_id(notification)

    def has_address(self, notification: Notification) -> bool:
        """Return whether the recipient has an address, valid or not, in a channel of the kind."""
        return any(
            self.get_address(notification, channel) for channel in self._get_channels(notification)
        )

    def can_reach(self, notification: Notification) -> bool:
        return any(
            not _get_error(channel, self.get_address(notification, channel))
            for channel in self._get_channels(notification)
        )

    def filter_unreachable_users(self, users: list[User], kind: str) -> list[User]:
        """Return those of `users` who have no valid address in any channel of `kind`."""
        for channel in self._get_channels(Notification(kind=kind)):
            if channel == Channel.EMAIL:
                users = [user for user in users if get_address_error(user.email)]
            else:
                directory = UserIdDirectory(self._messengers[channel], users)
                users = [user for user in users if not directory.get_user_id(user)]
        return users

    def _get_channels(self, notification: Notification) -> list[str]:
        """Return the kind's channels that are set up, or all that are if it has none of them."""
        if notification.is_for_parent or not self._messengers:
            return [Channel.EMAIL]
        route = self._routes.get(notification.kind) or self._routes.get(DEFAULT_ROUTE_KIND, [])
        return [channel for channel in route if channel in self._channels] or self._channels

    @cached_property
    def _channels(self) -> list[str]:
        return list(get_enabled_channels())

    @cached_property
    def _routes(self) -> dict[str, list[str]]:
        return dict(ChannelRoute.objects.values_list("kind", "channels"))


def create_address_lookup(
    channel_settings: ChannelSettings, notifications: Collection[Notification]
) -> Callable[[Notification], str]:
    """Return a function that gives the current address of each of `notifications` in a channel."""
    if isinstance(channel_settings, MailSettings):
        return attrgetter("current_address")
    return UserIdDirectory(channel_settings, notifications).get_user_id


def _get_error(channel: str, address: str) -> TranslatableText | None:
    if channel == Channel.EMAIL:
        return get_address_error(address)
    return None if address else _NO_USER_ID
