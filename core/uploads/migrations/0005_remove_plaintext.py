from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def rewrite_table(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Copy the table to new files, because PostgreSQL keeps dropped columns and deleted rows."""
    if schema_editor.connection.vendor == "postgresql":
        with schema_editor.connection.cursor() as cursor:
            constraints = schema_editor.connection.introspection.get_constraints(
                cursor, "uploads_pendingfile"
            )
        (index,) = (name for name, constraint in constraints.items() if constraint["primary_key"])
        schema_editor.execute(
            f"CLUSTER uploads_pendingfile USING {schema_editor.quote_name(index)}"
        )


class Migration(migrations.Migration):
    dependencies = [
        ("uploads", "0004_encrypt_pending_files"),
    ]

    operations = [
        migrations.RemoveField("pendingfile", "content"),
        migrations.RemoveField("pendingfile", "marked_rows"),
        migrations.RunPython(rewrite_table, elidable=True),
    ]
