from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("grading", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Edition", "ResultVersion"),
        migrations.RenameModel("Regulation", "RoundRule"),
    ]
