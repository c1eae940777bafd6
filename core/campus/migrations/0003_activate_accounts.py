from django.apps.registry import Apps
from django.contrib.auth.hashers import UNUSABLE_PASSWORD_PREFIX
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def activate_accounts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Activate the accounts that have a password."""
    users = apps.get_model("campus", "User").objects.using(schema_editor.connection.alias)
    users.exclude(password__startswith=UNUSABLE_PASSWORD_PREFIX).update(account_state="activated")


class Migration(migrations.Migration):
    dependencies = [("campus", "0002_account_state_and_confirmation")]

    operations = [migrations.RunPython(activate_accounts, migrations.RunPython.noop, elidable=True)]
