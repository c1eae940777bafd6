from django.db import models


class RetentionPolicy(models.Model):
    """How many years of terms the office keeps students' marks for. There is at most one row."""

    years = models.PositiveSmallIntegerField()

    def __str__(self) -> str:
        return str(self.years)
