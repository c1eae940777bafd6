from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("predictor", "0001_initial"),
    ]

    operations = [
        migrations.RenameModel("Verdict", "AlertRecord"),
        migrations.RenameModel("Consent", "ParentContactConsent"),
        migrations.RenameModel("Checkpoint", "GradebookSnapshot"),
        migrations.RenameModel("Entry", "GradebookRow"),
        migrations.RenameModel("Wording", "EmailTemplate"),
        migrations.RenameModel("NamedClass", "UnverifiedClass"),
    ]
