from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def delete_jobs(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Delete the jobs that erased terms without a confirmation. The audit log has their results."""
    apps.get_model("jobs", "Job").objects.filter(task="xuejian.tasks.apply_retention").delete()


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0001_initial"),
        ("xuejian", "0002_rename_models"),
    ]

    operations = [migrations.RunPython(delete_jobs, migrations.RunPython.noop, elidable=True)]
