"""Creating the first administrator through a link that only the server's operator sees."""

from django.conf import settings
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac

from core.accounts.models import SetupLinkUse
from core.campus.models import AuditEvent, Role, User
from core.campus.queries import get_administrators
from core.campus.services import lock_roster
from core.i18n import N_

_TOKEN_SALT = "roster.first_run"  # changing it invalidates a link that was already printed


def get_setup_link() -> str | None:
    """Return the link, or None if somebody can sign in for the office."""
    token = _get_setup_token()
    return token and settings.SITE_URL + reverse("accounts:setup", args=[token])


def is_valid_setup_token(token: str) -> bool:
    expected = _get_setup_token()
    return expected is not None and constant_time_compare(token, expected)


def create_administrator(token: str, username: str, name: str, password: str) -> User | None:
    """Return the new administrator, or None if `token` is invalid.

    If `username` is on the roster already, that person becomes the administrator.
    """
    with lock_roster():
        if not is_valid_setup_token(token):
            return None
        user = User.objects.find_by_staff_number(username) or User(username=username)
        user.name, user.is_active = name, True
        user.set_password(password)
        user.save()
        user.set_roles(user.roles | {Role.OFFICE})
        SetupLinkUse.objects.create()
        AuditEvent.record(user, N_("Became the first administrator."))
    return user


def _get_setup_token() -> str | None:
    if get_administrators().exists():
        return None
    # The use count keeps a used link invalid if the office ever has no administrator again.
    use_count = SetupLinkUse.objects.count()
    return salted_hmac(_TOKEN_SALT, str(use_count), algorithm="sha256").hexdigest()[:32]
