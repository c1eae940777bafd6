from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("evaluation", "0001_initial"),
        ("grading", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Batch", "RatingBatch"),
        migrations.RenameModel("SchemeUse", "SchemeAssignment"),
    ]
