"""Storing staff, from their own file and as the other files refer to them."""

from collections.abc import Iterable, Mapping
from typing import Any

from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from core.campus import role_changes
from core.campus.models import Role, User
from core.campus.staff_numbers import assign_staff_numbers, describe_assignment
from core.i18n import N_
from core.spreadsheets import Book, ParseOptions
from core.uploads.importers import TemplateTable, register_importer
from core.uploads.models import Upload
from roster.importers.base import RosterImporter
from roster.importers.bulk import STAFF, Row
from roster.importers.context import ImportContext
from roster.parsers.records import ParsedRecords
from roster.parsers.staff import StaffRow, build_template, read_staff
from roster.permissions import OFFICE_ONLY_STAFF_FIELDS

_DROPPED_FIELD_NOTES = {
    "email": N_("Only the office sets the addresses of staff. Addresses left out: %(count)s."),
    "roles": N_("Only the office gives roles. People whose roles stay as they are: %(count)s."),
}


@register_importer
class StaffImporter(RosterImporter[StaffRow]):
    name = "staff"
    title = _("Staff")
    description = _(
        "A row for each person: staff number and name, and if you like college, email, job title "
        "and roles. New people with no role become teachers. A blank cell changes nothing."
    )

    def build_template(self, options: Mapping[str, Any]) -> TemplateTable:
        return build_template()

    def parse_file(
        self, book: Book, options: ParseOptions, upload: Upload
    ) -> ParsedRecords[StaffRow]:
        return read_staff(book, options)

    def store_rows(self, rows: list[StaffRow], context: ImportContext) -> None:
        rows = context.resolve_people(User, rows, "staff_id")
        names = {row.staff_id: row.name for row in rows}
        if not context.college and (numbered_users := assign_staff_numbers(names)):
            context.result.changes.append(describe_assignment(numbered_users))
            context.result.undo_data["numbered"] = [
                (user.pk, user.username) for user in numbered_users
            ]
        college_ids = context.resolve_colleges(STAFF, [(row, row.staff_id) for row in rows])
        people = [
            {
                "username": row.staff_id,
                "name": row.name,
                "email": row.email,
                "title": row.title,
                "college_id": college_id,
                "roles": sorted(row.roles or ()),
            }
            for row, college_id in zip(rows, college_ids, strict=True)
        ]
        _store_staff(people, read_stored_staff(), Role.TEACHER, context)

    def get_result_url(self, upload: Upload) -> str:
        return reverse("roster:people")


def ensure_staff(people: Iterable[Row], role: Role, context: ImportContext) -> dict[str, int]:
    """Create those of `people` who are new, add `role`, and return primary keys by staff number."""
    stored = read_stored_staff()
    rows = []
    for person in people:
        existing = stored.get(person["username"])
        roles = sorted({*existing["roles"], role.value}) if existing else []
        # College staff may refer to a person of another college, but not rename them.
        name = "" if existing and context.college else person.get("name")
        rows.append(person | {"name": name, "roles": roles})
    return _store_staff(rows, stored, role, context)


def read_stored_staff() -> dict[str, Row]:
    """Return the rows of all staff by staff number, without the merged duplicates."""
    return {person["username"]: person for person in STAFF.read_rows(merged_into=None).values()}


def _store_staff(
    people: list[Row], stored: dict[str, Row], default_role: Role, context: ImportContext
) -> dict[str, int]:
    defaults: Row = {"roles": [default_role.value]}
    if context.college:
        defaults["college_id"] = context.college.pk
        _drop_office_only_fields(people, stored, STAFF.build_default_row() | defaults, context)
    pks = context.changeset.merge_rows(STAFF, people, defaults)
    changes = [
        change
        for person in people
        if person.get("roles")
        for change in _diff_roles(person, stored, default_role)
    ]
    role_changes.audit_role_changes(context.upload.owner, changes)
    context.result.changes += role_changes.summarize_role_changes(changes)
    return pks


def _drop_office_only_fields(
    people: list[Row], stored: dict[str, Row], default_row: Row, context: ImportContext
) -> None:
    """Remove those fields from `people`, and note how many values they would have changed."""
    for field in OFFICE_ONLY_STAFF_FIELDS:
        dropped_count = 0
        for person in people:
            requested = person.pop(field, None)
            if requested and requested != stored.get(person["username"], default_row)[field]:
                dropped_count += 1
        context.changeset.add_note(_DROPPED_FIELD_NOTES[field], dropped_count)


def _diff_roles(
    person: Row, stored: dict[str, Row], default_role: Role
) -> list[role_changes.RoleChange]:
    """Return the person's role changes. A new person's `default_role` does not count as one."""
    existing = stored.get(person["username"])
    old_roles = existing["roles"] if existing else {default_role.value} & {*person["roles"]}
    return role_changes.diff_roles(person["username"], old_roles, person["roles"])
