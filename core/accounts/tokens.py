"""Tokens for choosing a password. Each works once, since it is derived from the old password."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.db import transaction
from django.urls import reverse
from django.utils import timezone
from django.utils.http import base36_to_int

from core.accounts.lockout import clear_lockout
from core.campus.models import AuditEvent, User
from core.i18n import N_


class PasswordLinkGenerator(PasswordResetTokenGenerator):
    def __init__(self, key_salt: str, lifetime: timedelta) -> None:
        super().__init__()
        self.key_salt = key_salt
        self.lifetime = lifetime

    def build_path(self, user: User) -> str:
        return reverse("accounts:choose-password", args=[user.pk, self.make_token(user)])

    def is_valid_token(self, user: User, token: str) -> bool:
        if not (user.is_active and self.check_token(user, token)):
            return False
        age_seconds = self._num_seconds(self._now()) - base36_to_int(token.partition("-")[0])
        return age_seconds <= self.lifetime.total_seconds()

    def _now(self) -> datetime:
        # Django uses local time, which jumps when daylight saving or the time zone changes.
        return timezone.now().replace(tzinfo=None)


# Changing a salt invalidates the links in mail that was already sent.
INVITATION_TOKENS = PasswordLinkGenerator(
    "roster.links.invitation", timedelta(seconds=settings.PASSWORD_RESET_TIMEOUT)
)
RESET_TOKENS = PasswordLinkGenerator("roster.links.reset", timedelta(hours=2))


def get_token_user(pk: int, token: str) -> User | None:
    """Return the user with this `pk` if `token` is a valid invitation or reset token of theirs."""
    user = User.objects.filter(pk=pk).first()
    generators = (INVITATION_TOKENS, RESET_TOKENS)
    if user and any(generator.is_valid_token(user, token) for generator in generators):
        return user
    return None


@transaction.atomic
def redeem_token(pk: int, token: str, password: str) -> User | None:
    """Set the user's password and return the user, or return None if `token` is invalid."""
    # Of two concurrent requests, the second waits for this lock and then finds the token invalid.
    list(User.objects.select_for_update(no_key=True).filter(pk=pk))
    if user := get_token_user(pk, token):
        user.set_password(password)
        user.save(update_fields=["password", "account_state"])
        clear_lockout(user)
        AuditEvent.record(user, N_("Chose a password through a link."))
    return user
