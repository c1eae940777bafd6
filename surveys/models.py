"""Surveys, their classes, and who has taken part. No row belongs to a single response."""

from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student, TeachingClass, User
from core.i18n import N_, TranslatableText, join_list
from core.outbox.models import Notification
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import AllegationOutcome, Round, SchemeAssignment
from evaluation.models.comments import AbstractAllegationRecord


class SurveyState(models.TextChoices):
    DRAFT = "draft", _("Not opened yet")
    OPEN = "open", _("Collecting responses")
    CLOSING = "closing", _("Being closed")
    CLOSED = "closed", _("Collection ended")


class SurveyQuerySet(models.QuerySet["Survey"]):
    def filter_accepting(self) -> Self:
        today = timezone.localdate()
        return self.filter(state=SurveyState.OPEN, opens__lte=today, closes__gte=today)


class Survey(models.Model):
    """Either the survey of a `round`, or the mid-term feedback of its `owner` for one class."""

    round = models.OneToOneField(Round, models.PROTECT, null=True, related_name="survey")
    owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    state = models.CharField(
        _("Status"), max_length=10, choices=SurveyState, default=SurveyState.DRAFT.value
    )
    opens = models.DateField(_("First day"))
    closes = models.DateField(_("Last day"))
    open_questions = models.JSONField(default=list)
    """Questions that are answered in words: about each teacher, or once in a feedback survey."""
    course_questions = models.JSONField(default=list)
    """Questions that are answered once per class on the default scale, and not scored."""
    reminder_day = models.DateField(null=True)
    """The day of the latest reminder that was started."""
    reminder_cursor = models.PositiveBigIntegerField(null=True)
    """The last student id for which that reminder is queued, or None once it is queued for all."""
    reminders = models.ManyToManyField(Notification, related_name="+")
    """The students' copies of that reminder."""

    objects = SurveyQuerySet.as_manager()

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return str(self.round) if self.round else gettext("Mid-term feedback")

    def get_absolute_url(self) -> str:
        return reverse("surveys:survey" if self.round_id else "surveys:feedback", args=[self.pk])

    def describe_title(self) -> TranslatableText:
        return (
            self.round.describe_title() if self.round else TranslatableText(N_("Mid-term feedback"))
        )

    @property
    def is_accepting(self) -> bool:
        return self.state == SurveyState.OPEN and self.opens <= timezone.localdate() <= self.closes

    @property
    def deadline(self) -> datetime:
        """The end of the last day, in the site's time zone."""
        return timezone.make_aware(datetime.combine(self.closes + timedelta(days=1), time()))

    @property
    def due_reminder_day(self) -> date:
        """The latest reminder day up to today: the first day, two before the last, or the last."""
        days = (self.closes - timedelta(days=2), self.closes)
        return max([self.opens, *(day for day in days if day <= timezone.localdate())])

    @property
    def link_purpose(self) -> str:
        return f"survey-{self.pk}"

    @property
    def slip_purpose(self) -> str:
        return f"survey-slip-{self.pk}"


class Questionnaire(models.Model):
    """The indicators that a survey asks for one type of course, as they were at opening."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="questionnaires")
    assignment = models.ForeignKey(
        SchemeAssignment, models.SET_NULL, null=True, related_name="questionnaires"
    )
    """It cannot be removed before the survey is closed: see `receivers`."""
    stored_tree = models.JSONField()

    def __str__(self) -> str:
        return self.tree.name

    @cached_property
    def tree(self) -> IndicatorNode:
        return IndicatorNode.from_json(self.stored_tree)


class SurveyClass(models.Model):
    """One class in a survey. Whoever changes its responses or participations locks it first."""

    survey = models.ForeignKey(Survey, models.CASCADE, related_name="classes")
    teaching_class = models.ForeignKey(TeachingClass, models.PROTECT, related_name="+")
    questionnaire = models.ForeignKey(Questionnaire, models.CASCADE, null=True, related_name="+")
    """None in a feedback survey."""
    is_closed = models.BooleanField(default=False)
    responses = models.JSONField(default=dict)
    """A serialized `calculation.ResponsePool`, until `services.closing` stores its ratings."""

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["survey", "teaching_class"], name="one_survey_class")
        ]

    def __str__(self) -> str:
        return str(self.teaching_class)

    def get_absolute_url(self) -> str:
        return reverse("surveys:questionnaire", args=[self.pk])


class Participation(models.Model):
    """Whether a student has answered for a class. It is created before they do, and has no time."""

    survey_class = models.ForeignKey(
        SurveyClass, models.CASCADE, related_name="participations", db_index=False
    )
    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    is_done = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["survey_class", "student"], name="one_participation")
        ]

    def __str__(self) -> str:
        return f"{self.student}: {self.survey_class}"


class FeedbackAllegation(models.Model):
    """An allegation in mid-term feedback or in unscored responses. Only the office reads it."""

    survey_class = models.ForeignKey(SurveyClass, models.CASCADE, related_name="allegations")
    text = models.TextField()
    outcome = models.CharField(_("Outcome"), max_length=20, choices=AllegationOutcome, blank=True)

    def __str__(self) -> str:
        return self.text

    def get_absolute_url(self) -> str:
        return reverse("surveys:allegation", args=[self.pk])

    @property
    def teacher_names(self) -> str:
        return join_list(map(str, self.list_accused_teachers()), gettext)

    def list_accused_teachers(self) -> list[User]:
        """Return the feedback's owner, or else the teachers about whom the comment was written."""
        if owner := self.survey_class.survey.owner:
            return [owner]
        unscored = self.survey_class.responses.get("unscored", [])
        teacher_ids = [rated["teacher_id"] for rated in unscored if self.text in rated["comments"]]
        teachers = User.objects.filter(pk__in=teacher_ids).select_related("merged_into")
        return [teacher.merged_into or teacher for teacher in teachers]


class FeedbackAllegationRecord(AbstractAllegationRecord):
    allegation = models.ForeignKey(FeedbackAllegation, models.CASCADE, related_name="records")
    note = models.TextField()
