"""Classroom visits, self-assessments and supervisors' overall grades."""

from typing import Any, Self

from django.db import models
from django.db.models import F, Q
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import TeachingClass, Term, User
from core.uploads.models import Upload
from evaluation.models.rounds import Round, SchemeAssignment
from evaluation.parsers.grades import GRADE_LABELS
from evaluation.parsers.visit_assignments import MAX_ROOM_LENGTH

GRADE_CHOICES = {grade: _(label) for grade, label in GRADE_LABELS.items()}


class ObservationQuerySet(models.QuerySet["Observation"]):
    def filter_visits(self) -> Self:
        """Keep the classroom visits, which are all observations except self-assessments."""
        return self.exclude(teacher=F("rater"))

    def filter_logged(self) -> Self:
        return self.filter_visits().filter(answered__isnull=False)

    def filter_with_text(self) -> Self:
        """Keep the visits that have text, which the retention period erases."""
        return self.exclude(advice="", reply="", room="")

    def exclude_closed_requests(self) -> Self:
        """Drop the unanswered requests for scores in a round that has been published."""
        closed = SchemeAssignment.objects.filter(round__has_been_published=True)
        return self.exclude(answered=None, assignment__in=closed)

    def filter_pending(self) -> Self:
        """Keep the assigned visits that their observer can still log."""
        return self.filter_visits().exclude_closed_requests().filter(answered=None)


class Observation(models.Model):
    """A classroom visit, or a self-assessment if the rater is the teacher.

    An assigned visit exists before it is answered, and then holds the planned lesson.
    """

    term = models.ForeignKey(Term, models.PROTECT, related_name="+")
    assignment = models.ForeignKey(
        SchemeAssignment, models.PROTECT, null=True, related_name="observations"
    )
    """The source that gets the score. None for advice only, or until the observer chooses."""
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    rater = models.ForeignKey(User, models.PROTECT, related_name="+")
    points = models.JSONField(null=True)
    """From 0 to 100, by the key of each indicator that was rated. None if it gives no score."""
    answered = models.DateTimeField(null=True)

    is_assigned = models.BooleanField(default=True)
    """False for an unannounced visit, which the observer chose."""
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")
    planned_date = models.DateField(null=True)
    planned_period = models.PositiveSmallIntegerField(null=True)
    """The assigned `date` and `first_period`, which stay if the observer logs another lesson."""
    teaching_class = models.ForeignKey(TeachingClass, models.PROTECT, null=True, related_name="+")
    date = models.DateField(null=True)
    first_period = models.PositiveSmallIntegerField(null=True)
    last_period = models.PositiveSmallIntegerField(null=True)
    room = models.CharField(max_length=MAX_ROOM_LENGTH, blank=True)
    expected_count = models.PositiveIntegerField(null=True)
    present_count = models.PositiveIntegerField(null=True)
    advice = models.TextField(blank=True)
    is_advice_read = models.BooleanField(default=False)
    reply = models.TextField(blank=True)
    replied = models.DateTimeField(null=True)

    objects = ObservationQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assignment", "teacher"],
                condition=Q(teacher=F("rater")),
                name="one_self_assessment",
            )
        ]
        indexes = [  # they cover the counts of quota progress and of coverage
            models.Index(
                fields=["rater", "term", "answered", "teacher"], name="visits_by_observer"
            ),
            models.Index(
                fields=["term", "teacher", "answered", "rater", "assignment"],
                name="visits_by_teacher",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.rater}: {self.teacher}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.assignment and not hasattr(self, "term"):
            self.term_id = self.assignment.round.term_id
        super().save(*args, **kwargs)

    def get_absolute_url(self) -> str:
        """Return the URL of the rater's form."""
        if self.rater_id == self.teacher_id:
            return reverse("evaluation:observation", args=[self.assignment_id, self.teacher_id])
        return reverse("evaluation:edit-visit", args=[self.pk])

    @property
    def periods(self) -> str:
        """The periods as "3" or "3–4", or "" if they are not recorded."""
        bounds = dict.fromkeys(filter(None, [self.first_period, self.last_period]))
        return "–".join(map(str, bounds))

    @property
    def is_closed(self) -> bool:
        """Whether the round that it scores has been published."""
        return self.assignment is not None and self.assignment.round.has_been_published


class SupervisorGrade(models.Model):
    """A supervisor's overall grade, for networks to learn. A teacher's newest one counts."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="supervisor_grades")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    grade = models.CharField(max_length=20, choices=GRADE_CHOICES)
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")
    observation = models.ForeignKey(Observation, models.CASCADE, null=True, related_name="grades")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.teacher}: {self.grade}"
