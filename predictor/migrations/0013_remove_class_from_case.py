from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0012_create_case_referrals"),
    ]

    operations = [
        migrations.AddConstraint(
            model_name="case",
            constraint=models.UniqueConstraint(
                condition=models.Q(("closed", None)),
                fields=("student",),
                name="one_open_case_per_student",
            ),
        ),
        migrations.RemoveField(
            model_name="case",
            name="alert_record",
        ),
        migrations.RemoveField(
            model_name="case",
            name="digest",
        ),
        migrations.RemoveField(
            model_name="case",
            name="report_after",
        ),
        migrations.RemoveField(
            model_name="case",
            name="teaching_class",
        ),
    ]
