from django.db import models
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from grading.models.results import Result


class Appeal(models.Model):
    result = models.ForeignKey(Result, models.PROTECT, related_name="appeals")
    grounds = models.TextField(_("Grounds"))
    created = models.DateTimeField(default=timezone.now)
    answer = models.TextField(blank=True)
    answered = models.DateTimeField(null=True)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")

    class Meta:
        ordering = ["-pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["result"], condition=Q(answered=None), name="one_open_appeal"
            )
        ]

    def __str__(self) -> str:
        return str(self.result)

    @property
    def appellant(self) -> User:
        """The teacher's current account, also after a merge of duplicate accounts."""
        return self.result.teacher.merged_into or self.result.teacher
