from typing import Any

import numpy as np
from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import F, Q
from django.db.models.functions import Coalesce


def fill_forecast_full_marks(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Take each snapshot's scale from its own target, or else from the latest past term's."""
    model = apps.get_model("predictor", "GradebookSnapshot")
    snapshots = model.objects.using(schema_editor.connection.alias)
    snapshots.update(forecast_full_marks=Coalesce("target_full_marks", 100.0))
    for input_set in apps.get_model("predictor", "InputSet").objects.using(snapshots.db):
        finished = snapshots.filter(
            teaching_class__course=input_set.course_id, target=input_set.target, finished=True
        )
        if past := finished.order_by("is_latest", "teaching_class__term__starts", "pk").last():
            unstated = snapshots.filter(input_set=input_set, target_full_marks=None)
            unstated.update(forecast_full_marks=past.target_full_marks)


def confirm_office_addresses(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Confirm the addresses in gradebooks from a command, the office or the course's college."""
    alias = schema_editor.connection.alias
    snapshots = apps.get_model("predictor", "GradebookSnapshot").objects.using(alias)
    trusted = snapshots.filter(
        Q(uploaded_by=None)
        | Q(uploaded_by__grants__role="office")
        | Q(
            uploaded_by__grants__role="college",
            uploaded_by__college=F("teaching_class__course__college"),
        )
    )
    rows = apps.get_model("predictor", "GradebookRow").objects.using(alias)
    rows.filter(snapshot__in=trusted).exclude(email="").update(email_confirmed=True)


def fill_fingerprints(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Record each alert's due marks by column. An alert whose upload was undone gets none."""
    alias = schema_editor.connection.alias
    records = apps.get_model("predictor", "AlertRecord").objects.using(alias)
    snapshots = apps.get_model("predictor", "GradebookSnapshot").objects.using(alias)
    for snapshot in snapshots.filter(pk__in=records.values("snapshot")):
        rows = {row.student_id: row for row in snapshot.rows.all()}
        marks = [row.marks for row in rows.values() if not row.exempt]
        due_columns = [
            (index, column)
            for index, column in enumerate(snapshot.columns)
            if 2 * sum(row[index] is not None for row in marks) >= len(marks)
            and any(row[index] for row in marks)
        ]
        own = list(records.filter(snapshot=snapshot, student__in=rows))
        for record in own:
            record.fingerprint = {
                column["key"]: _describe_mark(rows[record.student_id], index, column)
                for index, column in due_columns
            }
        records.bulk_update(own, ["fingerprint"], batch_size=500)


def _describe_mark(row: Any, index: int, column: dict[str, Any]) -> float | str:
    if row.marks[index] is not None:
        return float(np.round(row.marks[index], 4))
    return "excused" if row.excused[index] or column["is_count"] else "not_done"


class Migration(migrations.Migration):
    dependencies = [("predictor", "0004_add_snapshot_checks")]

    operations = [
        migrations.RunPython(fill_forecast_full_marks, elidable=True),
        migrations.RunPython(confirm_office_addresses, elidable=True),
        migrations.RunPython(fill_fingerprints, elidable=True),
    ]
