"""Give the staff and courses that college staff created in format 1 the college of those staff."""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# For each table of a roster upload's undo data: its model, and the fields that its hashes cover.
_TABLES = {
    "staff": ("User", ("username", "name", "email", "title", "college_id")),
    "courses": ("Course", ("code", "name", "kind", "college_id")),
}
_ROSTER_KINDS = ("staff", "students", "classes")


def assign_missing_colleges(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    stored: Any = apps.get_model("uploads", "Upload").objects.filter(status="stored")
    by_college_staff = (
        stored.filter(owner__grants__role="college", owner__college__isnull=False)
        .exclude(owner__grants__role="office")
        .select_related("owner__college")
    )
    college_ids: dict[tuple[str, int], int] = {}
    for upload in by_college_staff.filter(kind__in=["students", "classes", "ratings"]).iterator():
        for row in _find_created_rows(apps, upload):
            college_ids[row] = upload.owner.college_id
    if not college_ids:
        return

    uploads = list(stored.filter(kind__in=_ROSTER_KINDS).order_by("-pk"))
    entries: dict[tuple[str, int], list[list[Any]]] = {row: [] for row in college_ids}
    for upload in uploads:
        for table in _TABLES:
            for entry in upload.undo_data.get(table, {}).get("entries", []):
                entries.get((table, entry[0]), []).append(entry)
    for (table, pk), college_id in college_ids.items():
        _assign_college(apps, table, pk, college_id, entries[table, pk])
    for upload in uploads:
        upload.save(update_fields=["undo_data"])


def _find_created_rows(apps: Apps, upload: Any) -> Iterator[tuple[str, int]]:
    """Yield (table, primary key), if the upload shows that its owner has not changed college."""
    college = upload.owner.college
    if upload.kind != "ratings":
        if upload.subject == f"{upload.options.get('term', '')} {college.name}".strip():
            for pk, _row_hash, old_values in upload.undo_data.get("staff", {}).get("entries", []):
                if old_values is None:
                    yield "staff", pk
        return
    ratings = apps.get_model("evaluation", "ClassRatings").objects.filter(batch__upload=upload)
    if set(ratings.values_list("teacher__college", flat=True)) == {college.pk}:
        # A course that another college's teacher teaches too may belong to that college.
        links = apps.get_model("campus", "TeachingClass").teachers.through.objects
        outside = links.filter(user__college__isnull=False).exclude(user__college=college)
        shared_ids = set(outside.values_list("teachingclass__course", flat=True))
        for pk in set(upload.undo_data.get("courses", [])) - shared_ids:
            yield "courses", pk


def _assign_college(
    apps: Apps, table: str, pk: int, college_id: int, entries: list[list[Any]]
) -> None:
    """Set the college, and rehash the row's undo `entries` (newest first) so that undo works."""
    model_name, fields = _TABLES[table]
    rows = apps.get_model("campus", model_name).objects.filter(pk=pk, college=None)
    if not (row := rows.values(*fields).first()):
        return
    if table == "staff":
        grants = apps.get_model("campus", "RoleGrant").objects.filter(user=pk)
        row["roles"] = sorted(grants.values_list("role", flat=True))
        if "college" in row["roles"]:  # a college would give them access to all its records
            return
    for entry in entries:
        _pk, row_hash, old_values = entry
        if row["college_id"] is None and row_hash == _hash_row(row):
            entry[1] = _hash_row(row | {"college_id": college_id})
        row |= old_values or {}
    rows.update(college=college_id)


def _hash_row(row: dict[str, Any]) -> str:
    return blake2b(ascii(sorted(row.items())).encode(), digest_size=8).hexdigest()


class Migration(migrations.Migration):
    dependencies = [
        ("roster", "0001_mark_unconfirmed_records"),
        ("evaluation", "0004_update_stored_data"),
    ]

    operations = [
        migrations.RunPython(assign_missing_colleges, migrations.RunPython.noop, elidable=True)
    ]
