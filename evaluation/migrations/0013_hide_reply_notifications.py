from datetime import timedelta

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def set_reply_authors(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Give the notification of each stored reply its author, from whom the outbox hides it."""
    requests = apps.get_model("outbox", "Notification").objects.filter(kind="request")
    visits = apps.get_model("evaluation", "Observation").objects.exclude(replied=None)
    for teacher_id, rater_id, replied in visits.values_list("teacher", "rater", "replied"):
        # One transaction stored both. The subject is translated, so it cannot be matched.
        period = replied, replied + timedelta(seconds=5)
        requests.filter(addressee=rater_id, created__range=period).update(author=teacher_id)


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0012_archive_visit_quotas"), ("outbox", "0007_add_messengers")]

    operations = [migrations.RunPython(set_reply_authors, elidable=True)]
