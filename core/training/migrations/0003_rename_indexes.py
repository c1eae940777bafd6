from django.db import migrations


class Migration(migrations.Migration):

    dependencies = [
        ('training', '0002_rename_models'),
    ]

    operations = [
        migrations.RenameIndex(
            model_name='trainingrun',
            new_name='training_tr_source_784faf_idx',
            old_name='training_ru_source_92c241_idx',
        ),
    ]
