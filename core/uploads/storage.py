"""Encrypted storage of uploaded files until they are imported or abandoned.

A ratings file is the only link between a student and a rating, so no plaintext reaches the
database. Each chunk is written and deleted in its own transaction, which keeps SQLite's write lock
short for a file of any size.
"""

from datetime import timedelta

from django.db import connection, transaction
from django.db.models import Count, Sum

from core.campus.locks import acquire_advisory_lock
from core.campus.models import User
from core.encryption import DecryptionError, decrypt_bytes, encrypt_bytes
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.jobs.clock import get_database_time
from core.jobs.models import Job
from core.spreadsheets.limits import MAX_UPLOAD_BYTES
from core.uploads.models import OPEN_STATUSES, PendingFile, PendingFileChunk, Upload, UploadStatus

CHUNK_BYTES = 8 * 2**20
MAX_PENDING_BYTES = 2 * MAX_UPLOAD_BYTES
MAX_PENDING_FILES = 100
MAX_FILE_AGE = timedelta(hours=24)
_TRUNCATE_TIMEOUT_MS = 100

_QUOTA_EXCEEDED = N_(
    "One person's unconfirmed uploads are limited to %(count)s files and %(size)s MB in all, so "
    "this file was not accepted."
)
_WRONG_KEY = Problem(
    TranslatableText(N_("The file cannot be decrypted: it was uploaded under another secret key.")),
    TranslatableText(
        N_(
            "Upload it again. If this repeats, ask the IT centre to set the same SECRET_KEY on "
            "every machine."
        )
    ),
)
_INCOMPLETE = Problem(
    TranslatableText(N_("The file did not arrive whole.")), TranslatableText(N_("Upload it again."))
)


def check_quota(owner: User, size: int) -> None:
    """Raise `InputError` if `owner` has no room for another file of `size` bytes.

    The caller creates the `PendingFile` in the same transaction, so the lock serializes uploads.
    """
    acquire_advisory_lock(f"uploads.quota.{owner.pk}")
    usage = PendingFile.objects.filter(upload__owner=owner).aggregate(
        file_count=Count("pk"), total_size=Sum("size", default=0)
    )
    if usage["file_count"] >= MAX_PENDING_FILES or usage["total_size"] + size > MAX_PENDING_BYTES:
        limits = {"count": MAX_PENDING_FILES, "size": MAX_PENDING_BYTES // 2**20}
        remedy = TranslatableText(N_("Confirm or abandon some of them under Uploads first."))
        raise InputError([Problem(TranslatableText(_QUOTA_EXCEEDED, limits), remedy)])


def write_pending_file(upload: Upload, content: bytes) -> None:
    for index, start in enumerate(range(0, len(content), CHUNK_BYTES)):
        ciphertext = encrypt_bytes(content[start : start + CHUNK_BYTES])
        with transaction.atomic():
            if not PendingFile.objects.select_for_update().filter(upload=upload).exists():
                return  # another request has abandoned the upload
            PendingFileChunk.objects.create(file_id=upload.pk, index=index, ciphertext=ciphertext)


def read_pending_file(upload: Upload) -> bytes:
    """Return the uploaded bytes. Raise `InputError` if they are incomplete or do not decrypt."""
    chunks = PendingFileChunk.objects.filter(file_id=upload.pk).order_by("index")
    content = b"".join(map(_decrypt, chunks.values_list("ciphertext", flat=True).iterator(1)))
    if not PendingFile.objects.filter(upload=upload, size=len(content)).exists():
        raise InputError([_INCOMPLETE])
    return content


def save_error_report(upload: Upload, workbook: bytes | None) -> None:
    PendingFile.objects.filter(upload=upload).update(
        error_report=workbook and encrypt_bytes(workbook)
    )


def read_error_report(upload: Upload) -> bytes | None:
    """Return the workbook that marks the invalid cells. Raise `InputError` on a wrong key."""
    file = PendingFile.objects.filter(upload=upload).first()
    return _decrypt(file.error_report) if file and file.error_report else None


def abandon_upload(upload: Upload) -> bool:
    """Close an open upload, cancel its job and delete its file. Return False if it was closed."""
    with transaction.atomic():
        # A finishing job locks its own row and then the upload's. The same order avoids a deadlock.
        Job.objects.filter(pk=upload.job_id or 0).cancel_pending()
        uploads = Upload.objects.filter(pk=upload.pk, status__in=OPEN_STATUSES)
        if (current := uploads.select_for_update().first()) is None:
            return False
        Job.objects.filter(pk=current.job_id or 0).cancel_pending()  # it may have been replaced
        current.status, current.changes, current.notes = UploadStatus.ABANDONED, [], []
        current.clear_file_excerpts()
        current.save()
    delete_pending_file(upload)
    return True


def abandon_expired_uploads() -> None:
    cutoff = get_database_time() - MAX_FILE_AGE
    for upload in Upload.objects.filter(status__in=OPEN_STATUSES, created__lt=cutoff):
        abandon_upload(upload)


def delete_pending_file(upload: Upload) -> None:
    """Delete the file of a closed upload. Call it after the transaction that closed it."""
    chunks = PendingFileChunk.objects.filter(file_id=upload.pk)
    for chunk_id in list(chunks.values_list("pk", flat=True)):
        chunks.filter(pk=chunk_id).delete()
    PendingFile.objects.filter(upload=upload).delete()
    truncate_wal_on_commit()


def delete_orphaned_files() -> None:
    """Delete the files of closed uploads whose process was killed before it could."""
    for upload in Upload.objects.filter(pendingfile__isnull=False).exclude(
        status__in=OPEN_STATUSES
    ):
        delete_pending_file(upload)


def truncate_wal_on_commit() -> None:
    transaction.on_commit(truncate_wal, robust=True)


def truncate_wal() -> None:
    """Remove deleted rows from SQLite's write-ahead log, unless a reader still needs them."""
    if connection.vendor != "sqlite":
        return
    with connection.cursor() as cursor:
        # TRUNCATE holds the write lock while it copies pages and while it waits for readers, such
        # as a backup. PASSIVE copies them without the lock, and the timeout bounds the wait.
        cursor.execute("PRAGMA wal_checkpoint(PASSIVE)")
        (timeout_ms,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_TRUNCATE_TIMEOUT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {timeout_ms}")


def _decrypt(ciphertext: bytes | memoryview) -> bytes:
    try:
        return decrypt_bytes(ciphertext)
    except DecryptionError:
        raise InputError([_WRONG_KEY]) from None
