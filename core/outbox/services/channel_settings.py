"""Changing and testing the messengers' settings, the order of channels and people's user ids."""

from collections.abc import Mapping

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Role, User
from core.campus.permissions import check_role
from core.i18n import N_
from core.outbox.messengers.registry import create_transport
from core.outbox.messengers.user_ids import UserIdDirectory
from core.outbox.models import ChannelRoute, MessengerAccount, MessengerSettings, Notification


@transaction.atomic
def save_messenger_settings(messenger: MessengerSettings, user: User) -> None:
    """Save `messenger` and end any pause, because the change may have removed its cause."""
    check_role(user, Role.OFFICE)
    messenger.save()
    messenger.resume_sending()
    AuditEvent.record(user, N_("Changed the settings of %(name)s."), name=str(messenger))


@transaction.atomic
def save_routes(channels_by_kind: Mapping[str, list[str]], user: User) -> None:
    """Replace the order of channels. It applies to the notifications that are written later."""
    check_role(user, Role.OFFICE)
    for kind, channels in channels_by_kind.items():
        if channels:
            ChannelRoute.objects.update_or_create(kind=kind, defaults={"channels": channels})
        else:
            ChannelRoute.objects.filter(kind=kind).delete()
    AuditEvent.record(user, N_("Changed the order of notification channels."))


@transaction.atomic
def save_user_ids(channel: str, person_field: str, user_ids: Mapping[int, str], user: User) -> None:
    """Store the id of each person, by the primary key in `person_field`. A blank id deletes one."""
    check_role(user, Role.OFFICE)
    MessengerAccount.objects.filter(channel=channel, **{f"{person_field}__in": user_ids}).delete()
    MessengerAccount.objects.bulk_create(
        MessengerAccount(channel=channel, messenger_id=user_id, **{f"{person_field}_id": pk})
        for pk, user_id in user_ids.items()
        if user_id
    )
    AuditEvent.record(user, N_("Changed messenger user IDs: %(count)s."), count=len(user_ids))


def send_test_message(messenger: MessengerSettings, user: User) -> str:
    """Request a token and write to `user`. Return their id, or "" if they have none.

    Raise `TransportError` if the messenger refuses either.
    """
    check_role(user, Role.OFFICE)
    transport = create_transport(messenger)
    transport.get_token()
    notification = Notification(addressee=user)
    if user_id := UserIdDirectory(messenger, [notification]).get_user_id(notification):
        # The time keeps the service from dropping a second test as a duplicate.
        transport.send(user_id, f"{_('A test from Xuejian')} {timezone.localtime():%H:%M:%S}")
    return user_id
