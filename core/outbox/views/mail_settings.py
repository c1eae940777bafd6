"""The office's mail settings page."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url, get_smtp_config, is_loopback_url
from core.outbox.forms.mail_settings import MailSettingsForm
from core.outbox.models import MailSettings
from core.outbox.services.mail_settings import save_mail_settings, send_test_email
from core.outbox.smtp import DeliveryError
from core.ui.templatetags import render_message


@require_role(Role.OFFICE)
def edit_mail_settings(request: AuthenticatedRequest) -> HttpResponse:
    form = MailSettingsForm(request.POST or None, MailSettings.load())
    if form.is_valid():
        save_mail_settings(form.instance, request.user)
        messages.success(request, _("The settings are saved."))
        if "test" in request.POST:
            _report_test_email(request)
        return redirect("outbox:settings")
    site_url = get_site_url()
    context = {
        "title": _("Mail settings"),
        "form": form,
        "mail_settings": MailSettings.load(),
        "site_url": site_url,
        "is_loopback": is_loopback_url(site_url),
        "is_server_missing": get_smtp_config(MailSettings.load()) is None,
        "is_server_fixed": bool(settings.EMAIL_URL),
    }
    return render(request, "outbox/settings.html", context)


def _report_test_email(request: AuthenticatedRequest) -> None:
    if (config := get_smtp_config(MailSettings.load())) is None:
        messages.warning(request, _("Nothing was sent, since no mail server is in use."))
        return
    try:
        recipient = send_test_email(config, request.user)
    except DeliveryError as error:
        messages.error(request, render_message(error.reason))
    else:
        text = _("The server took a test message for %(to)s.")
        messages.success(request, text % {"to": recipient})
