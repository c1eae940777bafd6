"""Changing and testing the mail settings."""

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, User
from core.i18n import N_
from core.outbox import smtp
from core.outbox.addresses import get_address_error
from core.outbox.config import SmtpConfig, get_site_url
from core.outbox.emails import serialize_email
from core.outbox.models import MailSettings, Notification
from core.outbox.services.staff import use_mail_language


@transaction.atomic
def save_mail_settings(mail_settings: MailSettings, user: User) -> None:
    """Save `mail_settings` and end any pause, because the change may have removed its cause."""
    if not user.is_office:
        raise PermissionDenied
    mail_settings.save()
    mail_settings.resume_sending()
    AuditEvent.record(user, N_("Changed the mail settings."))


def send_test_email(config: SmtpConfig, user: User) -> str:
    """Send a test message and return its recipient: `user`, or else the sender.

    Raise `DeliveryError` if the server does not accept it.
    """
    recipient = config.sender_address if get_address_error(user.email) else user.email
    with use_mail_language():
        notification = Notification(
            subject=_("A test from Xuejian"), text=_("The mail server works.")
        )
    with smtp.open_connection(config) as connection:
        content = serialize_email(notification, recipient, config, get_site_url())
        smtp.send_message(connection, config.sender_address, recipient, content)
    return recipient
