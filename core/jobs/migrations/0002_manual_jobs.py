from django.db import migrations, models

import core.jobs.clock


class Migration(migrations.Migration):
    dependencies = [("jobs", "0001_initial")]

    operations = [
        migrations.RenameField("job", "live", "progress_data"),
        migrations.AddField("job", "is_manual", models.BooleanField(default=False)),
        migrations.AlterField(
            "job", "lease_until", models.DateTimeField(default=core.jobs.clock.get_database_time)
        ),
        migrations.AlterField(
            "job", "resend_at", models.DateTimeField(default=core.jobs.clock.get_database_time)
        ),
    ]
