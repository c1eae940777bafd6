"""Usernames that are not staff numbers.

Staff who are known by name only have the name as their username until a file gives their number.
A merged duplicate has its former number with a suffix.
"""

from collections import Counter
from collections.abc import Mapping

from django.db.models import F

from core.campus.models import AccountState, User
from core.i18n import N_, TranslatableText

_RETIRED_NUMBER_LENGTH = 130  # leaves room for a suffix within the 150 characters of a username


def get_staff_number(user: User) -> str:
    """Return the user's staff number, or "" if they are known by name only."""
    return "" if user.username == user.name else user.username


def format_retired_number(user: User) -> str:
    """Return the username for a merged duplicate, which frees its number for another person."""
    return f"{user.username[:_RETIRED_NUMBER_LENGTH]} #{user.pk}"


def get_merged_staff_numbers() -> dict[str, str]:
    """Map the number that each merged duplicate had to the number of the record that was kept."""
    merged = User.objects.exclude(merged_into=None).order_by("pk")
    numbers = merged.values_list("username", "merged_into__username")
    return {retired.rpartition(" #")[0]: kept for retired, kept in numbers}


def find_unnumbered_users(names_by_number: Mapping[str, str]) -> dict[str, User]:
    """Return the pending users who are known by name only, by the number that a file gives them.

    A number is matched only if nobody has it and its name is unique in `names_by_number`.
    """
    name_counts = Counter(names_by_number.values())
    used_numbers = set(User.objects.values_list("username", flat=True))
    numbers_by_name = {
        name: number
        for number, name in names_by_number.items()
        if name_counts[name] == 1 and number not in used_numbers
    }
    unnumbered = User.objects.filter(username=F("name"), account_state=AccountState.PENDING)
    return {numbers_by_name[user.name]: user for user in unnumbered if user.name in numbers_by_name}


def assign_staff_numbers(names_by_number: Mapping[str, str]) -> list[User]:
    """Store the numbers that `find_unnumbered_users` matches, and return those users."""
    users = find_unnumbered_users(names_by_number)
    for number, user in users.items():
        user.username = number
    User.objects.bulk_update(users.values(), ["username"])
    return list(users.values())


def describe_assignment(users: list[User]) -> TranslatableText:
    text = N_("Teachers known by name only who get their staff number: %(count)s.")
    return TranslatableText(text, {"count": len(users)})
