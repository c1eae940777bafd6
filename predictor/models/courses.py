"""Settings and models that belong to a whole course, or to the school."""

from dataclasses import fields
from datetime import timedelta
from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Coalesce
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Course, TeachingClass, User
from core.i18n import join_list
from predictor.calculation.forecast import AlertThresholds
from predictor.calculation.marks import ColumnMatches
from predictor.models import column_groups

DEFAULT_WAIT_MINUTES = 30  # long enough to notice that the wrong file was uploaded


def lock_course(course_id: int) -> None:
    """Lock the course until the transaction ends. Changing its marks, models or mail needs it."""
    Course.objects.select_for_update(no_key=True).get(pk=course_id)


class AlertMailMode(models.TextChoices):
    AUTOMATIC = "automatic", _("Send automatically")
    APPROVE = "approve", _("Approve first")
    OFF = "off", _("Send nothing")


def _build_percent_field(label: Any, minimum: float = 0) -> Any:
    validators = [MinValueValidator(minimum), MaxValueValidator(100)]
    return models.FloatField(label, null=True, blank=True, validators=validators)


class AlertRules(models.Model):
    """A blank field inherits from the school's row, which has no course, and then the default."""

    course = models.OneToOneField(Course, models.CASCADE, null=True, related_name="+")
    mode = models.CharField(_("Mail to students"), max_length=20, choices=AlertMailMode, blank=True)
    wait_minutes = models.PositiveIntegerField(
        _("Waiting time in minutes"), null=True, blank=True, validators=[MaxValueValidator(24 * 60)]
    )
    pass_mark = _build_percent_field(_("Pass mark"))
    warn_below = _build_percent_field(_("Warn below"))
    encourage_above = _build_percent_field(_("Encourage above"))
    watch_from = _build_percent_field(_("Watch from this chance of failing (%)"))
    exam_weight = _build_percent_field(_("Exam's share of the course total (%)"), minimum=1)
    coursework_weights = models.JSONField(default=dict)
    """By column key. Like `grade_points`, only a course's row has it."""
    grade_points = models.JSONField(default=dict)
    """The percentage that each grade, such as B+ or 良好, is read as."""

    SETTINGS = ("mode", "wait_minutes", *(field.name for field in fields(AlertThresholds)))

    class Meta:
        constraints = [models.UniqueConstraint(Coalesce("course", 0), name="one_set_of_rules")]

    def __str__(self) -> str:
        return str(self.course or "school")

    @classmethod
    def get_defaults(cls) -> AlertRules:
        return cls(
            mode=AlertMailMode.AUTOMATIC,
            wait_minutes=DEFAULT_WAIT_MINUTES,
            **vars(AlertThresholds()),
        )

    @classmethod
    def get_effective(cls, course_id: int | None) -> AlertRules:
        """Return an unsaved instance in which every blank has its inherited value."""
        rules = cls.get_defaults()
        rows = cls.objects.filter(Q(course=None) | Q(course=course_id))
        names = *cls.SETTINGS, "coursework_weights", "grade_points"
        for row in rows.order_by(F("course").asc(nulls_first=True)).values(*names):
            vars(rules).update(
                {name: value for name, value in row.items() if value not in (None, "")}
            )
        return rules

    @property
    def thresholds(self) -> AlertThresholds:
        return AlertThresholds(
            **{field.name: getattr(self, field.name) for field in fields(AlertThresholds)}
        )

    @property
    def send_delay(self) -> timedelta:
        return timedelta(minutes=self.wait_minutes or 0)


class EmailTemplate(models.Model):
    """The office's own text for one kind of mail in one language."""

    kind = models.CharField(max_length=40)
    language = models.CharField(max_length=10)
    subject = models.CharField(_("Subject"), max_length=200)
    text = models.TextField(_("Text"), max_length=5000)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "language"], name="one_wording")]

    def __str__(self) -> str:
        return self.subject


class ColumnMatch(models.Model):
    """In one course, the column `key` counts as `matched_key`: another column's, or a group's."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="+")
    key = models.TextField()
    matched_key = models.TextField()
    name = models.TextField()

    def __str__(self) -> str:
        return f"{self.key}: {self.name}"

    @classmethod
    def get_matches(cls, course_id: int) -> ColumnMatches:
        return {
            match.key: (match.matched_key, match.name)
            for match in cls.objects.filter(course=course_id)
        }


class InputSet(models.Model):
    """The course, target and input columns that one model is trained for. Classes share it."""

    course = models.ForeignKey(Course, models.CASCADE, related_name="+")
    guest = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """The guest whose finished gradebooks are added to the course's history, if any."""
    target = models.TextField()
    keys = models.JSONField()
    names = models.JSONField()
    history_digest = models.CharField(max_length=64, blank=True)
    """The digest of the history that was last trained on."""
    training_error = models.JSONField(null=True)
    """The `TranslatableText` that says why that history gave no model."""

    def __str__(self) -> str:
        inputs = join_list(self.input_names, gettext)
        parts = self.course, self.guest, f"{inputs} → {self.target}"
        return " · ".join(str(part) for part in parts if part)

    @property
    def input_names(self) -> list[str]:
        return column_groups.translate_input_names(self.keys, self.names)

    @property
    def slug(self) -> str:
        return str(self.pk)


class BackTest(models.Model):
    course = models.OneToOneField(Course, models.CASCADE, related_name="+")
    term = models.CharField(max_length=11)
    points = models.JSONField()
    created = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.course} {self.term}"


class UnverifiedClass(models.Model):
    """A class that a teacher added to a course with other classes. See `get_guest_classes`."""

    teaching_class = models.OneToOneField(TeachingClass, models.CASCADE, related_name="unverified")

    def __str__(self) -> str:
        return str(self.teaching_class)


class UploadReminder(models.Model):
    """When a class's teachers were last asked to upload its first gradebook."""

    teaching_class = models.OneToOneField(TeachingClass, models.CASCADE, related_name="+")
    sent = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.teaching_class)
