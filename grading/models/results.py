"""A round's results, in numbered versions. The figures of a published version never change.

The `objects` managers leave out yearly results, so that no total counts a term twice. Code that
serves both terms and years uses `including_years`, or a related manager.
"""

from functools import cached_property
from typing import Any, Self

from django.db import models
from django.db.models import Exists, OuterRef
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import College, Role, User
from core.i18n import TranslatableText
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import ClassRatings, Round, SchemeVersion
from grading.calculation.rule import Rule
from grading.calculation.year_settings import YearSettings


class VersionStage(models.TextChoices):
    DRAFT = "draft", _("Draft")
    REVIEW = "review", _("In review")
    PUBLISHED = "published", _("Published")
    FINAL = "final", _("Final")


PUBLIC_STAGES = (VersionStage.PUBLISHED, VersionStage.FINAL)


class ResultVersionQuerySet(models.QuerySet["ResultVersion"]):
    def filter_in_effect(self) -> Self:
        """Keep the latest published version of each round."""
        public = ResultVersion.including_years.filter(stage__in=PUBLIC_STAGES)
        later = public.filter(round=OuterRef("round"), number__gt=OuterRef("number"))
        return self.filter(~Exists(later), stage__in=PUBLIC_STAGES)

    def filter_latest(self) -> Self:
        """Keep the latest version of each round, published or not."""
        later = ResultVersion.including_years.filter(
            round=OuterRef("round"), number__gt=OuterRef("number")
        )
        return self.filter(~Exists(later))

    def filter_current(self) -> Self:
        """Keep each round's draft and its published version in effect."""
        return self.filter_latest() | self.filter_in_effect()


class TermVersionManager(models.Manager["ResultVersion"]):
    def get_queryset(self) -> models.QuerySet[ResultVersion]:
        return super().get_queryset().filter(round__is_yearly=False)


ResultVersionManager = TermVersionManager.from_queryset(ResultVersionQuerySet)


class ResultVersion(models.Model):
    round = models.ForeignKey(Round, models.PROTECT, related_name="result_versions")
    number = models.PositiveIntegerField()
    stage = models.CharField(max_length=20, choices=VersionStage, default=VersionStage.DRAFT)
    revision = models.PositiveIntegerField()
    """The last `Round.revision` at which this version needed no rescoring."""
    digest = models.CharField(max_length=64)
    """A hash of the rule and results. Forms send it back to name the draft that was displayed."""
    draft_discarded = models.BooleanField(default=False)
    """Whether a draft correction was discarded at `revision`, so that stored data may differ."""

    # The inputs. The rule names the network of record, which stores its own seed.
    stored_rule = models.JSONField()
    schemes = models.ManyToManyField(SchemeVersion, related_name="result_versions")
    trees = models.JSONField()
    """The indicator tree of each student scheme, by `SchemeAssignment` id."""
    uploads = models.JSONField()
    year_inputs: models.JSONField[Any, Any] = models.JSONField(null=True)
    """For a year, its `settings` and the `version_ids` of the published results that it read."""

    commented_ratings = models.ManyToManyField(ClassRatings, related_name="+")
    """The ratings whose comments belong to this version, which excludes withheld classes."""
    group_statistics = models.JSONField()
    """The output of `compute_group_statistics`."""
    combines_staff_sources = models.BooleanField(default=False)
    """True for versions published in format 1, whose reports show a source with few raters as
    part of one term for supervisors and peers."""
    computed = models.DateTimeField(default=timezone.now)
    published = models.DateTimeField(null=True)
    appeals_until = models.DateTimeField(null=True)
    reason = models.TextField(_("Reason for the correction"), blank=True)

    including_years = ResultVersionQuerySet.as_manager()
    objects = ResultVersionManager()

    class Meta:
        ordering = ["-number"]
        constraints = [
            models.UniqueConstraint(fields=["round", "number"], name="unique_result_version")
        ]

    def __str__(self) -> str:
        return f"{self.round} v{self.number}"

    def describe_title(self) -> TranslatableText:
        return TranslatableText(
            "%(name)s v%(number)s", {"name": self.round.describe_title(), "number": self.number}
        )

    @cached_property
    def rule(self) -> Rule:
        return Rule.from_json(self.stored_rule)

    @property
    def year_settings(self) -> YearSettings:
        return YearSettings(**self.year_inputs["settings"])

    def get_tree(self, assignment_id: int | str) -> IndicatorNode:
        return IndicatorNode.from_json(self.trees[str(assignment_id)])

    @property
    def is_public(self) -> bool:
        return self.stage in PUBLIC_STAGES

    @property
    def is_correction(self) -> bool:
        return self.number > 1

    @property
    def is_stale(self) -> bool:
        return self.revision != self.round.revision

    @property
    def accepts_appeals(self) -> bool:
        return (
            self.stage == VersionStage.PUBLISHED
            and self.appeals_until is not None
            and timezone.now() <= self.appeals_until
        )


class ResultQuerySet(models.QuerySet["Result"]):
    def filter_managed_by(self, user: User) -> Self:
        """Keep the results in the scope of `user`, except their own unpublished ones."""
        in_scope = self.filter(user.get_scope_filter("college"))
        return in_scope.exclude(teacher=user, version__published=None)

    def filter_in_effect(self) -> Self:
        return self.filter(version__in=ResultVersion.including_years.filter_in_effect())

    def filter_owned_by(self, user: User) -> Self:
        """Keep the published results that `user` may read as a teacher."""
        if not user.has_role(Role.TEACHER):
            return self.none()
        return self.filter_in_effect().filter(teacher=user)


class TermResultManager(models.Manager["Result"]):
    def get_queryset(self) -> models.QuerySet[Result]:
        return super().get_queryset().filter(version__round__is_yearly=False)


ResultManager = TermResultManager.from_queryset(ResultQuerySet)


class Result(models.Model):
    version = models.ForeignKey(ResultVersion, models.CASCADE, related_name="results")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="results")
    college = models.ForeignKey(College, models.PROTECT, null=True, related_name="+")

    classes = models.PositiveIntegerField()
    responses = models.PositiveIntegerField()
    uniform_responses = models.PositiveIntegerField()
    """The number of responses that give the same answer to every indicator."""
    response_rate = models.FloatField(null=True)
    score = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    steady_score = models.FloatField(null=True)
    stability = models.FloatField(null=True)
    grade = models.CharField(max_length=20)
    computed_grade = models.CharField(max_length=20)
    rank = models.PositiveIntegerField(null=True)
    college_rank = models.PositiveIntegerField(null=True)
    fuzzy_grade = models.CharField(max_length=20, blank=True)

    # Advisory fields, shown to reviewers only. They follow the active networks after publication.
    network_score = models.FloatField(null=True)
    network_grade = models.CharField(max_length=20, blank=True)
    supervised_grade = models.CharField(max_length=20, blank=True)
    flags = models.CharField(max_length=200, blank=True)
    """`ReviewFlag` values, separated by spaces."""

    breakdown = models.JSONField()
    """One item of `build_teacher_breakdowns`, plus the id of the `decision` that applied."""

    including_years = ResultQuerySet.as_manager()
    objects = ResultManager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["version", "teacher"], name="unique_result")]

    def __str__(self) -> str:
        return f"{self.teacher}: {self.version}"

    def get_absolute_url(self) -> str:
        # Rescoring replaces a draft's rows, so the URL does not use the primary key.
        return reverse("grading:report", args=[self.version.round_id, self.teacher_id])
