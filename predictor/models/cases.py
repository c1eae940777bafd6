"""Students' cases, with their referrals, talks, notes and the consent to contact a parent."""

from typing import Self

from django.db import models
from django.db.models import Exists, OuterRef, Q, Value, When
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import Student, TeachingClass, User
from core.outbox.models import Notification
from predictor.models.alerts import AlertRecord


class CaseStatus(models.TextChoices):
    WAITING = "waiting", _("Awaiting follow-up")
    IN_PROGRESS = "in-progress", _("With the counsellor")
    HANDLED = "handled", _("Handled")
    RETRACTED = "retracted", _("Closed: the marks changed")


def build_has_records_filter() -> Q:
    """Return a filter for the cases that have a talk record, a note or a letter."""
    talks, notes = (model.objects.filter(case=OuterRef("pk")) for model in (TalkRecord, CaseNote))
    return Q(Exists(talks)) | Q(Exists(notes))


class CaseQuerySet(models.QuerySet["Case"]):
    def visible_to(self, user: User) -> Self:
        if user.is_office:  # avoids a subquery that lists every student
            return self
        return self.filter(student__in=Student.objects.visible_to(user))

    def filter_open(self) -> Self:
        return self.filter(closed=None)

    def exclude_retracted(self) -> Self:
        return self.exclude(closed__isnull=False, closed_by=None)

    def annotate_status(self) -> Self:
        """Annotate each case with its `CaseStatus` as `status`."""
        return self.annotate(
            status=models.Case(
                When(closed_by__isnull=False, then=Value(CaseStatus.HANDLED)),
                When(closed__isnull=False, then=Value(CaseStatus.RETRACTED)),
                When(build_has_records_filter(), then=Value(CaseStatus.IN_PROGRESS)),
                default=Value(CaseStatus.WAITING),
            )
        )


class Case(models.Model):
    """One period of support for a student, in however many courses."""

    student = models.ForeignKey(Student, models.CASCADE, related_name="+")
    opened = models.DateTimeField(default=timezone.now)
    opened_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None for a case that a referral opened."""
    reason = models.CharField(_("Reason"), max_length=200, blank=True)
    closed = models.DateTimeField(null=True)
    closed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    """None for a closed case that was retracted because its marks changed."""

    status: str
    """Set by `CaseQuerySet.annotate_status`."""

    objects = CaseQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                fields=["student"], condition=Q(closed=None), name="one_open_case_per_student"
            )
        ]
        indexes = [
            models.Index(fields=["closed"], condition=Q(closed__isnull=False), name="closed_cases")
        ]

    def __str__(self) -> str:
        return str(self.student)

    def get_absolute_url(self) -> str:
        return reverse("predictor:case", args=[self.pk])


class CaseReferral(models.Model):
    """A repeated alert in one class, which opened a case or was added to the open one."""

    case = models.ForeignKey(Case, models.CASCADE, related_name="referrals")
    teaching_class = models.ForeignKey(TeachingClass, models.CASCADE, related_name="+")
    alert_record = models.ForeignKey(AlertRecord, models.SET_NULL, null=True, related_name="+")
    report_after = models.DateTimeField(default=timezone.now)
    """The end of the course's send delay, during which a wrong upload can still be undone."""
    digest = models.ForeignKey(Notification, models.SET_NULL, null=True, related_name="+")
    is_retracted = models.BooleanField(default=False)
    """Whether its marks changed after the counsellor was told of it or had recorded something."""

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.case}, {self.teaching_class}"


class TalkRecord(models.Model):
    """The formal record of a talk, which the office and the student's college can read."""

    class TalkMethod(models.TextChoices):
        IN_PERSON = "in_person", _("In person")
        PHONE = "phone", _("By telephone")
        ONLINE = "online", _("By video or chat")

    case = models.ForeignKey(Case, models.CASCADE, related_name="talks")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    held_on = models.DateField(_("Date of the talk"), default=timezone.localdate)
    method = models.CharField(
        _("How it was held"), max_length=20, choices=TalkMethod, default=TalkMethod.IN_PERSON
    )
    summary = models.TextField(_("What was discussed"), max_length=5000)
    measures = models.TextField(_("Agreed measures"), max_length=5000, blank=True)
    created = models.DateTimeField(default=timezone.now)
    edited = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-held_on", "-pk"]

    def __str__(self) -> str:
        return f"{self.case}, {self.held_on}"


class CaseNote(models.Model):
    """A note that only its author can read, or the record of a letter to a parent."""

    class NoteKind(models.TextChoices):
        TALK = "talk", _("Talk with the student")
        PARENT = "parent", _("Contact with a parent")
        OTHER = "other", _("Other note")

    case = models.ForeignKey(Case, models.CASCADE, related_name="notes")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    kind = models.CharField(_("Kind"), max_length=20, choices=NoteKind, default=NoteKind.TALK)
    text = models.TextField(_("What was said or agreed"), max_length=5000)
    notification = models.OneToOneField(Notification, models.SET_NULL, null=True, related_name="+")
    """The letter, which the office and the student's college can read in the outbox."""
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.get_kind_display()


class ParentContactConsent(models.Model):
    """A student's agreement that their counsellor may write to a parent."""

    student = models.OneToOneField(Student, models.CASCADE, related_name="+")
    given = models.DateField(_("Day on which the student agreed"), default=timezone.localdate)
    recorded_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    recorded = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.student)
