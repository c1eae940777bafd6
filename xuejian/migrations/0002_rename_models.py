from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("xuejian", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Retention", "RetentionPolicy"),
    ]
