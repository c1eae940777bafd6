"""The roster's tables as dicts, which are read, compared and written in bulk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from operator import itemgetter
from typing import Any

from django.db.models import Model

from core.campus.bulk import MAX_QUERY_PARAMETERS, insert_rows
from core.campus.models import College, Course, RoleGrant, Student, TeachingClass, User
from core.i18n import N_

type Row = dict[str, Any]


@dataclass(frozen=True)
class ToManyRelation:
    """A to-many relation, such as a user's roles. A row holds it under `name`, as a sorted list."""

    name: str
    model: type[Model]
    owner_field: str
    value_field: str

    def replace_values(self, values_by_owner: Mapping[int, Sequence[Any]]) -> None:
        for owners in batched(values_by_owner, MAX_QUERY_PARAMETERS, strict=False):
            self.model._default_manager.filter(**{f"{self.owner_field}__in": owners}).delete()
        rows = [
            {self.owner_field: owner, self.value_field: value}
            for owner, values in values_by_owner.items()
            for value in values
        ]
        insert_rows(self.model, rows)


@dataclass(frozen=True)
class BulkTable:
    name: str
    """Its key in `Upload.undo_data`."""
    model: type[Model]
    key_fields: tuple[str, ...]
    value_fields: tuple[str, ...]
    """Undo data holds hashes of these fields, so changing them needs a migration."""
    created_text: str
    changed_text: str = ""
    relation: ToManyRelation | None = None

    @cached_property
    def get_key(self) -> itemgetter[Any]:
        return itemgetter(*self.key_fields)

    @cached_property
    def model_fields(self) -> dict[str, Any]:
        names = self.key_fields + self.value_fields
        return {name: self.model._meta.get_field(name) for name in names}

    def build_default_row(self) -> Row:
        row = {name: field.get_default() for name, field in self.model_fields.items()}
        return row | ({self.relation.name: []} if self.relation else {})

    def read_rows(self, **lookups: Any) -> dict[int, Row]:
        """Return the stored rows that match `lookups`, by primary key."""
        stored = self.model._default_manager.filter(**lookups).order_by()
        rows = {row.pop("pk"): row for row in stored.values("pk", *self.model_fields)}
        if relation := self.relation:
            for row in rows.values():
                row[relation.name] = []
            links = relation.model._default_manager.filter(
                **{f"{relation.owner_field}__in": stored.values("pk")}
            )
            for owner, value in sorted(
                links.values_list(relation.owner_field, relation.value_field)
            ):
                if owner in rows:  # on PostgreSQL, a row may have been added since the first query
                    rows[owner][relation.name].append(value)
        return rows

    def write_rows(self, rows: Sequence[Row], **lookups: Any) -> list[int]:
        """Create or overwrite `rows`, which all match `lookups`, and return their primary keys."""
        if not rows:
            return []
        insert_rows(
            self.model, rows, unique_fields=self.key_fields, update_fields=list(self.model_fields)
        )
        stored = self.model._default_manager.filter(**lookups).order_by()
        pks_by_key = {self.get_key(row): row["pk"] for row in stored.values("pk", *self.key_fields)}
        pks = [pks_by_key[self.get_key(row)] for row in rows]
        if relation := self.relation:
            relation.replace_values(
                {pk: row[relation.name] for pk, row in zip(pks, rows, strict=True)}
            )
        return pks

    def set_confirmed(self, pks: Sequence[int], is_confirmed: bool) -> None:
        for batch in batched(pks, MAX_QUERY_PARAMETERS, strict=False):
            self.model._default_manager.filter(pk__in=batch).update(is_confirmed=is_confirmed)


COLLEGES = BulkTable("colleges", College, ("name",), (), N_("Colleges created: %(count)s."))
STAFF = BulkTable(
    "staff",
    User,
    ("username",),
    ("name", "email", "title", "college_id"),
    N_("Staff created: %(count)s."),
    N_("Staff changed: %(count)s."),
    ToManyRelation("roles", RoleGrant, "user_id", "role"),
)
STUDENTS = BulkTable(
    "students",
    Student,
    ("number",),
    (
        "name",
        "email",
        "cohort",
        "college_id",
        "counsellor_id",
        "parent_email",
        "status",
        "major",
        "entry_year",
        "parent_phone",
    ),
    N_("Students created: %(count)s."),
    N_("Students changed: %(count)s."),
)
COURSES = BulkTable(
    "courses",
    Course,
    ("code",),
    ("name", "kind", "college_id"),
    N_("Courses created: %(count)s."),
    N_("Courses changed: %(count)s."),
)
CLASSES = BulkTable(
    "classes",
    TeachingClass,
    ("term_id", "course_id", "name"),
    ("enrolment",),
    N_("Classes created: %(count)s."),
    N_("Classes changed: %(count)s."),
    ToManyRelation("teachers", TeachingClass.teachers.through, "teachingclass_id", "user_id"),
)
BULK_TABLES = (COLLEGES, STAFF, STUDENTS, COURSES, CLASSES)
"""In dependency order: each refers only to those before it."""
