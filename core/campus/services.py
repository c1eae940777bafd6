"""The transaction that every change to the roster runs in."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from core.campus.locks import acquire_advisory_lock
from core.campus.models import Role
from core.campus.queries import get_active_users, get_administrators
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText

_LAST_ADMINISTRATOR = Problem(
    TranslatableText(
        N_("This would leave nobody who can sign in for the academic affairs office.")
    ),
    TranslatableText(
        N_("Give that role to someone else first, and wait until they have a password.")
    ),
)


@contextmanager
def lock_roster() -> Iterator[None]:
    """Run the block atomically, serialized with every other change to the roster.

    Raises `InputError` and rolls back if the block removes the office's last member, or the last
    one who can sign in.
    """
    with transaction.atomic():
        acquire_advisory_lock("roster")
        groups = [get_active_users(Role.OFFICE), get_administrators()]
        non_empty_groups = [group for group in groups if group.exists()]
        yield
        if not all(group.exists() for group in non_empty_groups):
            raise InputError([_LAST_ADMINISTRATOR])
