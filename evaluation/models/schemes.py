"""Indicator schemes, their versions, and experts' judgment matrices."""

from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone

from core.campus.models import User
from core.i18n import TranslatableText
from evaluation.calculation.tree import IndicatorNode
from evaluation.models.labels import get_node_name


class Scheme(models.Model):
    builtin = models.CharField(max_length=20, blank=True)
    """Which built-in scheme this is, if any."""

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.latest.name

    def get_absolute_url(self) -> str:
        return reverse("evaluation:scheme", args=[self.pk])

    @cached_property
    def latest(self) -> SchemeVersion:
        return self.versions.latest("number")


class SchemeVersionQuerySet(models.QuerySet["SchemeVersion"]):
    def filter_latest(self) -> Self:
        """Keep the latest version of each scheme."""
        newer = SchemeVersion.objects.filter(
            scheme=OuterRef("scheme"), number__gt=OuterRef("number")
        )
        return self.filter(~Exists(newer)).order_by("scheme")


class SchemeVersion(models.Model):
    """Once anything refers to a version, it never changes: results must stay reproducible."""

    scheme = models.ForeignKey(Scheme, models.CASCADE, related_name="versions")
    number = models.PositiveIntegerField()
    stored_tree = models.JSONField()
    created = models.DateTimeField(default=timezone.now)

    objects = SchemeVersionQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["scheme", "number"], name="one_version")]

    def __str__(self) -> str:
        return f"{self.name} v{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("evaluation:scheme-version", args=[self.scheme_id, self.number])

    @cached_property
    def tree(self) -> IndicatorNode:
        return IndicatorNode.from_json(self.stored_tree)

    @property
    def name(self) -> str:
        return get_node_name(self.tree)

    def describe_name(self) -> TranslatableText:
        """Return the name and number for a stored message."""
        params = {"name": self.tree.describe_name(), "version": f"v{self.number}"}
        return TranslatableText("%(name)s %(version)s", params)


class ExpertMatrix(models.Model):
    """One expert's comparison of the indicators in one group. It applies to all versions."""

    scheme = models.ForeignKey(Scheme, models.CASCADE, related_name="matrices")
    group = models.TextField(blank=True)
    """The key of the node whose children are compared."""
    expert = models.ForeignKey(User, models.PROTECT, related_name="+")
    judgments = models.JSONField(default=list)
    """See `ahp_weights.Judgments`. Empty until the expert answers."""
    answered = models.DateTimeField(null=True)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["scheme", "group", "expert"], name="one_matrix")
        ]

    def __str__(self) -> str:
        return str(self.expert)

    def get_absolute_url(self) -> str:
        return reverse("evaluation:expert-matrix", args=[self.pk])
