"""Stored transcripts, planned credits and disciplinary records.

Each row belongs to an upload. The latest upload's value applies, so an undo only deletes rows.
"""

from django.db import models

from core.campus.models import Student
from core.uploads.models import Upload


class TranscriptBatch(models.Model):
    """One uploaded transcript."""

    upload = models.OneToOneField(Upload, models.PROTECT, primary_key=True, related_name="+")
    terms = models.JSONField()
    """The sorted codes of the terms that the file lists."""
    courses = models.JSONField()
    """A list of [code, name], which the `course` of each attempt indexes."""

    def __str__(self) -> str:
        return str(self.upload)


class TranscriptPart(models.Model):
    """What one batch changed in the transcript of a student whom it lists."""

    batch = models.ForeignKey(TranscriptBatch, models.CASCADE, related_name="parts")
    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    last_term = models.CharField(max_length=11)
    """The student's latest term in the file. The retention period runs from it."""
    planned_credits = models.FloatField(null=True)
    has_disciplinary_record = models.BooleanField(null=True)
    """None if the file has no such column."""
    attempts = models.BinaryField()
    """An array of `calculation.transcript_storage.ATTEMPT_DTYPE`."""

    def __str__(self) -> str:
        return f"{self.student}, {self.batch}"


class PlannedCredits(models.Model):
    """The credits that a major's curriculum (培养方案) sets for one semester."""

    upload = models.ForeignKey(Upload, models.PROTECT, related_name="+")
    major = models.TextField()
    entry_year = models.PositiveSmallIntegerField(null=True)
    """None for a plan that applies to every year of entry without one of its own."""
    semester = models.PositiveSmallIntegerField()
    """1 is the autumn term of the year of entry."""
    credits = models.FloatField()

    def __str__(self) -> str:
        return f"{self.major} {self.semester}"


class DisciplinaryStatus(models.Model):
    """Whether a student has a disciplinary record in force. The offence is not stored."""

    upload = models.ForeignKey(Upload, models.PROTECT, related_name="+")
    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    is_in_force = models.BooleanField()

    def __str__(self) -> str:
        return str(self.student)
