"""The state transitions of an upload. Each is idempotent, so a double click is harmless."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils.translation import get_language

from core.campus.models import AuditEvent, User
from core.i18n import N_
from core.jobs.models import Job
from core.jobs.registry import Task
from core.uploads import permissions, storage, tasks
from core.uploads.importers import IMPORTERS
from core.uploads.models import OPEN_STATUSES, PendingFile, Upload, UploadStatus


def create_upload(
    user: User, kind: str, file_name: str, content: bytes, options: dict[str, Any]
) -> Upload:
    """Save the file and queue its preview. Raise `InputError` if `user` is over the quota."""
    permissions.check_can_upload(user, kind)
    with transaction.atomic():
        storage.check_quota(user, len(content))
        upload = Upload.objects.create(owner=user, kind=kind, file_name=file_name, options=options)
        PendingFile.objects.create(upload=upload, size=len(content))
    storage.write_pending_file(upload, content)
    request_preview(upload)
    return upload


@transaction.atomic
def request_preview(upload: Upload) -> None:
    """Save the `options`, `columns` and `sheet` of `upload`, and queue a preview with them."""
    if _transition_status(upload, OPEN_STATUSES, UploadStatus.READING):
        upload.save(update_fields=["options", "columns", "sheet"])
        _enqueue_job(upload, tasks.preview_upload)


@transaction.atomic
def confirm_upload(upload: Upload) -> bool:
    """Queue the import. Return False if `upload` was not awaiting confirmation."""
    if is_confirmed := _transition_status(upload, [UploadStatus.PREVIEWED], UploadStatus.STORING):
        _enqueue_job(upload, tasks.store_upload)
    return is_confirmed


@transaction.atomic
def undo_upload(upload: Upload, user: User) -> None:
    """Revert a stored upload, or raise `InputError` and change nothing."""
    if _transition_status(upload, [UploadStatus.STORED], UploadStatus.UNDONE):
        upload.refresh_from_db(fields=["undo_data"])  # an erasure or a merge may have edited it
        permissions.check_can_undo(user, upload)
        importer = IMPORTERS[upload.kind]
        importer.undo_import(upload)
        Upload.objects.filter(pk=upload.pk).update(undo_data={})
        AuditEvent.record(user, N_("Undid the upload of %(file)s."), file=upload.audit_label)
        importer.enqueue_follow_up(upload)


def remove_pending_files(owner: User, actor: User) -> int:
    """Abandon every open upload of `owner`, and return how many there were."""
    if not permissions.can_remove_pending_files(actor):
        raise PermissionDenied
    uploads = Upload.objects.filter(owner=owner, status__in=OPEN_STATUSES).only("job")
    if count := sum(map(storage.abandon_upload, uploads)):
        action = N_("Removed the unconfirmed uploads of %(person)s: %(count)s.")
        AuditEvent.record(actor, action, person=str(owner), count=count)
    return count


def _transition_status(
    upload: Upload, from_statuses: Iterable[UploadStatus], to_status: UploadStatus
) -> bool:
    uploads = Upload.objects.filter(pk=upload.pk, status__in=from_statuses)
    return bool(uploads.update(status=to_status))


def _enqueue_job(upload: Upload, task: Task) -> None:
    Job.objects.filter(pk=upload.job_id or 0).cancel_pending()
    job = task.enqueue(upload_id=upload.pk, language=get_language())
    Upload.objects.filter(pk=upload.pk).update(job=job)
