"""Removing erased enrolments from uploads' undo data, from which an undo would restore them."""

from django.db.models import QuerySet

from core.campus.models import Student
from core.uploads.models import Upload, UploadStatus


def forget_term_enrolments(before: str) -> None:
    """Empty the undo data of the terms whose code is lower than `before`."""
    empty: dict[str, list[int]] = {
        "classes": [],
        "created_students": [],
        "added": [],
        "dropped": [],
    }
    terms = _get_stored_uploads().values_list("pk", "options__term")
    Upload.objects.filter(pk__in=[pk for pk, term in terms if term < before]).update(
        undo_data=empty
    )


def forget_student_enrolments(student: Student) -> None:
    for upload in _get_stored_uploads().only("undo_data").iterator(chunk_size=1):
        kept = upload.undo_data | {
            name: [pair for pair in upload.undo_data[name] if pair[1] != student.pk]
            for name in ("added", "dropped")
        }
        if kept != upload.undo_data:
            Upload.objects.filter(pk=upload.pk).update(undo_data=kept)


def _get_stored_uploads() -> QuerySet[Upload]:
    return Upload.objects.filter(kind="enrolments", status=UploadStatus.STORED)
