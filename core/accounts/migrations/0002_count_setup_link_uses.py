from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def count_setup_link_uses(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Copy the uses of the first-run link from the audit log, so that a used link stays invalid."""
    alias = schema_editor.connection.alias
    SetupLinkUse = apps.get_model("accounts", "SetupLinkUse")
    events = apps.get_model("campus", "AuditEvent").objects.using(alias)
    SetupLinkUse.objects.using(alias).bulk_create(
        SetupLinkUse(created=event.created)
        for event in events.filter(action__text="Became the first administrator.")
    )


class Migration(migrations.Migration):
    dependencies = [("accounts", "0001_initial"), ("campus", "0003_activate_accounts")]

    operations = [
        migrations.RunPython(count_setup_link_uses, migrations.RunPython.noop, elidable=True)
    ]
