"""Invitations, password resets and changes, and deactivation."""

from collections.abc import Sequence
from datetime import timedelta

from django.contrib.auth.hashers import make_password
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.accounts import emails
from core.accounts.models import ApiToken
from core.accounts.tokens import INVITATION_TOKENS
from core.campus.models import AccountState, AuditEvent, Role, User
from core.campus.permissions import check_role
from core.campus.services import lock_roster
from core.i18n import N_
from core.outbox.config import get_site_url
from core.outbox.models import DISPATCHED_STATUSES, Notification, NotificationStatus
from core.outbox.services.staff import notify_staff, use_mail_language

# Anyone can request anyone's reset, so this bounds the mail that a stranger can cause.
MAX_RESETS_PER_DAY = 3
MIN_INVITATION_INTERVAL = timedelta(minutes=10)  # covers a double click, and two clerks at once


def get_pending_users() -> QuerySet[User]:
    return User.objects.filter(account_state=AccountState.PENDING, is_active=True)


def create_password_links(users: Sequence[User], actor: User) -> list[str]:
    """Return an invitation link for each of `users`, and record that in the audit log."""
    check_role(actor, Role.OFFICE)
    if len(users) == 1:
        text = N_("Made a password link for %(person)s.")
        AuditEvent.record(actor, text, person=users[0].username)
    else:
        AuditEvent.record(actor, N_("Downloaded invitations: %(count)s."), count=len(users))
    site_url = get_site_url()
    return [site_url + INVITATION_TOKENS.build_path(user) for user in users]


def send_invitations(users: QuerySet[User], actor: User) -> int:
    """Queue invitations and return their number.

    Users with no valid address, or with an invitation in the last `MIN_INVITATION_INTERVAL`, get
    none.
    """
    check_role(actor, Role.OFFICE)
    with lock_roster(), use_mail_language():
        recent = _get_recent_notifications("invitation", MIN_INVITATION_INTERVAL).filter(
            status__in=[NotificationStatus.WAITING, *DISPATCHED_STATUSES]
        )
        recipients = users.filter(is_active=True).exclude(pk__in=recent.values("addressee"))
        site_url = get_site_url()
        messages = (emails.build_invitation(user, site_url) for user in recipients)
        notifications = notify_staff("invitation", messages, secret=True)
        statuses = [notification.status for notification in notifications]
        if count := statuses.count(NotificationStatus.WAITING):
            AuditEvent.record(actor, N_("Queued invitations for mailing: %(count)s."), count=count)
    return count


@transaction.atomic
def request_password_reset(staff_number: str) -> None:
    """Mail a reset link if `staff_number` has an activated account with a password.

    It returns nothing, so that no page can reveal who has an account.
    """
    user = User.objects.find_by_staff_number(staff_number)
    if not (user and user.is_active and user.is_activated and user.has_usable_password()):
        return
    # The lock keeps concurrent requests from each counting fewer resets than the limit.
    user = User.objects.select_for_update(no_key=True).get(pk=user.pk)
    resets = _get_recent_notifications("reset", timedelta(days=1)).filter(addressee=user)
    if resets.count() < MAX_RESETS_PER_DAY:
        with use_mail_language():
            notify_staff("reset", [emails.build_password_reset(user, get_site_url())], secret=True)


@transaction.atomic
def change_password(user: User, password: str) -> None:
    user.set_password(password)
    user.save(update_fields=["password"])
    AuditEvent.record(user, N_("Changed their password."))


def deactivate_user(user: User, actor: User) -> None:
    """End the user's sessions, links and tokens. Raises `InputError` for the last administrator."""
    check_role(actor, Role.OFFICE)
    with lock_roster():
        # Sessions and links are signed with the password, so reactivation revives none of them.
        if User.objects.filter(pk=user.pk, is_active=True).update(
            is_active=False, account_state=AccountState.PENDING, password=make_password(None)
        ):
            ApiToken.objects.filter(owner=user).delete()
            AuditEvent.record(actor, N_("Deactivated %(person)s."), person=user.username)


@transaction.atomic
def reactivate_user(user: User, actor: User) -> None:
    check_role(actor, Role.OFFICE)
    if User.objects.unmerged().filter(pk=user.pk, is_active=False).update(is_active=True):
        AuditEvent.record(actor, N_("Reactivated %(person)s."), person=user.username)


def _get_recent_notifications(kind: str, max_age: timedelta) -> QuerySet[Notification]:
    return Notification.objects.filter(kind=kind, created__gt=timezone.now() - max_age)
