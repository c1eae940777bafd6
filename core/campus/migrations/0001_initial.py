import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="User",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "password",
                    models.CharField(default="!", max_length=128, verbose_name="password"),
                ),
                (
                    "username",
                    models.CharField(max_length=150, unique=True, verbose_name="Staff number"),
                ),
                ("name", models.CharField(blank=True, max_length=150, verbose_name="Name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="Email")),
                ("title", models.CharField(blank=True, max_length=150, verbose_name="Job title")),
                ("is_active", models.BooleanField(default=True, verbose_name="May sign in")),
            ],
            options={
                "ordering": ["username"],
            },
        ),
        migrations.CreateModel(
            name="College",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(unique=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Term",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=11, unique=True, verbose_name="Term")),
                ("starts", models.DateField()),
                ("ends", models.DateField()),
            ],
            options={
                "ordering": ["-code"],
            },
        ),
        migrations.CreateModel(
            name="AuditEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("deed", models.JSONField()),
                ("words", models.TextField()),
                (
                    "actor",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-at", "-pk"],
            },
        ),
        migrations.AddField(
            model_name="user",
            name="college",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                to="campus.college",
                verbose_name="College",
            ),
        ),
        migrations.CreateModel(
            name="Course",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.TextField(unique=True, verbose_name="Course code")),
                ("name", models.TextField(blank=True, verbose_name="Course")),
                ("kind", models.TextField(blank=True, verbose_name="Course type")),
                (
                    "college",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="campus.college",
                        verbose_name="College",
                    ),
                ),
            ],
            options={
                "ordering": ["code"],
            },
        ),
        migrations.CreateModel(
            name="RoleGrant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("office", "Academic affairs office"),
                            ("college", "College staff"),
                            ("expert", "Expert"),
                            ("supervisor", "Supervisor"),
                            ("peer", "Peer"),
                            ("teacher", "Teacher"),
                            ("counsellor", "Counsellor"),
                        ],
                        max_length=20,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="grants",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "role"), name="one_grant_a_role")
                ],
            },
        ),
        migrations.CreateModel(
            name="Student",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.TextField(unique=True, verbose_name="Student number")),
                ("name", models.TextField(blank=True, verbose_name="Name")),
                ("email", models.TextField(blank=True, verbose_name="Email")),
                ("cohort", models.TextField(blank=True, verbose_name="Home class")),
                ("parent_email", models.TextField(blank=True, verbose_name="Parent's email")),
                ("status", models.TextField(blank=True, verbose_name="Enrolment status")),
                (
                    "college",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="campus.college",
                        verbose_name="College",
                    ),
                ),
                (
                    "counsellor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="counselled",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="Counsellor",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
                "indexes": [
                    models.Index(
                        django.db.models.functions.text.Lower("email"), name="student_address"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="TeachingClass",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField(blank=True, verbose_name="Class")),
                (
                    "enrolment",
                    models.PositiveIntegerField(blank=True, null=True, verbose_name="Enrolment"),
                ),
                (
                    "course",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="campus.course",
                        verbose_name="Course",
                    ),
                ),
                (
                    "teachers",
                    models.ManyToManyField(
                        related_name="classes", to=settings.AUTH_USER_MODEL, verbose_name="Teachers"
                    ),
                ),
                (
                    "term",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="campus.term",
                        verbose_name="Term",
                    ),
                ),
            ],
            options={
                "ordering": ["-term__code", "course__code", django.db.models.functions.text.Length("name"), "name"],
                "constraints": [
                    models.UniqueConstraint(
                        fields=("term", "course", "name"), name="one_class_a_name"
                    )
                ],
            },
        ),
    ]
