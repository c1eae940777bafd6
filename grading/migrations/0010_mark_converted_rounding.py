"""Mark the existing rules, whose rounding of share limits no office chose."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0009_add_improvement_plans"),
    ]

    operations = [
        migrations.AddField(
            model_name="roundrule",
            name="has_converted_rounding",
            field=models.BooleanField(default=True),
        ),
        migrations.AlterField(
            model_name="roundrule",
            name="has_converted_rounding",
            field=models.BooleanField(default=False),
        ),
    ]
