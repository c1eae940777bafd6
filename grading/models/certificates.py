from django.db import models
from django.urls import reverse
from django.utils import timezone

from core.campus.models import User


class Certificate(models.Model):
    """A statement of a teacher's published results. Its content never changes after issue."""

    serial = models.CharField(max_length=20, unique=True)
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    language = models.CharField(max_length=10)
    content = models.JSONField()
    """One item of `build_certificate_contents`, whose text is in `language`."""
    issuer = models.ForeignKey(User, models.PROTECT, related_name="+")
    issued = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.serial

    def get_absolute_url(self) -> str:
        return reverse("grading:certificate", args=[self.serial])
