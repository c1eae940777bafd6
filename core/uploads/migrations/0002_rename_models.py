from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("uploads", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("WaitingFile", "PendingFile"),
        migrations.RenameModel("Layout", "ColumnMapping"),
    ]
