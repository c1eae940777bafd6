"""The yearly settings of a `Round` that has `is_yearly` set."""

from django.db import models

from evaluation.models import Round
from grading.calculation.year_settings import YearSettings


class YearRule(models.Model):
    round = models.OneToOneField(Round, models.CASCADE, primary_key=True, related_name="year_rule")
    stored_settings = models.JSONField()

    def __str__(self) -> str:
        return str(self.round)

    @property
    def settings(self) -> YearSettings:
        return YearSettings(**self.stored_settings)
