"""Mapping staff and students to a messenger's user ids.

An id that two people would share belongs to neither, since it may reach the wrong one.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import batched
from typing import Any, NamedTuple

from django.db.models import F, QuerySet
from django.db.models.expressions import RawSQL

from core.campus.bulk import MAX_QUERY_PARAMETERS
from core.campus.models import Student, User
from core.outbox.models import MessengerAccount, MessengerSettings, Notification

NUMBER_PLACEHOLDER = "{number}"
# It admits no separator of a list of ids, and not 企业微信's "@all".
USER_ID_PATTERN = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@-]{0,63}")

type RecipientKey = tuple[str, int]
"""A person's field in `MessengerAccount`, and their primary key."""


class _PersonGroup(NamedTuple):
    account_field: str
    people: QuerySet[Any]
    number_field: str
    id_pattern: str


class UserIdDirectory:
    """The user ids in one messenger of some users, or of the recipients of some notifications."""

    def __init__(
        self, messenger: MessengerSettings, recipients: Iterable[Notification | User]
    ) -> None:
        self._accounts = MessengerAccount.objects.filter(channel=messenger.channel)
        # The username of someone who is known by name only is not a staff number. A student who
        # is not confirmed has a number that only a teacher's gradebook gave.
        staff = User.objects.unmerged().exclude(username=F("name"))
        students = Student.objects.filter(is_confirmed=True)
        self._groups = [
            _PersonGroup("user", staff, "username", messenger.staff_id_pattern),
            _PersonGroup("student", students, "number", messenger.student_id_pattern),
        ]
        user_ids = self._read_user_ids(set(filter(None, map(_get_recipient_key, recipients))))
        owners = user_ids | self._read_user_ids(
            set(self._find_owners(user_ids.values())) - user_ids.keys()
        )
        owner_counts = Counter(map(str.lower, owners.values()))
        self._user_ids: dict[RecipientKey | None, str] = {
            key: user_id
            for key, user_id in user_ids.items()
            if owner_counts[user_id.lower()] == 1 and USER_ID_PATTERN.fullmatch(user_id)
        }

    def get_user_id(self, recipient: Notification | User) -> str:
        """Return the id of a user or of a notification's recipient, or "" if they have none."""
        return self._user_ids.get(_get_recipient_key(recipient), "")

    def _read_user_ids(self, keys: Collection[RecipientKey]) -> dict[RecipientKey, str]:
        user_ids = {}
        for field, people, number_field, pattern in self._groups:
            pks = [pk for key_field, pk in keys if key_field == field]
            if pattern:
                for pk, number in _select_rows(people, "pk", pks, number_field):
                    user_ids[field, pk] = pattern.replace(NUMBER_PLACEHOLDER, number)
            for pk, user_id in _select_rows(self._accounts, field, pks, "messenger_id"):
                user_ids[field, pk] = user_id
        return user_ids

    def _find_owners(self, user_ids: Collection[str]) -> Iterator[RecipientKey]:
        """Yield everyone whose number or listed id could give one of `user_ids`."""
        # Looking up each case uses the indexes, which a case-insensitive lookup would not.
        spellings = {
            spelling for text in user_ids for spelling in (text, text.lower(), text.upper())
        }
        for field, people, number_field, pattern in self._groups:
            prefix, _placeholder, suffix = pattern.partition(NUMBER_PLACEHOLDER)
            numbers = {text[len(prefix) : len(text) - len(suffix)] for text in spellings if pattern}
            for _number, pk in _select_rows(people, number_field, numbers, "pk"):
                yield field, pk
            for _user_id, pk in _select_rows(self._accounts, "messenger_id", spellings, field):
                if pk:
                    yield field, pk


def _get_recipient_key(recipient: Notification | User) -> RecipientKey | None:
    if isinstance(recipient, User):
        return "user", recipient.pk
    if recipient.addressee_id:
        return "user", recipient.addressee_id
    if recipient.student_id and not recipient.is_for_parent:
        return "student", recipient.student_id
    return None


def _select_rows(
    rows: QuerySet[Any], key_field: str, keys: Iterable[Any], value_field: str
) -> Iterator[tuple[Any, Any]]:
    for batch in batched(keys, MAX_QUERY_PARAMETERS, strict=False):
        # With a plain list, the ORM's work on each value takes longer than the query.
        values = RawSQL(", ".join(["%s"] * len(batch)), batch)
        yield from (
            rows.filter(**{f"{key_field}__in": values})
            .order_by()
            .values_list(key_field, value_field)
        )
