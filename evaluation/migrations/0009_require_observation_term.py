from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evaluation", "0008_fill_observation_terms")]

    operations = [
        migrations.AlterField(
            model_name="observation",
            name="term",
            field=models.ForeignKey(on_delete=models.PROTECT, related_name="+", to="campus.term"),
        )
    ]
