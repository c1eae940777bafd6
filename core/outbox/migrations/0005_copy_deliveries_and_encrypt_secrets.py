from itertools import batched
from typing import Any

from django.db import migrations
from django.db.models import F, Q

from core.encryption import encrypt_bytes
from core.i18n import N_

DELIVERY_STATUSES = {"held": "waiting", "withdrawn": "cancelled", "expired": "cancelled"}
UNCHECKED = {"text": N_("It failed before it could be approved."), "params": {}}


def create_deliveries(apps: Any, schema_editor: object) -> None:
    Delivery = apps.get_model("outbox", "Delivery")
    notifications = apps.get_model("outbox", "Notification").objects
    for batch in batched(notifications.defer("text").iterator(), 500, strict=False):
        Delivery.objects.bulk_create(
            Delivery(
                notification=notification,
                address=notification.to,
                status=DELIVERY_STATUSES.get(notification.status, notification.status),
                error=None if notification.status in DELIVERY_STATUSES else notification.reason,
                next_attempt_at=notification.due if notification.tries else notification.created,
                attempt_count=notification.tries,
                attempted_at=notification.sent_at,
                job_id=notification.job_id,
                job_attempt=notification.attempt,
            )
            for notification in batch
        )
    notifications.exclude(status__in=["sending", "sent", "unknown"]).update(sent_at=None)


def record_holds(apps: Any, schema_editor: object) -> None:
    notifications = apps.get_model("outbox", "Notification").objects
    notifications.filter(status="held").update(hold_reason=F("reason"))
    # A missing address used to overwrite the hold, so any of these may have had one.
    never_attempted = Q(tries=0, student__isnull=False)
    failed = notifications.filter(never_attempted | Q(needs_review=True), status="failed")
    failed.update(hold_reason=UNCHECKED)


def encrypt_secrets(apps: Any, schema_editor: object) -> None:
    notifications = apps.get_model("outbox", "Notification").objects
    for notification in notifications.filter(is_secret=True).exclude(text=""):
        notification.encrypted_text = encrypt_bytes(notification.text.encode())
        notification.text = ""
        notification.save(update_fields=["encrypted_text", "text"])
    for mail_settings in apps.get_model("outbox", "MailSettings").objects.exclude(password=""):
        mail_settings.encrypted_password = encrypt_bytes(mail_settings.password.encode())
        mail_settings.password = ""
        mail_settings.save(update_fields=["encrypted_password", "password"])


class Migration(migrations.Migration):
    dependencies = [("outbox", "0004_add_deliveries")]

    operations = [
        migrations.RunPython(create_deliveries, elidable=True),
        migrations.RunPython(record_holds, elidable=True),
        migrations.RunPython(encrypt_secrets, elidable=True),
    ]
