import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0002_rename_models")]

    operations = [
        migrations.RemoveConstraint("observation", "one_observation"),
        migrations.RenameField("observation", "use", "assignment"),
        migrations.AddConstraint(
            "observation",
            models.UniqueConstraint(
                fields=("assignment", "teacher", "rater"), name="one_observation"
            ),
        ),
        migrations.RenameField("ratingbatch", "use", "assignment"),
        migrations.RenameField("classratings", "forms", "response_count"),
        migrations.RenameField("classeffect", "moves", "transition_counts"),
        migrations.RenameField("classeffect", "settled", "stationary_distribution"),
        migrations.AlterField(
            "schemeassignment",
            "round",
            models.ForeignKey(
                "evaluation.round", django.db.models.deletion.CASCADE, related_name="assignments"
            ),
        ),
        migrations.AlterField(
            "schemeassignment",
            "version",
            models.ForeignKey(
                "evaluation.schemeversion",
                django.db.models.deletion.PROTECT,
                related_name="assignments",
            ),
        ),
    ]
