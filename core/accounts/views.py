from http import HTTPStatus
from typing import Any

from django.contrib import auth, messages
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.debug import sensitive_post_parameters

from core.accounts import first_run, services, tokens
from core.accounts.backends import STAFF_BACKEND
from core.accounts.forms import (
    ChangePasswordForm,
    NewPasswordForm,
    PasswordResetRequestForm,
    SetupForm,
    SignInForm,
)
from core.accounts.sign_on.config import get_sign_on_links
from core.accounts.sign_on.reauthentication import require_reauthentication
from core.campus.models import User
from core.campus.permissions import AuthenticatedRequest
from core.campus.queries import get_administrators
from core.outbox.config import has_enabled_channel


class SignInView(LoginView):
    template_name = "accounts/sign_in.html"
    form_class = SignInForm
    extra_context = {"has_administrator": lambda: get_administrators().exists()}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        links = get_sign_on_links(self.get_redirect_url())
        return super().get_context_data(sign_on_links=links, **kwargs)


class SignOutView(LogoutView):
    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return require_reauthentication(super().post(request, *args, **kwargs))


@login_not_required
@sensitive_post_parameters()
def create_first_administrator(request: HttpRequest, token: str) -> HttpResponse:
    if not first_run.is_valid_setup_token(token):
        return _render_invalid_link(request)
    form = SetupForm(User(), request.POST or None)
    if not form.is_valid():
        context = {
            "title": _("Create the first administrator"),
            "lead": _("This account belongs to the academic affairs office and invites the rest."),
            "form": form,
        }
        return render(request, "accounts/choose_password.html", context)
    values = (form.cleaned_data[name] for name in ("username", "name", "new_password1"))
    return _sign_in_and_redirect(request, first_run.create_administrator(token, *values))


@login_not_required
@sensitive_post_parameters()
def choose_password(request: HttpRequest, pk: int, token: str) -> HttpResponse:
    if not (user := tokens.get_token_user(pk, token)):
        return _render_invalid_link(request)
    form = NewPasswordForm(user, request.POST or None)
    if not form.is_valid():
        lead = _("%(name)s, you will sign in with it and with your staff number, %(number)s.")
        context = {
            "title": _("Choose your password"),
            "lead": lead % {"name": user, "number": user.username},
            "form": form,
        }
        return render(request, "accounts/choose_password.html", context)
    password = form.cleaned_data["new_password1"]
    return _sign_in_and_redirect(request, tokens.redeem_token(pk, token, password))


@login_not_required
def request_reset(request: HttpRequest) -> HttpResponse:
    form, can_notify = PasswordResetRequestForm(request.POST or None), has_enabled_channel()
    if not (can_notify and form.is_valid()):
        return render(request, "accounts/reset.html", {"form": form, "can_notify": can_notify})
    services.request_password_reset(form.cleaned_data["username"])
    text = _(
        "If that account has a password, a link is sent to its email address or campus messenger, "
        "at most %(count)s times a day. If none arrives, ask the academic affairs office for one."
    )
    messages.info(request, text % {"count": services.MAX_RESETS_PER_DAY})
    return redirect("accounts:sign-in")


@sensitive_post_parameters()
def change_password(request: AuthenticatedRequest) -> HttpResponse:
    has_password = request.user.has_usable_password()
    # The office needs a password for when the provider is down. For others, one would only keep
    # the account open after the provider has closed theirs.
    if not (has_password or request.user.is_office):
        return render(request, "accounts/no_password.html", {"title": _("Change password")})
    form_class = ChangePasswordForm if has_password else NewPasswordForm
    form = form_class(request.user, request.POST or None)
    if not form.is_valid():
        title = _("Change password") if has_password else _("Choose your password")
        return render(request, "ui/form.html", {"title": title, "form": form})
    services.change_password(request.user, form.cleaned_data["new_password1"])
    auth.update_session_auth_hash(request, request.user)
    messages.success(request, _("Your password is changed, and you are signed out elsewhere."))
    return redirect("home")


def _sign_in_and_redirect(request: HttpRequest, user: User | None) -> HttpResponse:
    """Sign `user` in. None means that a concurrent request used the link first."""
    if user is None:
        return _render_invalid_link(request)
    auth.login(request, user, STAFF_BACKEND)
    return redirect("home")


def _render_invalid_link(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/invalid_link.html", status=HTTPStatus.NOT_FOUND)
