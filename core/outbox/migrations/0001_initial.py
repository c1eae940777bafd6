import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import core.outbox.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("campus", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="MailSettings",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("host", models.CharField(blank=True, max_length=253, verbose_name="Mail server")),
                ("port", models.PositiveIntegerField(default=465, verbose_name="Port")),
                (
                    "security",
                    models.CharField(
                        choices=[
                            ("ssl", "SSL (usually port 465)"),
                            ("starttls", "STARTTLS (usually port 587)"),
                            ("none", "No encryption (usually port 25)"),
                        ],
                        default="ssl",
                        max_length=10,
                        verbose_name="Encryption",
                    ),
                ),
                (
                    "username",
                    models.CharField(blank=True, max_length=254, verbose_name="Mail account"),
                ),
                (
                    "password",
                    models.CharField(blank=True, max_length=254, verbose_name="Mail password"),
                ),
                (
                    "sender",
                    models.EmailField(blank=True, max_length=254, verbose_name="Sender's address"),
                ),
                (
                    "site_url",
                    models.CharField(
                        blank=True, max_length=200, verbose_name="This site's address"
                    ),
                ),
                ("language", models.CharField(max_length=10, verbose_name="Language of mail")),
                (
                    "per_minute",
                    models.PositiveIntegerField(default=300, verbose_name="Most messages a minute"),
                ),
                (
                    "from_hour",
                    models.PositiveSmallIntegerField(default=8, verbose_name="Send from this hour"),
                ),
                (
                    "until_hour",
                    models.PositiveSmallIntegerField(
                        default=21, verbose_name="Send until this hour"
                    ),
                ),
                ("trouble", models.JSONField(null=True)),
                ("setbacks", models.PositiveIntegerField(default=0)),
                ("paused_until", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Exclusion",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campus.student",
                    ),
                ),
                (
                    "teaching_class",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campus.teachingclass",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("student", "teaching_class"), name="one_exclusion"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Mail",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=40)),
                ("topic", models.CharField(blank=True, max_length=40)),
                (
                    "token",
                    models.CharField(
                        default=core.outbox.models.generate_token, max_length=32, unique=True
                    ),
                ),
                ("to", models.TextField(blank=True)),
                ("reply_to", models.TextField(blank=True)),
                ("subject", models.TextField()),
                ("text", models.TextField()),
                ("secret", models.BooleanField(default=False)),
                ("listed_name", models.TextField(blank=True)),
                ("listed_address", models.TextField(blank=True)),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("held", "Awaiting approval"),
                            ("waiting", "Waiting"),
                            ("sending", "Being sent"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("unknown", "Unknown"),
                            ("cancelled", "Cancelled"),
                            ("withdrawn", "Withdrawn"),
                            ("expired", "Expired"),
                        ],
                        default="waiting",
                        max_length=20,
                    ),
                ),
                ("reason", models.JSONField(null=True)),
                ("doubtful", models.BooleanField(default=False)),
                ("any_hour", models.BooleanField(default=False)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                ("due", models.DateTimeField(default=django.utils.timezone.now)),
                ("expires", models.DateTimeField(default=core.outbox.models.get_default_expiry)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("tried", models.DateTimeField(db_index=True, null=True)),
                ("attempt", models.PositiveSmallIntegerField(default=0)),
                (
                    "addressee",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="jobs.job",
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campus.student",
                    ),
                ),
                (
                    "teaching_class",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campus.teachingclass",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "indexes": [
                    models.Index(fields=["status", "due"], name="outbox_mail_status_cca7a0_idx"),
                    models.Index(
                        fields=[
                            "status",
                            "id",
                            "doubtful",
                            "expires",
                            "student",
                            "teaching_class",
                            "author",
                        ],
                        name="outbox_mail_status_977d8e_idx",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="OptOut",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("topic", models.CharField(max_length=40)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "student",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="campus.student",
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
                "constraints": [
                    models.UniqueConstraint(fields=("student", "topic"), name="one_opt_out")
                ],
            },
        ),
    ]
