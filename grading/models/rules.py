"""A round's rule, and the office's decisions about single teachers."""

from dataclasses import replace
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from evaluation.models import Round
from grading.calculation.grade_scale import GradeScale
from grading.calculation.rule import Rule


class RoundRule(models.Model):
    round = models.OneToOneField(Round, models.CASCADE, primary_key=True, related_name="round_rule")
    stored_rule = models.JSONField()
    proposed_rule = models.JSONField(null=True)
    preview = models.JSONField(null=True)
    """The grade `changes` under `proposed_rule`, and the round's `revision` when computed."""
    uses_current_colleges = models.BooleanField(null=True)
    """Whether a correction takes colleges from the roster. None until the office has chosen."""
    has_converted_rounding = models.BooleanField(default=False)
    """Whether share limits are rounded as in format 1, and not as the office chose."""

    def __str__(self) -> str:
        return str(self.round)

    @property
    def rule(self) -> Rule:
        return Rule.from_json(self.stored_rule)

    def reset_converted_rounding(self, rule: Rule) -> Rule:
        """Return `rule`, one of this round's, with the default rounding unless one was chosen."""
        if self.has_converted_rounding and rule.scale.share_rounding == "half-up":
            return replace(rule, scale=GradeScale(rule.scale.bands))
        return rule


class DecisionStatus(models.TextChoices):
    PROPOSED = "proposed", _("Proposed")
    IN_FORCE = "in-force", _("In force")
    WITHDRAWN = "withdrawn", _("Withdrawn")


class DecisionKind(models.TextChoices):
    """A teacher has at most one decision of each kind in force. Only a year has the last two."""

    GRADE = "grade", _("Exempt or override")
    VETO = "veto", _("Veto")
    OUTSIDE_QUOTA = "outside-quota", _("Outside the quota")


DECISION_KEYS = {
    DecisionKind.GRADE: "decision",
    DecisionKind.VETO: "veto",
    DecisionKind.OUTSIDE_QUOTA: "quota_decision",
}
"""The key of `Result.breakdown` that holds the id of the decision of each kind that applied."""


class DecisionQuerySet(models.QuerySet["Decision"]):
    def filter_in_force(self) -> Self:
        return self.filter(status=DecisionStatus.IN_FORCE)


class Decision(models.Model):
    """An exemption or a grade override. Withdrawing it changes only its status."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="decisions")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=20, choices=DecisionKind, default=DecisionKind.GRADE.value)
    grade = models.CharField(max_length=20)
    """For a veto, the best grade that remains possible. Blank for `OUTSIDE_QUOTA`."""
    reason = models.TextField(_("Reason"))
    status = models.CharField(max_length=20, choices=DecisionStatus)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    objects = DecisionQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.teacher}: {self.grade}"
