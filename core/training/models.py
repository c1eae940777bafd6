from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.jobs.models import Job


class TrainingMethod(models.TextChoices):
    BP = "bp", "BP"
    PSO_BP = "pso-bp", "PSO-BP"
    ALGEBRAIC = "algebraic", _("Algebraic network")
    LEAST_SQUARES = "least-squares", _("Least squares")
    AUTO = "auto", _("Automatic blend")


class TrainingRun(models.Model):
    """One manual request to train models, or to compare methods, on a subject."""

    source = models.CharField(max_length=40)
    subject = models.CharField(max_length=100)
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    is_comparison = models.BooleanField(default=False)
    recipe = models.JSONField(null=True)
    """None selects the source's default recipes."""
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    comparison = models.JSONField(null=True)
    activation_obstacle = models.JSONField(null=True)
    """Why the run's best model was not activated, if it was not."""
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["source", "subject"])]

    def __str__(self) -> str:
        return f"{self.source} {self.subject} #{self.pk}"


class TrainedModel(models.Model):
    source = models.CharField(max_length=40)
    subject = models.CharField(max_length=100)
    version = models.PositiveIntegerField(_("Version"))
    active = models.BooleanField(default=False)
    run = models.ForeignKey(TrainingRun, models.SET_NULL, null=True, related_name="models")
    method = models.CharField(_("Method"), max_length=20, choices=TrainingMethod)
    recipe = models.JSONField(null=True)
    serialized_model = models.TextField()
    """JSON, because a pickle would tie a backup to the versions of its libraries."""
    assessment = models.JSONField()
    curves = models.JSONField(default=list)
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-version"]
        constraints = [
            models.UniqueConstraint(fields=["source", "subject", "version"], name="one_model"),
            models.UniqueConstraint(
                fields=["source", "subject"], condition=Q(active=True), name="one_active_model"
            ),
        ]

    def __str__(self) -> str:
        prefix = "PCA + " if self.recipe and self.recipe["pca"] else ""
        return f"v{self.version} {prefix}{self.get_method_display()}"

    def get_absolute_url(self) -> str:
        return f"{get_subject_url(self.source, self.subject)}?version={self.version}"

    @property
    def error(self) -> float:
        """The root mean squared error on held-out rows, or the share of wrong grades."""
        return float(self.assessment["error"])

    @property
    def input_names(self) -> list[str]:
        return list(self.assessment["input_names"])


def get_subject_url(source: str, subject: str) -> str:
    return reverse("training:subject", args=[source, subject])
