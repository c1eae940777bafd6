import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("worker", models.CharField(max_length=300, primary_key=True, serialize=False)),
                (
                    "queue",
                    models.CharField(
                        choices=[
                            ("mail", "Mail"),
                            ("uploads", "Uploads"),
                            ("training", "Training"),
                        ],
                        max_length=20,
                    ),
                ),
                ("at", models.DateTimeField()),
                ("settings", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=200)),
                ("arguments", models.JSONField()),
                (
                    "queue",
                    models.CharField(
                        choices=[
                            ("mail", "Mail"),
                            ("uploads", "Uploads"),
                            ("training", "Training"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Waiting"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=20,
                    ),
                ),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                ("worker", models.CharField(blank=True, max_length=300)),
                ("lease_until", models.DateTimeField(default=django.utils.timezone.now)),
                ("resend_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("progress", models.FloatField(default=0)),
                ("live", models.JSONField(default=dict)),
                ("error", models.JSONField(null=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("finished", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(
                        fields=["status", "queue", "lease_until"], name="jobs_job_status_14c06e_idx"
                    ),
                    models.Index(fields=["task", "status"], name="jobs_job_task_38e384_idx"),
                ],
            },
        ),
    ]
