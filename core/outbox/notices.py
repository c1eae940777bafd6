from collections.abc import Iterator

from django.conf import settings
from django.db.models import Count
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import User
from core.outbox.config import get_smtp_config
from core.outbox.messengers.registry import get_enabled_messengers
from core.outbox.models import MailSettings, Notification, NotificationStatus
from core.outbox.smtp import UNDECRYPTABLE_PASSWORD_MESSAGE
from core.ui.notices import Notice
from core.ui.templatetags import render_message


def get_notices(user: User) -> Iterator[Notice]:
    if user.is_office and not settings.DEMO:
        yield from _get_server_notices()
    texts = {
        NotificationStatus.HELD: _("Messages awaiting approval: %(count)s"),
        NotificationStatus.FAILED: _("Messages that could not be delivered: %(count)s"),
        NotificationStatus.UNKNOWN: _("Messages that may or may not have gone: %(count)s"),
    }
    open_notifications = Notification.objects.managed_by(user).filter(
        status__in=texts, expires__gt=timezone.now()
    )
    counts = open_notifications.values_list("status").annotate(Count("pk")).order_by("status")
    for status, count in counts:
        url = f"{reverse('outbox:messages')}?status={status}"
        yield Notice(texts[NotificationStatus(status)] % {"count": count}, _("See them"), url)


def _get_server_notices() -> Iterator[Notice]:
    mail_settings, url = MailSettings.load(), reverse("outbox:settings")
    config, action = get_smtp_config(mail_settings), _("Mail settings")
    messengers = get_enabled_messengers()
    for messenger in messengers:
        if messenger.last_error:
            text = f"{messenger} · {render_message(messenger.last_error)}"
            yield Notice(text, _("Open"), messenger.get_absolute_url(), urgent=True)
    if config is None:
        if not messengers:
            yield Notice(_("No mail server is set, so mail stays in the outbox."), _("Set up"), url)
    elif config.password is None:
        yield Notice(render_message(UNDECRYPTABLE_PASSWORD_MESSAGE), action, url, urgent=True)
    elif mail_settings.last_error:
        yield Notice(render_message(mail_settings.last_error), action, url, urgent=True)
    elif mail_settings.has_reached_daily_limit:
        yield Notice(_("The limit on messages in 24 hours is reached, so mail waits."), action, url)
