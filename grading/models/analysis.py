"""The settings of the quality report, and stored sensitivity analyses."""

from typing import Self

from django.db import models

from grading.models.results import ResultVersion


def get_default_band_minimums() -> list[float]:
    return [90, 75, 60]


class ReportSettings(models.Model):
    """A single row."""

    band_minimums = models.JSONField(default=get_default_band_minimums)
    """The lowest score of each band in the table by source but the last, in descending order."""

    def __str__(self) -> str:
        return str(self.band_minimums)

    @classmethod
    def load(cls) -> Self:
        return cls.objects.first() or cls(pk=1)


class WeightSensitivity(models.Model):
    """How the grades of a version would change under other indicator weights."""

    version = models.ForeignKey(ResultVersion, models.CASCADE, related_name="sensitivities")
    revision = models.PositiveIntegerField()
    """The `Round.revision` of the ratings that were rescored."""
    fingerprint = models.CharField(max_length=16)
    """A hash of all inputs: see `SensitivityInput`."""
    findings = models.JSONField()
    """The output of `calculation.sensitivity.analyze_weights`."""

    def __str__(self) -> str:
        return str(self.version)
