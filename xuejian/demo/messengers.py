"""Made-up messenger settings and deliveries. No request is made to either service."""

from django.utils import timezone

from core.campus.models import Role, User
from core.outbox.messengers.transport import INVALID_USER
from core.outbox.models import Channel, Delivery, DeliveryStatus, MessengerSettings, Notification
from core.outbox.routing import DEFAULT_ROUTE_KIND
from core.outbox.services import channel_settings
from core.outbox.services.transitions import update_delivery

_CHANNEL_ORDER = [Channel.WECOM.value, Channel.DINGTALK.value, Channel.EMAIL.value]


def create_sample_messengers() -> None:
    """Enable both messengers, and record the notifications to the demo's staff as sent by them.

    They have no secret, so they cannot send even from a copy of the database outside the demo.
    """
    office = User.objects.get(username=Role.OFFICE)
    for channel in (Channel.WECOM, Channel.DINGTALK):
        messenger = MessengerSettings(
            channel=channel,
            is_enabled=True,
            client_id="made-up",
            agent_id=1,
            staff_id_pattern="{number}",
            student_id_pattern="s{number}",
        )
        channel_settings.save_messenger_settings(messenger, office)
    channel_settings.save_routes({DEFAULT_ROUTE_KIND: _CHANNEL_ORDER}, office)
    notifications = Notification.objects.filter(addressee__username__in=Role.values)
    for index, notification in enumerate(notifications.select_related("addressee")):
        _record_deliveries(notification, has_failover=index % 4 == 0)


def _record_deliveries(notification: Notification, *, has_failover: bool) -> None:
    """Record `notification` as sent by 企业微信, or as refused by it and then sent by 钉钉."""
    assert notification.addressee, f"notification {notification.pk} has no addressee"
    notification.deliveries.update(
        status=DeliveryStatus.STANDBY, position=_CHANNEL_ORDER.index(Channel.EMAIL)
    )
    wecom, dingtalk = Delivery.objects.bulk_create(
        Delivery(
            notification=notification,
            channel=channel,
            position=_CHANNEL_ORDER.index(channel),
            address=notification.addressee.username,
            status=DeliveryStatus.STANDBY,
        )
        for channel in (Channel.WECOM, Channel.DINGTALK)
    )
    attempt = {"attempt_count": 1, "attempted_at": timezone.now()}
    if has_failover:
        failure = {"status": DeliveryStatus.FAILED, "error": INVALID_USER.to_json()}
        update_delivery(wecom, attempt | failure)
    update_delivery(dingtalk if has_failover else wecom, attempt | {"status": DeliveryStatus.SENT})
