"""Removing the ratings of an upload that is undone."""

from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from core.uploads.models import Upload
from evaluation import signals
from evaluation.models import ClassRatings, Comment, RatingBatch, RatingSource

_SUPERSEDED_KEY = "superseded_ratings"
_COPIED_KEY = "copied_comments"


def supersede_ratings(rows: Sequence[ClassRatings], upload_id: int) -> None:
    """Leave `rows` out of every score until the upload `upload_id` is undone."""
    _extend_undo_data(upload_id, _SUPERSEDED_KEY, [[row.pk, row.response_count] for row in rows])
    ClassRatings.objects.filter(pk__in=[row.pk for row in rows]).update(response_count=0)


def copy_comments(comments: QuerySet[Comment], target: ClassRatings) -> None:
    """Copy `comments` to `target`, until the upload that first stored each is undone."""
    uploads = Upload.objects.filter(batch__assignment__round=target.batch.assignment.round_id)
    upload_ids_by_copy = {  # an earlier merge may have copied one of `comments`
        pk: upload_id
        for upload_id, pks in uploads.values_list("pk", f"undo_data__{_COPIED_KEY}")
        for pk in pks or ()
    }
    copies_by_upload = defaultdict(list)
    for comment in comments.select_related("ratings__batch").defer("ratings__answers"):
        upload_id = upload_ids_by_copy.get(comment.pk, comment.ratings.batch.upload_id)
        comment.pk, comment.ratings = None, target
        copies_by_upload[upload_id].append(comment)
    for upload_id, copies in copies_by_upload.items():
        Comment.objects.bulk_create(copies)
        _extend_undo_data(upload_id, _COPIED_KEY, [copy.pk for copy in copies])


def undo_batch(batch: RatingBatch) -> None:
    """Delete the responses of `batch`, and its comments unless a published version holds them.

    The classes whose comments are retained stay with no responses, in a batch that replaces
    nothing, so they enter no score.
    """
    for pk, count in batch.upload.undo_data.get(_SUPERSEDED_KEY, []):
        ClassRatings.objects.exclude_undone().filter(pk=pk).update(response_count=count)
    _move_copies_to_batch(batch)
    retained_ids: set[int] = set()
    signals.batch_undoing.send(RatingBatch, batch=batch, retained_ids=retained_ids)
    batch.classes.exclude(pk__in=retained_ids).only("pk").delete()
    if not batch.classes.update(response_count=0, answers=b""):
        batch.delete()
        return
    # The general assignment is the only one that cannot be removed from the round.
    assignments = batch.assignment.round.assignments
    batch.assignment = assignments.get(source=RatingSource.STUDENT, course_type="")
    batch.replaces = False
    batch.save()


def _move_copies_to_batch(batch: RatingBatch) -> None:
    """Move the copies of the comments of `batch` from other batches to new tombstones in it."""
    copies = Comment.objects.filter(pk__in=batch.upload.undo_data.get(_COPIED_KEY, []))
    for source in ClassRatings.objects.filter(pk__in=copies.values("ratings")).exclude(batch=batch):
        target = batch.classes.create(
            teacher_id=source.teacher_id,
            course=source.course,
            course_name=source.course_name,
            class_name=source.class_name,
            response_count=0,
            answers=b"",
        )
        copies.filter(ratings=source).update(ratings=target)
        signals.comments_moved.send(ClassRatings, source=source, target=target)


def _extend_undo_data(upload_id: int, key: str, values: Sequence[object]) -> None:
    upload = Upload.objects.select_for_update().get(pk=upload_id)
    upload.undo_data.setdefault(key, []).extend(values)
    upload.save(update_fields=["undo_data"])
