"""The message that tells a student of a confirmed credit warning."""

from collections.abc import Iterable

from django.urls import reverse
from django.utils.translation import gettext as _

from core.outbox.config import get_site_url
from core.outbox.models import Notification
from core.outbox.routing import ChannelRouter
from core.outbox.services.staff import use_mail_language
from predictor.emails.kinds import CREDIT_WARNING
from predictor.models import CreditWarning


def build_warning_notifications(warnings: Iterable[CreditWarning]) -> dict[int, Notification]:
    """Return a notification by warning id, for each student who has an address.

    It has no opt-out link, since it is a formal notice, and no marks, which need a sign-in.
    """
    url = get_site_url() + reverse("predictor:my-credits")
    notifications = {}
    with use_mail_language():
        subject = _("Notice of a credit warning (%(term)s)")
        text = _(
            "Dear %(name)s,\n\nYour college has issued you a credit warning after %(term)s: "
            "%(level)s. Please read the notice and acknowledge it here, and talk to your "
            "counsellor about making up the credits.\n\n%(url)s"
        )
        for warning in warnings:
            values = {"name": warning.student, "term": warning.term, "level": warning.level_label}
            notifications[warning.pk] = Notification(
                kind=CREDIT_WARNING,
                student=warning.student,
                subject=subject % values,
                text=text % (values | {"url": url}),
            )
    router = ChannelRouter(notifications.values())
    return {
        pk: notification
        for pk, notification in notifications.items()
        if router.has_address(notification)
    }
