from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# For each kind of roster upload: its model, and the values of a row that nobody has filled in.
_UNTOUCHED_ROWS: dict[str, tuple[str, dict[str, object]]] = {
    "students": (
        "Student",
        {
            "email": "",
            "cohort": "",
            "college": None,
            "counsellor": None,
            "parent_email": "",
            "status": "",
        },
    ),
    "classes": ("TeachingClass", {"enrolment": None}),
}


def mark_unconfirmed_records(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Clear `is_confirmed` on the students and classes that only a teacher's gradebook listed."""
    alias = schema_editor.connection.alias
    uploads = apps.get_model("uploads", "Upload").objects.using(alias).filter(status="stored")
    teacher_gradebooks = uploads.filter(kind="gradebook", owner__isnull=False).exclude(
        owner__grants__role__in=["office", "college"]
    )
    for kind, (model_name, untouched) in _UNTOUCHED_ROWS.items():
        pks = set()
        for undo_data in teacher_gradebooks.values_list("undo_data", flat=True).iterator():
            pks.update(undo_data.get(kind, []))
        for undo_data in uploads.filter(kind=kind).values_list("undo_data", flat=True).iterator():
            pks.difference_update(undo_data.get(kind, {}).get("named", []))
        model = apps.get_model("campus", model_name)
        rows = model.objects.using(alias).filter(**untouched)
        for pk in sorted(pks):
            rows.filter(pk=pk).update(is_confirmed=False)


class Migration(migrations.Migration):
    dependencies = [("campus", "0003_activate_accounts"), ("uploads", "0005_remove_plaintext")]

    operations = [
        migrations.RunPython(mark_unconfirmed_records, migrations.RunPython.noop, elidable=True)
    ]
