from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("training", "0004_activation_obstacle")]

    operations = [migrations.RenameField("trainedmodel", "numbers", "serialized_model")]
