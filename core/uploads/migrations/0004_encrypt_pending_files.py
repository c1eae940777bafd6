from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from core.encryption import encrypt_bytes

CHUNK_BYTES = 8 * 2**20


def encrypt_files(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    chunks = apps.get_model("uploads", "PendingFileChunk").objects
    files: Any = apps.get_model("uploads", "PendingFile").objects
    for file_id in list(files.values_list("pk", flat=True)):
        file = files.get(pk=file_id)
        content = bytes(file.content)
        for index, start in enumerate(range(0, len(content), CHUNK_BYTES)):
            chunks.create(
                file=file,
                index=index,
                ciphertext=encrypt_bytes(content[start : start + CHUNK_BYTES]),
            )
        error_report = encrypt_bytes(bytes(file.marked_rows)) if file.marked_rows else None
        files.filter(pk=file_id).update(
            size=len(content), error_report=error_report, content=b"", marked_rows=None
        )


def repeat_previews(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Queue the job of each previewed upload again, since its preview has no fingerprint."""
    uploads = apps.get_model("uploads", "Upload").objects.filter(
        status="previewed", job__isnull=False
    )
    apps.get_model("jobs", "Job").objects.filter(pk__in=uploads.values("job")).update(
        status="queued", finished=None
    )
    uploads.update(status="reading")


class Migration(migrations.Migration):
    dependencies = [
        ("uploads", "0003_add_file_chunks"),
    ]

    operations = [
        migrations.RunPython(encrypt_files, elidable=True),
        migrations.RunPython(repeat_previews, elidable=True),
    ]
