"""The office's settings page for single sign-on."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from core.accounts.models import SignOnProtocol, SignOnProvider
from core.accounts.sign_on import services
from core.accounts.sign_on.base import SignOnError
from core.accounts.sign_on.config import get_callback_url, get_provider_config
from core.accounts.sign_on.forms import SignOnProviderForm
from core.campus.models import Role, Student, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url, is_loopback_url


@require_role(Role.OFFICE)
def edit_sign_on_settings(request: AuthenticatedRequest) -> HttpResponse:
    panels = []
    for protocol in SignOnProtocol:
        data = request.POST if protocol in request.POST else None
        form = SignOnProviderForm(data, SignOnProvider.load(protocol))
        if form.is_valid():
            services.save_provider(form.instance, request.user)
            messages.success(request, _("The settings are saved."))
            _report_connection(request, protocol)
            return redirect("accounts:sign-on-settings")
        panels.append(
            {
                "protocol": protocol,
                "form": form,
                "config": get_provider_config(protocol),
                "callback_url": get_callback_url(protocol),
            }
        )
    site_url = get_site_url()
    staff_numbers = User.objects.unmerged().values("username")
    context = {
        "title": _("Single sign-on"),
        "lead": _("Staff and students on the roster sign in with their campus account."),
        "panels": panels,
        "site_url": site_url,
        "is_loopback": is_loopback_url(site_url),
        "shared_number_count": Student.objects.filter(number__in=staff_numbers).count(),
    }
    return render(request, "accounts/sign_on_settings.html", context)


def _report_connection(request: HttpRequest, protocol: SignOnProtocol) -> None:
    if config := get_provider_config(protocol):
        try:
            services.create_client(config).check_connection()
        except SignOnError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, _("The connection works."))
