from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("campus", "0010_index_entry_year"),
        ("predictor", "0015_add_warning_revision_time"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="gradebookrow",
            index=models.Index(
                fields=["student", "alert", "snapshot"], name="rows_by_student_alert"
            ),
        ),
    ]
