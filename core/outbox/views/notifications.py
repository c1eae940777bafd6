"""The outbox list and the page of one notification."""

from django.contrib import messages
from django.db.models import Count, Max, Q
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox import permissions
from core.outbox.filters import NotificationFilterSet
from core.outbox.messengers.registry import get_enabled_messengers
from core.outbox.models import (
    UNSENT_STATUSES,
    DeliveryStatus,
    MailSettings,
    Notification,
    NotificationQuerySet,
    NotificationStatus,
)
from core.outbox.routing import ChannelRouter
from core.outbox.services import decisions, queueing
from core.outbox.tables import NotificationTable
from core.ui.tables import render_tables
from core.ui.templatetags import render_message

_LISTED_FIELDS = ("status", "subject", "student__number", "reason", "kind", "created")


@require_role(*permissions.OUTBOX_ROLES)
def list_notifications(request: AuthenticatedRequest) -> HttpResponseBase:
    filterset = NotificationFilterSet(request.GET, Notification.objects.all())
    notifications: NotificationQuerySet = filterset.qs
    if request.GET.get("q"):
        found = NotificationTable.apply_search(
            request, notifications.annotate_recipient(request.user)
        )
        notifications = Notification.objects.filter(pk__in=found.values("pk"))
    unsent = notifications.filter(status__in=UNSENT_STATUSES)
    if request.method == "POST":
        _apply_bulk_action(request, unsent)
        return redirect(request.get_full_path())
    visible = notifications.visible_to(request.user).annotate_recipient(request.user)
    table = NotificationTable(
        visible.select_related("student").only(*_LISTED_FIELDS),
        title=_("Outbox"),
        filterset=filterset,
    )
    context = {"title": _("Outbox"), "table": table, "unsent": _count_unsent(unsent, request.user)}
    return render_tables(request, "outbox/messages.html", context | _get_sending_context())


@require_role(*permissions.OUTBOX_ROLES)
def show_notification(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    user, same_row = request.user, Notification.objects.filter(pk=pk)
    notification = get_object_or_404(same_row.visible_to(user).annotate_recipient(user))
    student, teaching_class = notification.student, notification.teaching_class
    can_manage = same_row.managed_by(user).exists()
    if request.method == "POST":
        if "opt_out" in request.POST and student and notification.topic:
            decisions.record_opt_out(student, notification.topic, user)
            messages.success(request, _("The opt-out is recorded."))
        elif not can_manage:
            raise Http404
        elif "exclude" in request.POST and student and teaching_class:
            decisions.exclude_student(student, teaching_class, user)
            messages.success(request, _("This student gets no more mail about this class."))
        elif not _apply_action(request, notification):
            messages.error(request, _explain_refusal(request, notification))
        return redirect(notification)
    deliveries = list(notification.deliveries.order_by("position"))
    waiting = [delivery for delivery in deliveries if delivery.status == DeliveryStatus.WAITING]
    context = {
        "title": notification.subject,
        "back": (_("Outbox"), reverse("outbox:messages")),
        "notification": notification,
        "deliveries": deliveries,
        "attempt_count": sum(delivery.attempt_count for delivery in deliveries),
        "earliest_attempt": max(
            [notification.due, *(delivery.next_attempt_at for delivery in waiting)]
        ),
        "can_manage": can_manage,
        "can_approve": same_row.approvable_by(user).exists(),
        "can_record_opt_out": student and permissions.can_record_opt_out(user, student),
    }
    context |= _get_sending_context(mail_only=notification.is_for_parent)
    return render(request, "outbox/message.html", context)


def _apply_action(request: AuthenticatedRequest, notification: Notification) -> bool:
    """Apply the pressed button to `notification`. Return False if it had no effect."""
    same_row = Notification.objects.filter(pk=notification.pk)
    if "resend" in request.POST:
        attempt_count = _parse_button_value(request.POST["resend"])
        return decisions.resend_notification(notification, request.user, attempt_count)
    if "approve" in request.POST:
        return bool(decisions.approve_notifications(same_row, request.user))
    return "cancel" in request.POST and bool(decisions.cancel_notifications(same_row, request.user))


def _explain_refusal(request: AuthenticatedRequest, notification: Notification) -> str:
    if "resend" in request.POST:
        errors = [
            delivery.error
            for delivery in ChannelRouter([notification]).build_deliveries(notification)
        ]
        if all(errors) and errors[0]:
            return render_message(errors[0])
    if "approve" in request.POST and notification.needs_manager:
        return _("The office or the college must approve this.")
    return _("Nothing was done: this message has changed since you opened it.")


def _apply_bulk_action(request: AuthenticatedRequest, notifications: NotificationQuerySet) -> None:
    """Apply the pressed button, whose value is the highest id that its page had counted."""
    data, user = request.POST, request.user
    last_id = _parse_button_value(data.get("approve") or data.get("resend") or data.get("cancel"))
    displayed = notifications.filter(pk__lte=last_id)
    if "approve" in data:
        count = decisions.approve_notifications(displayed.filter(needs_review=False), user)
        text = _("Approved messages: %(count)s.")
    elif "resend" in data:
        count = decisions.resend_failed_notifications(displayed, user)
        text = _("Failed messages queued again: %(count)s.")
    else:
        count = decisions.cancel_notifications(displayed, user)
        text = _("Cancelled messages: %(count)s.")
    messages.success(request, text % {"count": count})


def _parse_button_value(value: str | None) -> int:
    """Return the id or count in `value`, or -1, which matches none."""
    return int(value) if value and value.isdecimal() and len(value) < 19 else -1


def _count_unsent(unsent: NotificationQuerySet, user: User) -> dict[str, int]:
    approvable = unsent.approvable_by(user).filter(
        status=NotificationStatus.HELD, needs_review=False
    )
    return {"approvable_count": approvable.count()} | unsent.managed_by(user).aggregate(
        count=Count("pk"),
        failed_count=Count("pk", filter=Q(status=NotificationStatus.FAILED)),
        last_id=Max("pk"),
    )


def _get_sending_context(*, mail_only: bool = False) -> dict[str, object]:
    return {
        "mail_settings": MailSettings.load(),
        "messengers": [] if mail_only else get_enabled_messengers(),
        "is_server_missing": queueing.is_server_missing(mail_only=mail_only),
    }
