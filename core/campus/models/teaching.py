"""Terms, courses and the classes in which they are taught."""

from typing import ClassVar, Self

from django.db import models
from django.db.models import Q
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus import terms
from core.campus.models.people import College, Role, Student, User
from core.campus.pinyin import PinyinField


class TermManager(models.Manager["Term"]):
    def get_or_create_by_code(self, code: str) -> Term:
        """Return the term with this code, created with its default dates if it is new."""
        starts, ends = terms.get_default_dates(code)
        return self.get_or_create(code=code, defaults={"starts": starts, "ends": ends})[0]


class Term(models.Model):
    code = models.CharField(_("Term"), max_length=11, unique=True)
    starts = models.DateField()
    ends = models.DateField()

    objects: ClassVar[TermManager] = TermManager()

    class Meta:
        ordering = ["-code"]

    def __str__(self) -> str:
        return self.code

    @property
    def includes_today(self) -> bool:
        return self.starts <= timezone.localdate() <= self.ends


class Course(models.Model):
    code = models.TextField(_("Course code"), unique=True)
    name = models.TextField(_("Course"), blank=True)
    pinyin = PinyinField()
    kind = models.TextField(_("Course type"), blank=True)
    college = models.ForeignKey(
        College, models.PROTECT, null=True, blank=True, verbose_name=_("College")
    )

    class Meta:
        ordering = ["code"]

    def __str__(self) -> str:
        return self.name or self.code


class TeachingClassQuerySet(models.QuerySet["TeachingClass"]):
    def visible_to(self, user: User) -> Self:
        """Return the classes that `user` teaches, or whose course is in their scope."""
        taught = user.classes.all() if user.has_role(Role.TEACHER) else user.classes.none()
        return self.filter(user.get_scope_filter("course__college") | Q(pk__in=taught))


class TeachingClass(models.Model):
    term = models.ForeignKey(Term, models.PROTECT, verbose_name=_("Term"))
    course = models.ForeignKey(Course, models.PROTECT, verbose_name=_("Course"))
    name = models.TextField(_("Class"), blank=True)
    teachers = models.ManyToManyField(User, related_name="classes", verbose_name=_("Teachers"))
    enrolment = models.PositiveIntegerField(_("Enrolment"), null=True, blank=True)
    is_confirmed = models.BooleanField(_("Confirmed by the office or the college"), default=True)
    """False for a class that only a teacher's gradebook has named."""

    objects = TeachingClassQuerySet.as_manager()

    class Meta:
        ordering = ["-term__code", "course__code", Length("name"), "name"]  # 2班 before 10班
        constraints = [
            models.UniqueConstraint(fields=["term", "course", "name"], name="one_class_a_name")
        ]

    def __str__(self) -> str:
        course = str(self.course)
        return self.name if self.name.startswith(course) else f"{course} {self.name}".strip()


class Enrolment(models.Model):
    student = models.ForeignKey(Student, models.CASCADE, related_name="enrolments")
    teaching_class = models.ForeignKey(
        TeachingClass, models.PROTECT, related_name="enrolments", db_index=False
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["teaching_class", "student"], name="one_enrolment")
        ]

    def __str__(self) -> str:
        return f"{self.student}: {self.teaching_class}"
