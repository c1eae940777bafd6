from collections import Counter

from core.outbox.models import MailSettings, Notification
from core.outbox.services import queueing
from core.ui.templatetags import render_message


def queue_messages(count, **fields):
    """Queue `count` notifications and return their addresses."""
    addresses = [f"s{index:03}@example.edu" for index in range(count)]
    queueing.queue_notifications(
        Notification(listed_address=address, **{"subject": "Hello", "text": "Text"} | fields)
        for address in addresses
    )
    return addresses


def count_statuses():
    return Counter(Notification.objects.values_list("status", flat=True))


def list_statuses():
    return list(Notification.objects.order_by("pk").values_list("status", flat=True))


def update_mail_settings(**fields):
    MailSettings.load()
    MailSettings.objects.update(**fields)


def get_last_error():
    error = MailSettings.load().last_error
    return error and render_message(error)
