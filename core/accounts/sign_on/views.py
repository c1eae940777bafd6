"""The redirect to a provider, and its callback."""

import secrets

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _
lazy from authlib.integrations.django_client import DjangoIntegration

from core.accounts.backends import STAFF_BACKEND
from core.accounts.sign_on import reauthentication, services
from core.accounts.sign_on.base import ProviderIdentity, SignOnError, build_rejection_error
from core.accounts.sign_on.config import ProviderConfig, get_provider_config
from core.accounts.sign_on.matching import match_person
from core.accounts.students import sessions
from core.campus.models import Student, User


@login_not_required
def start_sign_on(request: HttpRequest, protocol: str) -> HttpResponse:
    """Redirect to the provider. For the office, `?test=1` ends in a report and no new session."""
    config = _get_config_or_404(protocol)
    next_path = request.GET.get("next", "")
    if not (next_path.startswith("/") and url_has_allowed_host_and_scheme(next_path, None)):
        next_path = ""
    is_test = "test" in request.GET and isinstance(request.user, User) and request.user.is_office
    force_login = is_test or reauthentication.is_reauthentication_required(request)
    state = secrets.token_hex(16)
    try:
        login_request = services.create_client(config).build_login_request(state, force_login)
    except SignOnError as error:
        return _redirect_with_error(request, error, next_path, is_test)
    attempt = {"login_request": login_request, "next_path": next_path, "is_test": is_test}
    DjangoIntegration(protocol).set_state_data(request.session, state, attempt)
    return HttpResponseRedirect(login_request["url"])


@login_not_required
def finish_sign_on(request: HttpRequest, protocol: str) -> HttpResponse:
    config = _get_config_or_404(protocol)
    attempts, state = DjangoIntegration(protocol), request.GET.get("state", "")
    if not (attempt := attempts.get_state_data(request.session, state)):
        return _redirect_with_error(request, build_rejection_error())
    attempts.clear_state_data(request.session, state)
    next_path, is_test = attempt["next_path"], attempt["is_test"]
    try:
        client = services.create_client(config)
        identity = client.fetch_identity(request.GET.dict(), attempt["login_request"])
        if is_test:
            response = _render_test_report(request, identity, config)
            return reauthentication.require_reauthentication(response)
        response = _start_session(request, match_person(identity, config), next_path)
    except SignOnError as error:
        response = _redirect_with_error(request, error, next_path, is_test)
        # Otherwise the provider would return the refused person again, with no login page.
        return reauthentication.require_reauthentication(response)
    return reauthentication.clear_reauthentication(response)


def _get_config_or_404(protocol: str) -> ProviderConfig:
    if config := get_provider_config(protocol):
        return config
    raise Http404


def _start_session(request: HttpRequest, person: User | Student, next_path: str) -> HttpResponse:
    is_student_path = next_path.startswith(sessions.STUDENT_PATH)
    if isinstance(person, Student):
        return sessions.start_session(request, person, next_path if is_student_path else "")
    services.activate_account(person)
    auth.login(request, person, STAFF_BACKEND)
    return HttpResponseRedirect(next_path if next_path and not is_student_path else reverse("home"))


def _render_test_report(
    request: HttpRequest, identity: ProviderIdentity, config: ProviderConfig
) -> HttpResponse:
    context: dict[str, object] = {
        "title": _("Result of the trial sign-in"),
        "back": (_("Single sign-on"), reverse("accounts:sign-on-settings")),
        "subject": identity.subject,
        "attributes": [(name, identity.get_values(name)) for name in sorted(identity.attributes)],
    }
    try:
        person = match_person(identity, config)
    except SignOnError as error:
        context["refusal"] = str(error)
    else:
        context["student" if isinstance(person, Student) else "staff_member"] = person
    return render(request, "accounts/sign_on_report.html", context)


def _redirect_with_error(
    request: HttpRequest, error: SignOnError, next_path: str = "", is_test: bool = False
) -> HttpResponse:
    """Show `error` on the sign-in page, which also offers the other ways to sign in."""
    messages.error(request, str(error))
    if is_test:
        return redirect("accounts:sign-on-settings")
    name = "student-sign-in" if next_path.startswith(sessions.STUDENT_PATH) else "sign-in"
    return redirect(reverse(f"accounts:{name}", query={"next": next_path} if next_path else None))
