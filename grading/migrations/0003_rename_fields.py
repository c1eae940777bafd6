from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0002_rename_models"),
    ]

    operations = [
        migrations.RemoveConstraint("result", "one_result"),
        migrations.RemoveConstraint("resultversion", "one_edition"),
        migrations.RenameField("appeal", "made", "created"),
        migrations.RenameField("result", "edition", "version"),
        migrations.RenameField("result", "turnout", "response_rate"),
        migrations.RenameField("result", "uniform", "uniform_responses"),
        migrations.RenameField("result", "workings", "breakdown"),
        migrations.RenameField("resultversion", "commented", "commented_ratings"),
        migrations.RenameField("resultversion", "groups", "group_statistics"),
        migrations.RenameField("roundrule", "trial", "preview"),
        migrations.AddConstraint(
            "result", models.UniqueConstraint(fields=("version", "teacher"), name="unique_result")
        ),
        migrations.AddConstraint(
            "resultversion",
            models.UniqueConstraint(fields=("round", "number"), name="unique_result_version"),
        ),
    ]
