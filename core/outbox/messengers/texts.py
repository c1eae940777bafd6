"""Conversion of a notification to the plain text of a messenger."""

import json
import re

from django.utils.translation import gettext as _

from core.outbox.addresses import get_address_error
from core.outbox.models import Notification

MAX_TEXT_BYTES = 2048
_ENVELOPE_BYTES = 64  # 钉钉's limit is on the JSON object around the text


def build_messenger_text(notification: Notification, site_url: str) -> str:
    """Return the subject, the text and the notification's number, within `MAX_TEXT_BYTES`.

    A service would cut the end, where the links are. So a long text is shortened here and keeps its
    last two links. Raise `DecryptionError` if a secret text is unreadable.
    """
    body = f"{notification.subject}\n\n{notification.decrypt_text().strip()}"
    # Without the number, the services would drop a second notification that has the same text.
    footer = f"\n\n{_build_reply_note(notification)}#{notification.pk}"
    if _fits_limit(body + footer):
        return body + footer
    link_pattern = re.compile(re.escape(site_url) + r"/[!-~]*")
    links = list(dict.fromkeys(link_pattern.findall(body)))[-2:]
    footer = "\n".join(["…", _("(This message is shortened.)"), *links]) + footer
    body = link_pattern.sub("", body)[:MAX_TEXT_BYTES]
    while body and not _fits_limit(body + footer):
        body = body[:-20]
    return body + footer


def _build_reply_note(notification: Notification) -> str:
    """Return a line for an alert, whose text invites a reply that a messenger would not pass on."""
    if not notification.teaching_class_id:
        return ""
    if get_address_error(notification.reply_to):
        return _("(Replies here are not read.)") + "\n"
    text = _("(Replies here are not read. Write to %(address)s)")
    return text % {"address": notification.reply_to} + "\n"


def _fits_limit(text: str) -> bool:
    return len(json.dumps(text, ensure_ascii=False).encode()) + _ENVELOPE_BYTES <= MAX_TEXT_BYTES
