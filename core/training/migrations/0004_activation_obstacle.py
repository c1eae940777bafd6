from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("training", "0003_rename_indexes")]

    operations = [
        migrations.RenameField("trainingrun", "compares", "is_comparison"),
        migrations.AddField("trainingrun", "activation_obstacle", models.JSONField(null=True)),
    ]
