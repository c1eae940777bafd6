from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Exists, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce

REASON = (
    "The office or the course's college has yet to confirm this class or this address. Their "
    "approval confirms the class and the addresses that are in its gradebook now."
)


def fill_alert_records(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    alias = schema_editor.connection.alias
    records = apps.get_model("predictor", "AlertRecord").objects.using(alias)
    rows = apps.get_model("predictor", "GradebookRow").objects.filter(
        snapshot=OuterRef("snapshot"), student=OuterRef("student")
    )
    notifications = apps.get_model("outbox", "Notification").objects.filter(
        pk=OuterRef("notification")
    )
    records.update(
        forecast=Subquery(rows.values("total")),
        evaluated=Coalesce(Subquery(notifications.values("created")), "created"),
    )
    records.exclude(correction=None).update(correction_requested=True)


def hold_unconfirmed_alerts(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Hold the unsent alerts whose class or address only a teacher supplied."""
    alias = schema_editor.connection.alias
    confirmed_rows = apps.get_model("predictor", "GradebookRow").objects.filter(
        snapshot__teaching_class=OuterRef("teaching_class"),
        student=OuterRef("student"),
        email=OuterRef("listed_address"),
        email_confirmed=True,
    )
    notifications = apps.get_model("outbox", "Notification").objects.using(alias)
    unconfirmed = notifications.filter(
        Q(teaching_class__is_confirmed=False)
        | Q(~Exists(confirmed_rows), student__email="", listed_address__gt=""),
        kind__in=["warning", "missing_work", "encouragement"],
        status__in=["held", "waiting", "failed"],
    )
    unconfirmed.update(needs_manager=True)
    unconfirmed.filter(status="waiting").update(
        status="held", reason={"text": REASON, "params": {}}
    )


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0006_track_corrections_and_addresses"),
        ("outbox", "0006_remove_moved_fields"),
        ("roster", "0001_mark_unconfirmed_records"),
    ]

    operations = [
        migrations.RunPython(fill_alert_records, elidable=True),
        migrations.RunPython(hold_unconfirmed_alerts, elidable=True),
    ]
