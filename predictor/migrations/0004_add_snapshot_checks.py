from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("predictor", "0003_rename_fields")]

    operations = [
        migrations.AddField("gradebooksnapshot", "implausible_reason", models.JSONField(null=True)),
        migrations.AddField(
            "gradebooksnapshot", "forecast_full_marks", models.FloatField(default=100)
        ),
        migrations.AddField("gradebookrow", "email_confirmed", models.BooleanField(default=False)),
        # The hash of the sorted marks cannot be converted. The next migration reads the marks.
        migrations.RemoveField("alertrecord", "fingerprint"),
        migrations.AddField("alertrecord", "fingerprint", models.JSONField(default=dict)),
    ]
