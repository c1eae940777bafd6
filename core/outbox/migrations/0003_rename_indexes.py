from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('outbox', '0002_rename_models'),
    ]

    operations = [
        migrations.RenameIndex(
            model_name='notification',
            new_name='outbox_noti_status_8f7823_idx',
            old_name='outbox_mail_status_cca7a0_idx',
        ),
        migrations.RenameIndex(
            model_name='notification',
            new_name='outbox_noti_status_1f0e6b_idx',
            old_name='outbox_mail_status_977d8e_idx',
        ),
    ]
