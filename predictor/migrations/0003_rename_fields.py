from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("predictor", "0002_rename_models")]

    operations = [
        migrations.RemoveConstraint("gradebooksnapshot", "one_latest_checkpoint"),
        migrations.RemoveConstraint("gradebookrow", "one_entry"),
        migrations.RemoveIndex("gradebookrow", "entries_by_alert"),
        migrations.RenameField("gradebooksnapshot", "by", "uploaded_by"),
        migrations.RenameField("gradebooksnapshot", "before_server", "predates_mail_server"),
        migrations.RenameField("gradebooksnapshot", "inputs", "input_set"),
        migrations.RenameField("gradebooksnapshot", "no_forecast", "no_forecast_reason"),
        migrations.RenameField("gradebooksnapshot", "students", "student_count"),
        migrations.RenameField("gradebooksnapshot", "warned", "warned_count"),
        migrations.RenameField("gradebooksnapshot", "watched", "watched_count"),
        migrations.RenameField("gradebookrow", "checkpoint", "snapshot"),
        migrations.RenameField("gradebookrow", "chance", "fail_probability"),
        migrations.RenameField("alertrecord", "checkpoint", "snapshot"),
        migrations.RenameField("inputset", "history", "history_digest"),
        migrations.RenameField("inputset", "refusal", "training_error"),
        migrations.RenameField("columnmatch", "means", "matched_key"),
        migrations.AlterField(
            "gradebooksnapshot",
            "teaching_class",
            models.ForeignKey("campus.teachingclass", models.PROTECT, related_name="snapshots"),
        ),
        migrations.AlterField(
            "gradebookrow",
            "snapshot",
            models.ForeignKey("predictor.gradebooksnapshot", models.CASCADE, related_name="rows"),
        ),
        migrations.AlterField(
            "unverifiedclass",
            "teaching_class",
            models.OneToOneField("campus.teachingclass", models.CASCADE, related_name="unverified"),
        ),
        migrations.AddConstraint(
            "gradebooksnapshot",
            models.UniqueConstraint(
                fields=["teaching_class"],
                condition=models.Q(is_latest=True),
                name="one_latest_snapshot",
            ),
        ),
        migrations.AddConstraint(
            "gradebookrow",
            models.UniqueConstraint(fields=["snapshot", "student"], name="one_row_per_student"),
        ),
        migrations.AddIndex(
            "gradebookrow",
            models.Index(fields=["snapshot", "alert", "fail_probability"], name="rows_by_alert"),
        ),
    ]
