from django.db import models
from django.db.models import Q
from django.utils import timezone

from core.campus.models import College, User
from evaluation.models import Round


class SignOff(models.Model):
    """A college's confirmation of its teachers' results in a round or a year."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="sign_offs")
    college = models.ForeignKey(College, models.PROTECT, related_name="+")
    digest = models.CharField(max_length=64)
    """The output of `compute_college_digest` for the results that were signed."""
    signer = models.ForeignKey(User, models.PROTECT, related_name="+")
    created = models.DateTimeField(default=timezone.now)
    voided = models.DateTimeField(null=True)
    """When the college's results first differed from `digest`."""

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["round", "college"], condition=Q(voided=None), name="one_valid_sign_off"
            )
        ]

    def __str__(self) -> str:
        return f"{self.college}: {self.round}"
