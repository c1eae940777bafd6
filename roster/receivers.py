from django.dispatch import receiver

from core.campus.models import Student
from core.campus.signals import merging
from core.uploads.models import Upload, UploadStatus


@receiver(merging, sender=Student)
def merge_enrolments(source: Student, target: Student, **kwargs: object) -> None:
    """Delete the enrolments of `source` that `target` has too, and update uploads' undo data."""
    shared_class_ids = set(target.enrolments.values_list("teaching_class", flat=True))
    source.enrolments.filter(teaching_class__in=shared_class_ids).delete()
    uploads = Upload.objects.filter(kind="enrolments", status=UploadStatus.STORED)
    for upload in uploads.only("undo_data").iterator(chunk_size=1):
        pairs = [
            pair
            for pair in upload.undo_data["added"] + upload.undo_data["dropped"]
            if pair[1] == source.pk and pair[0] not in shared_class_ids
        ]
        for pair in pairs:
            pair[1] = target.pk
        if pairs:
            upload.save(update_fields=["undo_data"])
