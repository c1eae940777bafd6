"""Who may change which part of the roster."""

from django.utils.translation import gettext as _

from core.campus.models import College, Role, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError, InputError, Problem
from core.i18n import N_, TranslatableText

OFFICE_ONLY_STAFF_FIELDS = ("email", "roles")
"""College staff set neither: whoever sets an address receives that person's password links."""

_NO_COLLEGE = TranslatableText(N_("Your account has no college yet. Ask the office to set it."))


def get_writable_college(user: User | None) -> College | None:
    """Return the one college that `user` may import into, or None for all of them.

    A `user` of None is the command line. Raises `InputError` for college staff with no college.
    """
    if user is None or user.is_office:
        return None
    if not user.college:
        raise InputError([Problem(_NO_COLLEGE)])
    return user.college


def check_can_edit(actor: User) -> None:
    """Raise `PermissionDenied` unless `actor` may add, change, delete and merge records."""
    check_role(actor, Role.OFFICE)


def check_can_merge_staff(actor: User, source: User, target: User) -> None:
    check_can_edit(actor)
    if actor in (source, target):  # a merge moves ratings, and so changes a result
        raise ActionNotAllowedError(
            _("Nobody may change their own result. Ask a colleague in the office.")
        )
