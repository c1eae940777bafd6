"""The classes of the running term that have no gradebook."""

from django.db.models import Exists, OuterRef, QuerySet, Subquery
from django.utils import timezone

from core.campus.models import TeachingClass, Term, User
from predictor.models import GradebookSnapshot, UploadReminder


def list_classes_without_marks() -> QuerySet[TeachingClass]:
    """Return the confirmed, running classes with no gradebook, each with its `reminded` time."""
    today = timezone.localdate()
    reminders = UploadReminder.objects.filter(teaching_class=OuterRef("pk"))
    return TeachingClass.objects.filter(
        ~Exists(GradebookSnapshot.objects.filter(teaching_class=OuterRef("pk"))),
        term__in=Term.objects.filter(starts__lte=today, ends__gte=today),
        is_confirmed=True,
    ).annotate(reminded=Subquery(reminders.values("sent")))


def list_overseen_classes_without_marks(user: User) -> QuerySet[TeachingClass]:
    return list_classes_without_marks().filter(user.get_scope_filter("course__college"))
