"""Finding the member of staff or the student whom a provider has authenticated."""

import re

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from core.accounts.sign_on.base import ProviderIdentity, SignOnError
from core.accounts.sign_on.config import ProviderConfig
from core.campus.models import Student, User
from core.campus.staff_numbers import get_staff_number
from core.outbox.enrollment_status import is_inactive_status


def match_person(identity: ProviderIdentity, config: ProviderConfig) -> User | Student:
    """Return the one active person on the roster whom `identity` means, or raise `SignOnError`."""
    number = _get_number(identity, config)
    candidates: list[User | Student] = []
    if _has_type(identity, config, config.staff_types):
        candidates += _find_by_number(User.objects.unmerged(), "username", number) or (
            _find_merged_staff(number)
        )
    if _has_type(identity, config, config.student_types):
        candidates += _find_by_number(Student.objects.all(), "number", number)

    # People who cannot sign in count here, or they could open the other person's account.
    if len(candidates) > 1:
        text = _(
            "More than one person has the number %(number)s, and the campus sign-in service did "
            "not say which you are. Sign in another way, or ask the academic affairs office."
        )
    elif not candidates or not _is_on_roster(candidates[0]):
        text = _("%(number)s is not on this site's roster. Ask the academic affairs office.")
    elif not _is_active(candidates[0]):
        raise build_inactive_error(number)
    else:
        return candidates[0]
    raise SignOnError(text % {"number": number})


def build_inactive_error(number: str) -> SignOnError:
    text = _("%(number)s is deactivated or no longer enrolled. Ask the academic affairs office.")
    return SignOnError(text % {"number": number})


def split_types(text: str) -> set[str]:
    """Return the case-folded items of a list that is separated by commas of either width."""
    return {item.strip().casefold() for item in re.split("[,，、]", text)} - {""}


def _get_number(identity: ProviderIdentity, config: ProviderConfig) -> str:
    values = identity.get_values(config.id_attribute) if config.id_attribute else [identity.subject]
    if len(values) != 1 or not values[0].isprintable():
        text = _(
            "The campus sign-in service did not give exactly one staff or student number. Ask the "
            "academic affairs office."
        )
        raise SignOnError(text)
    return values[0]


def _has_type(identity: ProviderIdentity, config: ProviderConfig, types: str) -> bool:
    """Return True if `identity` has one of `types`, or if no type attribute is configured."""
    values = {value.casefold() for value in identity.get_values(config.type_attribute)}
    return not config.type_attribute or not values.isdisjoint(split_types(types))


def _find_by_number[P: (User, Student)](people: QuerySet[P], field: str, number: str) -> list[P]:
    """Return the people whose `field` equals `number`, or else differs from it only in case.

    `core.identifiers` is too lenient here: 0123 and 123 can be two accounts at the provider.
    """
    exact_matches = list(people.filter(**{field: number}))
    if exact_matches or number.isdigit() or not number.isascii():
        return exact_matches
    return list(people.filter(**{f"{field}__iexact": number}))


def _find_merged_staff(number: str) -> list[User]:
    """Return one merged duplicate whose number was `number`, if there is any."""
    merged = User.objects.filter(merged_into__isnull=False, username__istartswith=f"{number} #")
    return list(merged[:1])


def _is_on_roster(person: User | Student) -> bool:
    if isinstance(person, Student):
        return person.is_confirmed
    return person.merged_into_id is None and bool(get_staff_number(person))


def _is_active(person: User | Student) -> bool:
    return person.is_active if isinstance(person, User) else not is_inactive_status(person.status)
