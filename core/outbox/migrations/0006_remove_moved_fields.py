from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("outbox", "0005_copy_deliveries_and_encrypt_secrets")]

    operations = [
        migrations.RemoveField("mailsettings", "password"),
        migrations.RemoveField("notification", "to"),
        migrations.RemoveField("notification", "tries"),
        migrations.RemoveField("notification", "job"),
        migrations.RemoveField("notification", "attempt"),
        migrations.AddIndex(
            "notification",
            models.Index(
                fields=[
                    "status",
                    "id",
                    "needs_review",
                    "needs_manager",
                    "expires",
                    "student",
                    "teaching_class",
                    "author",
                ],
                name="notification_counts",
            ),
        ),
    ]
