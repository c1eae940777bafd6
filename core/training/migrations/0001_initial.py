import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=40)),
                ("subject", models.CharField(max_length=100)),
                ("compares", models.BooleanField(default=False)),
                ("recipe", models.JSONField(null=True)),
                ("comparison", models.JSONField(null=True)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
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
                    "owner",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["-pk"],
            },
        ),
        migrations.CreateModel(
            name="TrainedModel",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("source", models.CharField(max_length=40)),
                ("subject", models.CharField(max_length=100)),
                ("version", models.PositiveIntegerField(verbose_name="Version")),
                ("active", models.BooleanField(default=False)),
                (
                    "method",
                    models.CharField(
                        choices=[
                            ("bp", "BP"),
                            ("pso-bp", "PSO-BP"),
                            ("algebraic", "Algebraic network"),
                            ("least-squares", "Least squares"),
                            ("auto", "Automatic blend"),
                        ],
                        max_length=20,
                        verbose_name="Method",
                    ),
                ),
                ("recipe", models.JSONField(null=True)),
                ("numbers", models.TextField()),
                ("assessment", models.JSONField()),
                ("curves", models.JSONField(default=list)),
                ("created", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="models",
                        to="training.run",
                    ),
                ),
            ],
            options={
                "ordering": ["-version"],
            },
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["source", "subject"], name="training_ru_source_92c241_idx"),
        ),
        migrations.AddConstraint(
            model_name="trainedmodel",
            constraint=models.UniqueConstraint(
                fields=("source", "subject", "version"), name="one_model"
            ),
        ),
        migrations.AddConstraint(
            model_name="trainedmodel",
            constraint=models.UniqueConstraint(
                condition=models.Q(("active", True)),
                fields=("source", "subject"),
                name="one_active_model",
            ),
        ),
    ]
