"""Matching the counsellors of a students file to staff. A wrong match would expose marks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from core.campus.models import Role
from core.i18n import N_, TranslatableText
from core.uploads.identities import PersonReference
from roster.importers.bulk import Row
from roster.importers.context import ImportContext, reject_rows
from roster.importers.staff import ensure_staff, read_stored_staff
from roster.parsers.students import StudentRow

_AMBIGUOUS = TranslatableText(N_("This counsellor could be more than one person."))
_ADD_NUMBERS = TranslatableText(N_("Give their staff number, in a column headed 辅导员工号."))
_CONFLICTING = TranslatableText(
    N_("This counsellor's name differs from the staff list, or their details differ between rows.")
)
_CHECK_DETAILS = TranslatableText(N_("Check the staff number, the name and the address."))
_UNNUMBERED = N_(
    "New counsellors with no staff number: %(count)s. Their name stands in for it until the "
    "office corrects it."
)


class CounsellorReference(NamedTuple):
    number: str
    name: str
    email: str


def resolve_counsellors(rows: Sequence[StudentRow], context: ImportContext) -> list[int | None]:
    """Return the primary key of each row's counsellor, creating those who are new."""
    references = [
        CounsellorReference(
            row.counsellor_id or "", row.counsellor_name or "", row.counsellor_email or ""
        )
        for row in rows
    ]
    example_rows = dict(zip(references, rows, strict=True))
    example_rows.pop(CounsellorReference("", "", ""), None)
    stored = read_stored_staff()
    numbers = _resolve_numbers(example_rows, stored, context)

    references_by_number = defaultdict(list)
    for reference, number in numbers.items():
        references_by_number[number].append(reference)
    people = {
        number: _combine_references(number, group, stored)
        for number, group in references_by_number.items()
    }
    conflicting = [
        (row, " ".join(reference))
        for reference, row in example_rows.items()
        if not people[numbers[reference]]
    ]
    reject_rows(conflicting, _CONFLICTING, _CHECK_DETAILS)

    unnumbered = {number for reference, number in numbers.items() if not reference.number}
    context.changeset.add_note(_UNNUMBERED, len(unnumbered - stored.keys()))
    pks = ensure_staff(filter(None, people.values()), Role.COUNSELLOR, context)
    return [pks[numbers[reference]] if any(reference) else None for reference in references]


def _resolve_numbers(
    example_rows: dict[CounsellorReference, StudentRow],
    stored: dict[str, Row],
    context: ImportContext,
) -> dict[CounsellorReference, str]:
    """Return each reference's staff number. Raises `InputError` if one is ambiguous."""
    resolved_ids = context.resolve_staff_ids(
        PersonReference(reference.number, reference.name, row.sheet, row.cell)
        for reference, row in example_rows.items()
    )
    numbers = {
        reference: resolved_ids.get(reference.number) or _match_by_name(reference, stored)
        for reference in example_rows
    }
    ambiguous = [
        (row, reference.name or reference.email)
        for reference, row in example_rows.items()
        if not numbers[reference]
    ]
    reject_rows(ambiguous, _AMBIGUOUS, _ADD_NUMBERS)
    return numbers


def _match_by_name(reference: CounsellorReference, stored: dict[str, Row]) -> str:
    """Return the number of the one matching person, a placeholder if none matches, or else ""."""
    field, text = ("name", reference.name) if reference.name else ("email", reference.email)
    matches = [person for person in stored.values() if person[field] == text]
    if not matches:
        return text
    if reference.email:
        same_address = [person for person in matches if person["email"].lower() == reference.email]
        matches = same_address or [person for person in matches if not person["email"]]
    matches = [person for person in matches if Role.COUNSELLOR in person["roles"]] or matches
    return matches[0]["username"] if len(matches) == 1 else ""


def _combine_references(
    number: str, references: list[CounsellorReference], stored: dict[str, Row]
) -> Row | None:
    """Return one staff row, or None if the names or the addresses conflict."""
    stored_name = stored.get(number, {}).get("name", "")
    names = {stored_name, *(reference.name for reference in references)} - {""}
    emails = {reference.email for reference in references} - {""}
    if len(names) > 1 or len(emails) > 1:
        return None
    return {"username": number, "name": "".join(names), "email": "".join(emails)}
