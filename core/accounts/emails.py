"""The text of invitations and password resets."""

from datetime import timedelta

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.accounts.tokens import INVITATION_TOKENS, RESET_TOKENS
from core.campus.models import Student, User
from core.outbox.kinds import KIND_LABELS

type StaffMessage = tuple[User, str, str]
"""A recipient, a subject and a plain-text body."""

KIND_LABELS["invitation"] = gettext_lazy("Invitation to an account")
KIND_LABELS["reset"] = gettext_lazy("Link to reset a password")


def build_invitation(user: User, site_url: str) -> StaffMessage:
    body = _(
        "Dear %(name)s,\n\n"
        "The academic affairs office invites you to Xuejian, its site for teaching evaluation and "
        "mark forecasts. Choose your password here:\n\n%(link)s\n\n"
        "The link works once, within %(days)s days. Afterwards, sign in with your staff number, "
        "%(number)s."
    ) % {
        "name": user,
        "link": site_url + INVITATION_TOKENS.build_path(user),
        "days": INVITATION_TOKENS.lifetime.days,
        "number": user.username,
    }
    return user, _("Your account on Xuejian"), body


def build_password_reset(user: User, site_url: str) -> StaffMessage:
    body = _(
        "Dear %(name)s,\n\n"
        "Someone asked to reset your password on Xuejian. If it was you, choose a new one "
        "here:\n\n%(link)s\n\n"
        "The link works once, within %(hours)s hours. If it was not you, do nothing: your "
        "password stays as it is."
    ) % {
        "name": user,
        "link": site_url + RESET_TOKENS.build_path(user),
        "hours": RESET_TOKENS.lifetime // timedelta(hours=1),
    }
    return user, _("Reset your password on Xuejian"), body


def build_student_link_email(student: Student, url: str, lifetime: timedelta) -> tuple[str, str]:
    """Return the subject and body of the email with a sign-in link that a student requested."""
    body = _(
        "Dear %(name)s,\n\n"
        "Here is your link to sign in to Xuejian:\n\n%(link)s\n\n"
        "It works for %(hours)s hours. Do not forward it. If you did not ask for it, do nothing."
    ) % {"name": student, "link": url, "hours": lifetime // timedelta(hours=1)}
    return _("Your link to sign in to Xuejian"), body
