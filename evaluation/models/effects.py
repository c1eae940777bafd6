"""The Markov-chain teaching effect of a class. It stores no student and enters no grade."""

from django.db import models

from core.campus.models import TeachingClass
from core.uploads.models import Upload


class ClassEffect(models.Model):
    """The newest row of a class counts, so undoing an upload only deletes its row."""

    teaching_class = models.ForeignKey(TeachingClass, models.PROTECT, related_name="effects")
    upload = models.OneToOneField(Upload, models.PROTECT, related_name="+")
    earlier = models.TextField()
    later = models.TextField()
    """With `earlier`, the headers of the two columns of marks."""
    transition_counts = models.JSONField()
    """Students by earlier level (row) and later level (column), best level first."""
    stationary_distribution = models.JSONField()
    score = models.FloatField()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return str(self.teaching_class)
