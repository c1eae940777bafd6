"""Notifications to members of staff, which need no approval and ignore the sending hours."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass

from django.utils import translation
from django.utils.translation import gettext as _

from core.campus.models import User
from core.i18n import join_sentences
from core.outbox.config import get_site_url, has_enabled_channel
from core.outbox.models import MailSettings, Notification, NotificationStatus
from core.outbox.routing import ChannelRouter
from core.outbox.services.queueing import store_notifications


@dataclass(frozen=True)
class NotifyResult:
    """Which of the people will receive a notification, through any channel."""

    mailed: list[User]
    not_mailed: list[User]

    def describe(self) -> str:
        """Return a translated summary to append to a success message."""
        if self.not_mailed and not has_enabled_channel():
            return _("No mail server is set, so nobody is told by mail.")
        counts = {
            _("People who will be notified: %(count)s."): len(self.mailed),
            _("People who cannot be notified, for lack of a valid address: %(count)s."): len(
                self.not_mailed
            ),
        }
        return join_sentences(text % {"count": count} for text, count in counts.items() if count)


def notify_staff(
    kind: str,
    messages: Iterable[tuple[User, str, str]],
    *,
    secret: bool = False,
    author: User | None = None,
) -> list[Notification]:
    """Queue and return each (recipient, subject, text) to an active person with an address.

    A `secret` text, such as a password link, is encrypted, never displayed, and erased once sent.
    The outbox hides the notifications from `author`.
    """
    notifications = [
        Notification(
            kind=kind,
            addressee=user,
            author=author,
            subject=subject,
            text=text,
            is_secret=secret,
            ignores_sending_hours=True,
        )
        for user, subject, text in messages
        if user.is_active
    ]
    return store_notifications(filter(ChannelRouter(notifications).has_address, notifications))


def notify_with_link(
    kind: str,
    people: Iterable[User],
    subject: str,
    body: str,
    path: str,
    author: User | None = None,
) -> NotifyResult:
    """Queue a message to each person, with a greeting, `body` and a link to `path` on this site."""
    people = list(people)
    values = {"news": body, "link": get_site_url() + path}
    template = _(
        "Dear %(name)s,\n\n%(news)s\n\n%(link)s\n\n"
        "Sign in to Xuejian with your staff number. If you cannot sign in yet, ask the academic "
        "affairs office for an invitation."
    )
    messages = [(person, subject, template % (values | {"name": person})) for person in people]
    notifications = notify_staff(kind, messages, author=author)
    queued_ids = {
        notification.addressee_id
        for notification in notifications
        if notification.status == NotificationStatus.WAITING
    }
    mailed_ids = queued_ids if has_enabled_channel() else set()
    return NotifyResult(
        mailed=[person for person in people if person.pk in mailed_ids],
        not_mailed=[person for person in people if person.pk not in mailed_ids],
    )


def use_mail_language() -> AbstractContextManager[None]:
    """Return a context manager that activates the language set for mail."""
    return translation.override(MailSettings.load().language)
