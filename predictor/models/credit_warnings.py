"""Credit warnings (学业预警), their rule, and start-of-term forecasts."""

from datetime import timedelta
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from core.campus.locks import acquire_advisory_lock
from core.campus.models import Student, Term, User
from core.outbox.models import Notification
from predictor.calculation.credit_rules import PRESETS, CreditRule, parse_credit_rule

RECENT_CHANGE_DAYS = 14

_LEVEL_LABELS = {
    "red": _("Red warning"),
    "orange": _("Orange warning"),
    "yellow": _("Yellow warning"),
}


def get_level_label(level: str) -> str:
    """Return the translated name of a preset's level. Any other name is the office's own text."""
    return str(_LEVEL_LABELS.get(level, level))


def lock_transcripts() -> None:
    """Serialize changes to transcripts and credit warnings until the transaction ends."""
    acquire_advisory_lock("transcripts")


class CreditSettings(models.Model):
    """The rule for credit warnings, and the state of their list. There is at most one row."""

    rule_text = models.TextField(blank=True)
    """TOML. Blank for the default rule."""
    listed_term = models.CharField(max_length=11, blank=True)
    """The latest term whose list the office has requested. No later term has proposals."""
    revision = models.PositiveIntegerField(default=0)
    """Incremented whenever an input of the list changes."""
    computed_revision = models.PositiveIntegerField(default=0)
    computed = models.DateTimeField(null=True)
    unplanned_count = models.PositiveIntegerField(default=0)
    """The students for whom the rule needs planned credits that are not stored."""

    def __str__(self) -> str:
        return self.listed_term

    @classmethod
    def load(cls) -> CreditSettings:
        return cls.objects.filter(pk=1).first() or cls(pk=1)

    @property
    def rule(self) -> CreditRule:
        return parse_credit_rule(self.rule_text.encode()) if self.rule_text else PRESETS["default"]

    @property
    def is_outdated(self) -> bool:
        return self.computed_revision != self.revision


class CreditWarningStatus(models.TextChoices):
    PROPOSED = "proposed", pgettext_lazy("credit warning", "Awaiting the college")
    CONFIRMED = "confirmed", pgettext_lazy("credit warning", "In force")
    DISMISSED = "dismissed", pgettext_lazy("credit warning", "Not issued")
    LIFTED = "lifted", pgettext_lazy("credit warning", "Lifted")
    SUPERSEDED = "superseded", pgettext_lazy("credit warning", "Replaced by a later one")


class CreditWarningQuerySet(models.QuerySet["CreditWarning"]):
    def visible_to(self, user: User) -> Self:
        if user.is_office:
            return self
        return self.filter(student__in=Student.objects.visible_to(user))

    def filter_issued(self) -> Self:
        """Filter to the warnings that were confirmed, the only ones that a student may see."""
        return self.filter(confirmed__isnull=False)

    def filter_in_force(self) -> Self:
        return self.filter(status=CreditWarningStatus.CONFIRMED)

    def filter_proposed(self) -> Self:
        return self.filter(status=CreditWarningStatus.PROPOSED)

    def filter_recently_changed(self) -> Self:
        """Filter to those lifted, revised or reinstated in the last `RECENT_CHANGE_DAYS` days."""
        start = timezone.now() - timedelta(days=RECENT_CHANGE_DAYS)
        return self.filter(
            Q(status=CreditWarningStatus.LIFTED, ended__gte=start)
            | Q(status=CreditWarningStatus.CONFIRMED, revised__gte=start)
        )


class CreditWarning(models.Model):
    """One student's level after one term.

    If its figures change, a proposal is replaced, so that a stale page cannot confirm it, and a
    warning in force is revised.
    """

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    term = models.CharField(_("Term"), max_length=11)
    """The student's latest term with a mark. A summer term counts as its spring term."""
    level = models.TextField()
    severity = models.PositiveSmallIntegerField()
    """1 for the rule's mildest level."""
    needs_parent_notice = models.BooleanField(default=False)
    status = models.CharField(
        max_length=20, choices=CreditWarningStatus, default=CreditWarningStatus.PROPOSED.value
    )
    earned_credits = models.FloatField()
    failed_credits = models.FloatField()
    gpa = models.FloatField(null=True)

    created = models.DateTimeField(default=timezone.now)
    reviewed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """Who confirmed or dismissed it."""
    confirmed = models.DateTimeField(null=True)
    dismissal_reason = models.TextField(blank=True)
    notification = models.ForeignKey(Notification, models.SET_NULL, null=True, related_name="+")
    received = models.DateTimeField(null=True)
    receipt_recorded_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None if the student acknowledged it under /my/."""
    revised = models.DateTimeField(null=True)
    """When it was last reinstated, or its figures changed while it was in force."""
    ended = models.DateTimeField(null=True)
    """When it was lifted or superseded."""

    conditions = models.JSONField(default=list)
    """A [key of `CONDITIONS`, threshold, the student's value] for each condition that is met."""
    courses = models.JSONField(default=list)
    """The fields of a `calculation.warning_lists.WarningCourse` for each course behind it."""

    objects = CreditWarningQuerySet.as_manager()

    class Meta:
        ordering = ["-term", "-severity", "pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["student", "status"],
                condition=Q(status__in=["proposed", "confirmed"]),
                name="one_open_credit_warning",
            )
        ]
        indexes = [models.Index(fields=["status", "student"], name="credit_warning_status")]

    def __str__(self) -> str:
        return f"{self.student}, {self.term}"

    def get_absolute_url(self) -> str:
        return reverse("predictor:credit-warning", args=[self.pk])

    @property
    def level_label(self) -> str:
        return get_level_label(self.level)

    @property
    def is_proposed(self) -> bool:
        return self.status == CreditWarningStatus.PROPOSED

    @property
    def is_in_force(self) -> bool:
        return self.status == CreditWarningStatus.CONFIRMED


class TermForecast(models.Model):
    """One student's start-of-term forecast, from transcripts and enrolments."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    term = models.ForeignKey(Term, models.CASCADE, related_name="+", db_index=False)
    has_history = models.BooleanField()
    """False for a student with no earlier mark, whose forecast rests on the courses alone."""
    current_level = models.TextField(blank=True)
    """The level that the earlier terms give, whether or not a warning was issued."""
    expected_failed_credits = models.FloatField()
    """Of this term's courses, in the regular exams."""
    warning_probability = models.FloatField()
    """The probability of being at any level at the end of the term."""
    worsening_probability = models.FloatField()
    """The probability of ending the term at a more severe level than `current_level`."""
    level_probabilities = models.JSONField()
    """A [level, probability of it or a more severe one] for each level, the mildest first."""
    courses = models.JSONField()
    """A [class id, credits, predicted, low, high, probability of failing] for each enrolment."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["term", "student"], name="one_term_forecast")
        ]
        indexes = [
            models.Index(
                fields=["term", "-worsening_probability", "student"], name="term_forecast_risk"
            )
        ]

    def __str__(self) -> str:
        return f"{self.student}, {self.term}"

    @property
    def current_level_label(self) -> str:
        return get_level_label(self.current_level) or gettext("No warning")

    @property
    def labelled_probabilities(self) -> list[tuple[str, float]]:
        return [(get_level_label(level), value) for level, value in self.level_probabilities]
