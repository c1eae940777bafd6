from typing import Any

from django.db.models import Count, F, Min, QuerySet, Sum

from core.campus.models import User
from core.uploads.models import OPEN_STATUSES, PendingFile, Upload, UploadStatus
from core.uploads.permissions import get_allowed_importers


def get_accessible_uploads(user: User) -> QuerySet[Upload]:
    """Return the uploads that `user` may open: the visible ones of the kinds they may send."""
    uploads = Upload.objects.visible_to(user).filter(kind__in=get_allowed_importers(user))
    return uploads.select_related("job", "owner")


def get_unstored_uploads(user: User) -> list[Upload]:
    """Return the open uploads of `user`, except those whose file is stored by now."""
    own_uploads = Upload.objects.filter(owner=user, kind__in=get_allowed_importers(user))
    own_uploads = own_uploads.defer("parse_report", "input_error", "undo_data")
    return [
        upload
        for upload in own_uploads.filter(status__in=OPEN_STATUSES)
        if not upload.has_nothing_to_store and not _is_superseded(upload)
    ]


def get_pending_file_usage() -> list[Any]:
    """Return each owner's count, total size and oldest time of pending files, largest first."""
    return list(
        PendingFile.objects.values(
            owner_id=F("upload__owner"),
            owner_number=F("upload__owner__username"),
            owner_name=F("upload__owner__name"),
        )
        .annotate(file_count=Count("pk"), total_size=Sum("size"), oldest=Min("upload__created"))
        .order_by("-total_size")
    )


def _is_superseded(upload: Upload) -> bool:
    """Return whether the owner has since stored a file of the same name for the same target."""
    stored_options = Upload.objects.filter(
        owner=upload.owner_id,
        kind=upload.kind,
        file_name=upload.file_name,
        status=UploadStatus.STORED,
        job__finished__gt=upload.created,
    ).values_list("options", flat=True)
    # A preview adds settings to the options, so only the keys that both uploads have must match.
    return any(
        all(options.get(name, value) == value for name, value in upload.options.items())
        for options in stored_options
    )
