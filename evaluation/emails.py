"""Emails about requests and visits. They link to a page, and hold no score or advice."""

from collections.abc import Collection
from datetime import timedelta

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.campus.models import Term, User
from core.outbox.kinds import KIND_LABELS
from core.outbox.models import Notification
from core.outbox.services.staff import NotifyResult, notify_with_link, use_mail_language
from evaluation.models import Round, Scheme

# The office makes a term's requests in many small steps, and one email covers them all.
REQUEST_MAIL_INTERVAL = timedelta(hours=12)
_KIND = "request"

KIND_LABELS[_KIND] = gettext_lazy("Request to an expert or observer")


def send_matrix_requests(scheme: Scheme, experts: Collection[User]) -> NotifyResult:
    with use_mail_language():
        subject = _("Please weigh the indicators of “%(scheme)s”") % {"scheme": scheme}
        body = _("The office asks you to compare the indicators in pairs.")
        return _send_requests(experts, subject, body)


def send_observation_requests(round_: Round, raters: Collection[User]) -> NotifyResult:
    with use_mail_language():
        subject = _("Please observe teaching for %(round)s") % {"round": round_}
        body = _("The office has chosen teachers for you to observe, with a form for each.")
        return _send_requests(raters, subject, body)


def send_visit_assignments(observers: Collection[User]) -> NotifyResult:
    with use_mail_language():
        subject = _("Classroom visits have been assigned to you")
        body = _("Your list of visits shows the classes, with a form for each.")
        return _send_requests(observers, subject, body)


def send_quota_reminders(term: Term, observers: Collection[User]) -> NotifyResult:
    with use_mail_language():
        subject = _("Your classroom visits for %(term)s are not complete") % {"term": term}
        body = _("You have logged fewer visits than your quota requires.")
        return _send_requests(observers, subject, body, "evaluation:visits")


def announce_advice(teacher: User) -> None:
    with use_mail_language():
        subject = _("An observer has left advice on your teaching")
        body = _("You can read the advice and reply to it.")
        _send_requests([teacher], subject, body, "evaluation:advice")


def announce_reply(observer: User, teacher: User) -> None:
    with use_mail_language():
        subject = _("A teacher has replied to your advice")
        body = _("The reply is in the record of your visit.")
        _send_requests([observer], subject, body, "evaluation:visits", author=teacher)


def _send_requests(
    users: Collection[User],
    subject: str,
    body: str,
    view_name: str = "evaluation:requests",
    author: User | None = None,
) -> NotifyResult:
    """Notify the `users` who got no email with `subject` within `REQUEST_MAIL_INTERVAL`."""
    recent = Notification.objects.filter(
        kind=_KIND,
        subject=subject,
        created__gt=timezone.now() - REQUEST_MAIL_INTERVAL,
    )
    notified_ids = set(recent.order_by().values_list("addressee", flat=True))
    recipients = [user for user in users if user.pk not in notified_ids]
    return notify_with_link(_KIND, recipients, subject, body, reverse(view_name), author)
