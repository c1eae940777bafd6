import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("uploads", "0002_rename_models"),
    ]

    operations = [
        migrations.RenameField("upload", "before", "undo_data"),
        migrations.RenameField("upload", "reading", "parse_report"),
        migrations.RenameField("upload", "refusal", "input_error"),
        migrations.AddField("upload", "preview_fingerprint", models.CharField(blank=True, max_length=64)),
        migrations.AddField("pendingfile", "size", models.PositiveBigIntegerField(default=0), preserve_default=False),
        migrations.AddField("pendingfile", "error_report", models.BinaryField(null=True)),
        migrations.CreateModel(
            name="PendingFileChunk",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("index", models.PositiveSmallIntegerField()),
                ("ciphertext", models.BinaryField()),
                ("file", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name="+", to="uploads.pendingfile")),
            ],
        ),
    ]
