from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.jobs.models import Job


class UploadStatus(models.TextChoices):
    READING = "reading", _("Being read")
    REFUSED = "refused", _("Needs correcting")
    PREVIEWED = "previewed", _("Awaiting confirmation")
    STORING = "storing", _("Being stored")
    STORED = "stored", _("Stored")
    UNDONE = "undone", _("Undone")
    ABANDONED = "abandoned", _("Abandoned")


OPEN_STATUSES = (
    UploadStatus.READING,
    UploadStatus.REFUSED,
    UploadStatus.PREVIEWED,
    UploadStatus.STORING,
)


class UploadQuerySet(models.QuerySet["Upload"]):
    def visible_to(self, user: User) -> Self:
        """Return the user's own uploads and, for the office, everyone's stored and undone ones."""
        condition = Q(owner=user)
        if user.is_office:
            condition |= Q(status__in=[UploadStatus.STORED, UploadStatus.UNDONE])
        return self.filter(condition)


class Upload(models.Model):
    kind = models.CharField(max_length=40)
    """The `name` of its importer."""
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None for an upload from the command line."""
    file_name = models.TextField()
    status = models.CharField(max_length=20, choices=UploadStatus, default=UploadStatus.READING)
    created = models.DateTimeField(default=timezone.now)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")

    # The user's input.
    options = models.JSONField(default=dict)
    columns = models.JSONField(default=dict)
    """The role that the user assigned to each column header."""
    sheet = models.TextField(blank=True)

    # The result of the last preview or of the import.
    parse_report = models.JSONField(null=True)
    input_error = models.JSONField(null=True)
    preview_fingerprint = models.CharField(max_length=64, blank=True)
    subject = models.TextField(blank=True)
    changes = models.JSONField(default=list)
    notes = models.JSONField(default=list)
    overlaps = models.BooleanField(default=False)
    undo_data = models.JSONField(default=dict)

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.file_name

    def get_absolute_url(self) -> str:
        return reverse("uploads:upload", args=[self.pk])

    def get_repeat_url(self) -> str:
        """Return the URL of this kind's upload form, prefilled with this upload's options."""
        query = {name: value for name, value in self.options.items() if type(value) in (str, int)}
        return reverse("uploads:new", args=[self.kind], query=query)

    def clear_file_excerpts(self) -> None:
        """Clear the fields that quote or hash the file's rows, which must not outlive the file."""
        self.parse_report = self.input_error = None
        self.preview_fingerprint = ""
        for name in ("id_questions", "id_answers"):
            self.options.pop(name, None)

    @property
    def audit_label(self) -> str:
        return " · ".join(filter(None, [self.file_name, self.subject]))

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_STATUSES

    @property
    def is_busy(self) -> bool:
        return self.is_open and self.job is not None and self.job.is_pending

    @property
    def has_open_questions(self) -> bool:
        answers = self.options.get("id_answers", {})
        return not all(answers.get(file_id) for file_id in self.options.get("id_questions", {}))

    @property
    def has_nothing_to_store(self) -> bool:
        return self.status == UploadStatus.PREVIEWED and not self.changes


class PendingFile(models.Model):
    """The file of an open upload. It is in the database so that workers need no shared disk."""

    upload = models.OneToOneField(Upload, models.CASCADE, primary_key=True)
    size = models.PositiveBigIntegerField()
    """The length of the plaintext in bytes."""
    error_report = models.BinaryField(null=True)
    """The encrypted workbook that marks the invalid cells."""

    def __str__(self) -> str:
        return str(self.upload)


class PendingFileChunk(models.Model):
    file = models.ForeignKey(PendingFile, models.CASCADE, related_name="+")
    index = models.PositiveSmallIntegerField()
    ciphertext = models.BinaryField()

    def __str__(self) -> str:
        return f"{self.file} #{self.index}"


class ColumnMapping(models.Model):
    """The column roles that a user assigned, reused for later files with the same headers."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="+")
    kind = models.CharField(max_length=40)
    fingerprint = models.CharField(max_length=128)
    columns = models.JSONField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["owner", "kind", "fingerprint"], name="one_layout")
        ]

    def __str__(self) -> str:
        return self.fingerprint
