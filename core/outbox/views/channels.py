"""The office's pages for the messengers and for the order of channels."""

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url, get_smtp_config, is_loopback_url
from core.outbox.forms.channels import (
    ChannelRoutesForm,
    MessengerSettingsForm,
    MessengerUserIdsForm,
)
from core.outbox.messengers.registry import TRANSPORT_CLASSES
from core.outbox.models import MailSettings, MessengerAccount, MessengerSettings
from core.outbox.services import channel_settings
from core.outbox.transport import TransportError
from core.ui.templatetags import render_message


@require_role(Role.OFFICE)
def edit_routes(request: AuthenticatedRequest) -> HttpResponse:
    form = ChannelRoutesForm(request.POST or None)
    if form.is_valid():
        channel_settings.save_routes(form.get_channels_by_kind(), request.user)
        messages.success(request, _("The settings are saved."))
        return redirect("outbox:channels")
    context = {
        "title": _("Notification channels"),
        "form": form,
        "has_mail_server": get_smtp_config(MailSettings.load()) is not None,
        "messengers": list(map(_load_messenger, TRANSPORT_CLASSES)),
    }
    return render(request, "outbox/channels.html", context)


@require_role(Role.OFFICE)
def edit_messenger(request: AuthenticatedRequest, channel: str) -> HttpResponse:
    messenger = _load_messenger(channel)
    form = MessengerSettingsForm(request.POST or None, instance=_load_messenger(channel))
    if form.is_valid():
        channel_settings.save_messenger_settings(form.instance, request.user)
        messages.success(request, _("The settings are saved."))
        if "test" in request.POST:
            _report_test_message(request, form.instance)
        return redirect("outbox:messenger", channel)
    context = {
        "title": str(messenger),
        "back": (_("Notification channels"), reverse("outbox:channels")),
        "form": form,
        "messenger": messenger,
        "is_loopback": is_loopback_url(get_site_url()),
    }
    return render(request, "outbox/messenger.html", context)


@require_role(Role.OFFICE)
def edit_user_ids(request: AuthenticatedRequest, channel: str) -> HttpResponse:
    messenger = _load_messenger(channel)
    form = MessengerUserIdsForm(request.POST or None, channel)
    if form.is_valid():
        values = form.cleaned_data
        channel_settings.save_user_ids(
            channel, values["person_field"], values["user_ids"], request.user
        )
        messages.success(
            request,
            _("Changed messenger user IDs: %(count)s.") % {"count": len(values["user_ids"])},
        )
        return redirect("outbox:messenger", channel)
    lead = _("A listed ID replaces the one made from the person's number. Listed now: %(count)s.")
    context = {
        "title": _("List user IDs"),
        "lead": lead % {"count": MessengerAccount.objects.filter(channel=channel).count()},
        "back": (str(messenger), messenger.get_absolute_url()),
        "form": form,
    }
    return render(request, "ui/form.html", context)


def _load_messenger(channel: str) -> MessengerSettings:
    if channel not in TRANSPORT_CLASSES:
        raise Http404
    return MessengerSettings.objects.filter(pk=channel).first() or MessengerSettings(
        channel=channel
    )


def _report_test_message(request: AuthenticatedRequest, messenger: MessengerSettings) -> None:
    if settings.DEMO or not messenger.is_enabled:
        messages.warning(request, _("Nothing was sent, since this messenger is not in use."))
        return
    try:
        user_id = channel_settings.send_test_message(messenger, request.user)
    except TransportError as error:
        messages.error(request, render_message(error.reason))
        return
    if user_id:
        text = _("The messenger took a test message for %(to)s. Check that it arrives.")
        messages.success(request, text % {"to": user_id})
    else:
        messages.warning(
            request,
            _("The messenger accepts the secret. You have no user ID, so nothing was sent."),
        )
