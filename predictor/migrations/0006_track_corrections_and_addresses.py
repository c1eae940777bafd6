from django.db import migrations, models
from django.utils import timezone


class Migration(migrations.Migration):
    dependencies = [("predictor", "0005_fill_snapshot_checks")]

    operations = [
        migrations.RenameField("alertrecord", "mail", "notification"),
        migrations.RenameField("casenote", "mail", "notification"),
        migrations.RenameField("case", "verdict", "alert_record"),
        migrations.RenameField("case", "tell_from", "report_after"),
        migrations.RemoveField("alertrecord", "due"),  # the fingerprint holds the same keys
        migrations.AddField("alertrecord", "forecast", models.FloatField(null=True)),
        migrations.AddField("alertrecord", "evaluated", models.DateTimeField(default=timezone.now)),
        migrations.AddField(
            "alertrecord",
            "history_change",
            models.CharField(
                max_length=20,
                choices=[("undone", "Undone"), ("replaced", "Replaced")],
                blank=True,
            ),
        ),
        migrations.AddField(
            "alertrecord", "correction_requested", models.BooleanField(default=False)
        ),
        migrations.RemoveConstraint("alertrecord", "one_correction"),
        migrations.AddIndex(
            "alertrecord",
            models.Index(
                fields=["correction"],
                condition=models.Q(correction__isnull=False),
                name="corrected_alerts",
            ),
        ),
        migrations.CreateModel(
            "ConfirmedAddress",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "teaching_class",
                    models.ForeignKey("campus.teachingclass", models.CASCADE, related_name="+"),
                ),
                ("student", models.ForeignKey("campus.student", models.CASCADE, related_name="+")),
                ("address", models.CharField(max_length=254)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=["teaching_class", "student", "address"],
                        name="one_confirmed_address",
                    )
                ]
            },
        ),
    ]
