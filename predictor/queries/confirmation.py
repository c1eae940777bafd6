"""What the office or a college has yet to confirm before a class's alerts are mailed."""

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from core.campus.models import Enrolment, TeachingClass, User
from core.outbox.models import UNSENT_STATUSES, Notification
from predictor.models import ConfirmedAddress, GradebookRow


def build_unenrolled_filter(class_field: str) -> Q:
    """Match rows whose class has enrolments, none of which is for the row's `student`."""
    enrolments = Enrolment.objects.filter(teaching_class=OuterRef(class_field))
    return Q(Exists(enrolments), ~Exists(enrolments.filter(student=OuterRef("student"))))


def get_unconfirmed_rows(teaching_class: TeachingClass) -> QuerySet[GradebookRow]:
    """Return the current rows with an unapproved address or an unapproved, unenrolled student."""
    is_approved = ConfirmedAddress.objects.filter(
        teaching_class=teaching_class, student=OuterRef("student"), address=OuterRef("email")
    )
    has_teacher_address = Q(email_confirmed=False, student__email="") & ~Q(email="")
    return GradebookRow.objects.in_latest_snapshots().filter(
        ~Exists(is_approved),
        has_teacher_address | build_unenrolled_filter("snapshot__teaching_class"),
        snapshot__teaching_class=teaching_class,
        snapshot__finished=False,
    )


def needs_confirmation(teaching_class: TeachingClass) -> bool:
    if teaching_class.term.ends < timezone.localdate():
        return False
    return (
        not teaching_class.is_confirmed
        or get_unconfirmed_rows(teaching_class).exists()
        or _get_manager_holds().filter(teaching_class=teaching_class).exists()
    )


def _get_manager_holds() -> QuerySet[Notification]:
    return Notification.objects.filter(
        status__in=UNSENT_STATUSES, needs_manager=True, expires__gt=timezone.now()
    )


def get_classes_awaiting_confirmation(user: User) -> QuerySet[TeachingClass]:
    """Return the classes in the scope of `user` whose mail is held for a confirmation."""
    held = _get_manager_holds()
    return TeachingClass.objects.filter(
        user.get_scope_filter("course__college"), pk__in=held.values("teaching_class")
    )
