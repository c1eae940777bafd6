"""Add a student's new fields to the hashes in undo data, so that earlier uploads can be undone."""

from hashlib import blake2b
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

_OLD_FIELDS = (
    "number", "name", "email", "cohort", "college_id", "counsellor_id", "parent_email", "status"
)  # fmt: skip
_NEW_VALUES = {"major": "", "entry_year": None, "parent_phone": ""}


def rehash_student_rows(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    students = apps.get_model("campus", "Student").objects.values("pk", *_OLD_FIELDS)
    rows = {row.pop("pk"): row for row in students}
    uploads: Any = apps.get_model("uploads", "Upload").objects
    # Newest first: each upload's old values give the rows as the upload before it wrote them.
    for upload in uploads.filter(kind="students", status="stored").order_by("-pk"):
        for entry in upload.undo_data.get("students", {}).get("entries", []):
            pk, row_hash, old_values = entry
            if row := rows.get(pk):
                if row_hash == _hash_row(row):
                    entry[1] = _hash_row(row | _NEW_VALUES)
                row |= old_values or {}
        upload.save(update_fields=["undo_data"])


def _hash_row(row: dict[str, Any]) -> str:
    return blake2b(ascii(sorted(row.items())).encode(), digest_size=8).hexdigest()


class Migration(migrations.Migration):
    dependencies = [
        ("roster", "0002_assign_missing_colleges"),
        ("campus", "0008_add_student_details"),
    ]

    operations = [
        migrations.RunPython(rehash_student_rows, migrations.RunPython.noop, elidable=True)
    ]
