import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0001_initial"),
        ("grading", "0003_rename_fields"),
    ]

    operations = [
        migrations.AddField(
            "resultversion", "combines_staff_sources", models.BooleanField(default=False)
        ),
        migrations.AddField("resultversion", "draft_discarded", models.BooleanField(default=False)),
        migrations.AddField("roundrule", "uses_current_colleges", models.BooleanField(null=True)),
        migrations.AlterField(
            "resultversion",
            "round",
            models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                related_name="result_versions",
                to="evaluation.round",
            ),
        ),
        migrations.AlterField(
            "resultversion",
            "schemes",
            models.ManyToManyField(related_name="result_versions", to="evaluation.schemeversion"),
        ),
        migrations.AlterField(
            "roundrule",
            "round",
            models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="round_rule",
                serialize=False,
                to="evaluation.round",
            ),
        ),
    ]
