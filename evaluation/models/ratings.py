"""Stored responses: one sorted array per teacher and class, with no student identifier."""

from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef

from core.campus.models import User
from core.uploads.models import Upload, UploadStatus
from evaluation.models.rounds import SchemeAssignment


class RatingBatchQuerySet(models.QuerySet["RatingBatch"]):
    def exclude_undone(self) -> Self:
        return self.exclude(upload__status=UploadStatus.UNDONE)


class RatingBatch(models.Model):
    """The ratings of one upload. After an undo it remains only to hold published comments."""

    upload = models.OneToOneField(Upload, models.PROTECT, related_name="batch")
    assignment = models.ForeignKey(SchemeAssignment, models.PROTECT, related_name="batches")
    leaves = models.JSONField()
    """The key of the indicator in each column of the answers."""
    options = models.JSONField(null=True)
    """The label and points of each answer code from 1. None where the file held class means."""
    replaces = models.BooleanField()
    screening_digest = models.CharField(max_length=64, blank=True, default="")
    """A hash of the word lists with which its comments were last screened."""

    objects = RatingBatchQuerySet.as_manager()

    def __str__(self) -> str:
        return str(self.upload)


class ClassRatingsQuerySet(models.QuerySet["ClassRatings"]):
    def exclude_undone(self) -> Self:
        return self.exclude(batch__upload__status=UploadStatus.UNDONE)

    def filter_current(self) -> Self:
        """Exclude tombstones, and the rows that a later batch replaces."""
        key_fields = (
            "teacher",
            "course",
            "class_name",
            "batch__assignment__round",
            "batch__assignment__source",
        )
        later = ClassRatings.objects.filter(
            batch__gt=OuterRef("batch"),
            batch__replaces=True,
            **{name: OuterRef(name) for name in key_fields},
        )
        return self.filter(~Exists(later), response_count__gt=0)


class ClassRatings(models.Model):
    """One teacher's responses in one class. A later upload never updates a row.

    A row with `response_count` 0 is a tombstone: its batch gave the class to another teacher, or
    was undone after its comments were published.
    """

    batch = models.ForeignKey(RatingBatch, models.CASCADE, related_name="classes")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    course = models.TextField(blank=True)
    course_name = models.TextField(blank=True)
    class_name = models.TextField(blank=True)
    course_type = models.TextField(blank=True, default="")
    """The type that the file gave. If it is blank, the roster's type applies."""
    response_count = models.PositiveIntegerField()
    answers = models.BinaryField()
    """An array in the layout that `rating_sets.encode_ratings` writes."""

    objects = ClassRatingsQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["teacher", "course", "class_name"])]

    def __str__(self) -> str:
        return f"{self.course_name or self.course} {self.class_name}".strip()
