"""Improvement plans (整改), which follow a low published result."""

from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core.campus.models import Role, User
from evaluation.models import Round
from grading.calculation.plan_criteria import PlanCriteria


class ImprovementRule(models.Model):
    """A single row."""

    stored_criteria = models.JSONField(default=dict)
    submission_days = models.PositiveIntegerField(default=14)
    """The days from confirmation within which the teacher's own plan is due."""

    def __str__(self) -> str:
        return str(self.criteria)

    @classmethod
    def load(cls) -> Self:
        return cls.objects.first() or cls(pk=1)

    @property
    def criteria(self) -> PlanCriteria:
        return PlanCriteria(**self.stored_criteria)


class PlanStatus(models.TextChoices):
    PROPOSED = "proposed", pgettext_lazy("plan", "Awaiting confirmation")
    ACTIVE = "active", pgettext_lazy("plan", "In progress")
    CLOSED = "closed", pgettext_lazy("plan", "Closed")
    DISMISSED = "dismissed", pgettext_lazy("plan", "Not needed")
    WITHDRAWN = "withdrawn", pgettext_lazy("plan", "Withdrawn after a correction")
    ERASED = "erased", pgettext_lazy("plan", "Erased")


class PlanCause(models.TextChoices):
    LOWEST_GRADE = "lowest-grade", _("The lowest grade")
    BOTTOM_RANK = "bottom-rank", _("Among the lowest in the college")


class ImprovementPlanQuerySet(models.QuerySet["ImprovementPlan"]):
    def filter_managed_by(self, user: User) -> Self:
        """Keep the plans of the teachers who are now in the scope of `user`, except their own."""
        in_scope = self.filter(user.get_scope_filter("teacher__college")).exclude(teacher=user)
        return in_scope.exclude(status=PlanStatus.ERASED)

    def filter_owned_by(self, user: User) -> Self:
        """Keep the plans that `user` may read as a teacher, which are the confirmed ones."""
        if not user.has_role(Role.TEACHER):
            return self.none()
        return self.filter(teacher=user, confirmed__isnull=False)

    def filter_expired(self, before: str) -> Self:
        """Keep the plans to erase with the terms before `before`. One in progress stays."""
        expired = self.filter(round__term__code__lt=before)
        return expired.exclude(status__in=[PlanStatus.ACTIVE, PlanStatus.ERASED])

    def filter_visible_to(self, user: User) -> Self:
        return self.filter_managed_by(user) | self.filter_owned_by(user)


class ImprovementPlan(models.Model):
    """It refers to a round, not to a result, so that it always shows the result in effect.

    An erased plan keeps its row, so that a later correction does not propose it again.
    """

    round = models.ForeignKey(Round, models.PROTECT, related_name="+")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    status = models.CharField(max_length=20, choices=PlanStatus, default=PlanStatus.PROPOSED.value)
    cause = models.CharField(max_length=20, choices=PlanCause)
    stored_criteria = models.JSONField()
    """The criteria when it was proposed, by which corrections are judged too."""
    confirmed = models.DateTimeField(null=True)
    due_date = models.DateField(null=True)
    measures = models.TextField(blank=True)
    """The teacher's own plan."""
    submitted = models.DateTimeField(null=True)
    """When the teacher first submitted `measures`."""
    conclusion = models.TextField(blank=True)
    """The outcome of a closed plan, or the reason for dismissing a proposal."""
    concluded = models.DateTimeField(null=True)

    objects = ImprovementPlanQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.teacher}: {self.round}"

    def get_absolute_url(self) -> str:
        return reverse("grading:plan", args=[self.pk])

    @property
    def criteria(self) -> PlanCriteria:
        return PlanCriteria(**self.stored_criteria)

    @property
    def is_late(self) -> bool:
        """Whether the teacher's own plan was submitted, or is still awaited, after its due date."""
        if self.due_date is None or not (self.submitted or self.status == PlanStatus.ACTIVE):
            return False
        return timezone.localdate(self.submitted) > self.due_date

    def get_reached_status(self) -> PlanStatus:
        """Return the status that the recorded steps give, ignoring any withdrawal."""
        if self.concluded:
            return PlanStatus.CLOSED if self.confirmed else PlanStatus.DISMISSED
        return PlanStatus.ACTIVE if self.confirmed else PlanStatus.PROPOSED


class ImprovementTalk(models.Model):
    plan = models.ForeignKey(ImprovementPlan, models.CASCADE, related_name="talks")
    date = models.DateField()
    notes = models.TextField()
    author = models.ForeignKey(User, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["date", "pk"]

    def __str__(self) -> str:
        return f"{self.plan}: {self.date}"
