"""A person's name that a file splits into a given-name and a family-name column."""

import re
from collections.abc import Sequence

from core.i18n import N_
from core.spreadsheets.column_specs import ColumnType, define_column

GIVEN_NAME = define_column(
    "given_name",
    N_("Given name"),
    ColumnType.NAME,
    "名 FirstName GivenName GivenNames Forename Forenames StudentFirstName LegalFirstName "
    "StudentGivenName StudentForename FName",
    "First OtherNames",
)
FAMILY_NAME = define_column(
    "family_name",
    N_("Family name"),
    ColumnType.NAME,
    "姓 姓氏 LastName FamilyName Surname StudentLastName LegalLastName StudentFamilyName "
    "StudentSurname LName",
    "Last",
)

_HAN_OR_HANGUL = re.compile(r"[\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]+")


def join_name(given_name: str, family_name: str) -> str:
    """Return the full name in the order of its script: 张三, but Ada Lovelace."""
    if _HAN_OR_HANGUL.fullmatch(family_name + given_name):
        return family_name + given_name
    return f"{given_name} {family_name}".strip()


def join_names(parts: Sequence[tuple[str, str, str]], *, has_given_names: bool) -> list[str]:
    """Return a full name for each (name, given name, family name)."""
    if has_given_names:
        return [name or join_name(given, family) for name, given, family in parts]
    # Beside "Surname", a "Name" column holds given names unless it repeats every surname.
    if all(family.casefold() in name.casefold() for name, _given, family in parts):
        return [name for name, _given, _family in parts]
    return [join_name(name, family) for name, _given, family in parts]
