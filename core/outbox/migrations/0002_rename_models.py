from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("outbox", "0001_initial"),
        ("predictor", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Mail", "Notification"),
    ]
