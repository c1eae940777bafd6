import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("jobs", "0002_manual_jobs"), ("outbox", "0003_rename_indexes")]

    operations = [
        migrations.RemoveIndex("notification", "outbox_noti_status_8f7823_idx"),
        migrations.RemoveIndex("notification", "outbox_noti_status_1f0e6b_idx"),
        migrations.RenameField("notification", "secret", "is_secret"),
        migrations.RenameField("notification", "doubtful", "needs_review"),
        migrations.RenameField("notification", "any_hour", "ignores_sending_hours"),
        migrations.RenameField("notification", "tried", "sent_at"),
        migrations.AddField("notification", "encrypted_text", models.BinaryField(default=b"")),
        migrations.AddField("notification", "hold_reason", models.JSONField(null=True)),
        migrations.AddField("notification", "needs_manager", models.BooleanField(default=False)),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "notification",
                    models.ForeignKey(
                        "outbox.notification",
                        models.CASCADE,
                        db_index=False,
                        related_name="deliveries",
                    ),
                ),
                (
                    "channel",
                    models.CharField(choices=[("email", "Email")], default="email", max_length=20),
                ),
                ("address", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("sent", "Sent"),
                            ("sending", "Sending"),
                            ("unknown", "Unknown"),
                            ("waiting", "Waiting"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("error", models.JSONField(null=True)),
                ("next_attempt_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                ("attempted_at", models.DateTimeField(db_index=True, null=True)),
                (
                    "job",
                    models.ForeignKey("jobs.job", models.SET_NULL, null=True, related_name="+"),
                ),
                ("job_attempt", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["status", "next_attempt_at"], name="delivery_queue")
                ],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("notification", "channel"), name="one_delivery_per_channel"
                    )
                ],
            },
        ),
        migrations.RenameField("mailsettings", "trouble", "last_error"),
        migrations.RenameField("mailsettings", "setbacks", "failure_count"),
        migrations.AddField("mailsettings", "encrypted_password", models.BinaryField(default=b"")),
        migrations.AddField(
            "mailsettings",
            "oauth_tenant",
            models.CharField("Microsoft tenant ID", blank=True, max_length=253),
        ),
        migrations.AddField(
            "mailsettings",
            "oauth_client_id",
            models.CharField("Microsoft application ID", blank=True, max_length=100),
        ),
        migrations.AddField(
            "mailsettings",
            "ca_certificate",
            models.TextField("Private CA certificate", blank=True, max_length=20000),
        ),
        migrations.AddField(
            "mailsettings",
            "per_day",
            models.PositiveIntegerField("Most messages in 24 hours", default=0),
        ),
    ]
