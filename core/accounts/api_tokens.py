"""Creating, checking, throttling and revoking API tokens."""

import secrets
from datetime import timedelta

from django.db import transaction
from django.db.models import Count, F, Q
from django.utils import timezone
from django.utils.translation import gettext as _

from core.accounts.models import ApiToken, hash_token
from core.campus.models import AuditEvent, Role, User
from core.campus.permissions import check_role
from core.campus.services import lock_roster
from core.exceptions import ActionNotAllowedError
from core.i18n import N_

MAX_LIFETIME_DAYS = 365
MAX_REQUESTS_PER_MINUTE = 300
EXPIRY_NOTICE_DAYS = 14
_TOKEN_BYTES = 20  # as hex, which the log formatter redacts


def create_token(
    owner: User,
    actor: User | None,
    *,
    name: str = "",
    is_read_only: bool = False,
    lifetime_days: int = MAX_LIFETIME_DAYS,
) -> str:
    """Store a token's hash and return the token. An `actor` of None is the command line."""
    if actor:
        check_role(actor, Role.OFFICE)
    secret = f"xj_{secrets.token_hex(_TOKEN_BYTES)}"
    with lock_roster():  # a concurrent deactivation or merge would miss the new token
        if not User.objects.filter(pk=owner.pk, is_active=True).exists():
            text = _("%(number)s is deactivated, and cannot have a token.")
            raise ActionNotAllowedError(text % {"number": owner.username})
        token = ApiToken.objects.create(
            owner=owner,
            name=name,
            digest=hash_token(secret),
            is_read_only=is_read_only,
            expires=timezone.now() + timedelta(days=lifetime_days),
        )
        text = N_("Created API token %(id)s for %(person)s.")
        AuditEvent.record(actor, text, id=token.pk, person=owner.username)
    return secret


@transaction.atomic
def revoke_token(token: ApiToken, actor: User | None) -> None:
    if actor:
        check_role(actor, Role.OFFICE)
    if ApiToken.objects.filter(pk=token.pk).delete()[0]:
        text = N_("Revoked API token %(id)s of %(person)s.")
        AuditEvent.record(actor, text, id=token.pk, person=token.owner.username)


def find_token(secret: str) -> ApiToken | None:
    """Return the token of an active owner that has this `secret`, even if it has expired."""
    tokens = ApiToken.objects.filter(digest=hash_token(secret), owner__is_active=True)
    return tokens.select_related("owner").first()


def consume_request_quota(token: ApiToken) -> bool:
    """Count one request in the current minute. Return False if `token` has none left.

    The counter is a conditional update of the token's row, so all processes share it.
    """
    minute = timezone.now().replace(second=0, microsecond=0)
    row = ApiToken.objects.filter(pk=token.pk)
    if token.last_used != minute:
        row.exclude(last_used__gte=minute).update(last_used=minute, request_count=0)
    elif token.request_count >= MAX_REQUESTS_PER_MINUTE:
        return False  # without taking SQLite's write lock
    within_limit = row.filter(request_count__lt=MAX_REQUESTS_PER_MINUTE)
    return bool(within_limit.update(request_count=F("request_count") + 1))


def get_token_summary() -> dict[str, int]:
    """Return the numbers of valid tokens, and of those that expire in `EXPIRY_NOTICE_DAYS`."""
    now = timezone.now()
    expires_soon = Q(expires__lt=now + timedelta(days=EXPIRY_NOTICE_DAYS))
    return ApiToken.objects.filter(expires__gt=now).aggregate(
        valid_count=Count("pk"), expiring_count=Count("pk", filter=expires_soon)
    )
