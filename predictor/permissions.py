"""Who may change a class's marks, a course's settings and a student's case."""

from collections.abc import Iterable

from django.core.exceptions import PermissionDenied
from django.db.models import OuterRef, Q, QuerySet, Subquery

from core.campus.models import (
    MANAGER_ROLES,
    Course,
    Role,
    Student,
    TeachingClass,
    User,
)
from core.campus.queries import get_active_users
from predictor.models import CreditWarning, TalkRecord, UnverifiedClass

TEACHING_ROLES = (*MANAGER_ROLES, Role.TEACHER)
STUDENT_CARE_ROLES = (*MANAGER_ROLES, Role.COUNSELLOR)


def oversees_course(user: User | None, course: Course) -> bool:
    """Return whether `user` acts for the office or the course's college. None is a command."""
    return (
        user is None
        or Course.objects.filter(user.get_scope_filter("college"), pk=course.pk).exists()
    )


def get_manageable_courses(user: User) -> QuerySet[Course]:
    """Return the courses that `user` oversees, or teaches other than as a guest."""
    taught = user.classes.all() if user.has_role(Role.TEACHER) else user.classes.none()
    own_courses = taught.filter(unverified=None).values("course")
    return Course.objects.filter(user.get_scope_filter("college") | Q(pk__in=own_courses))


def can_manage_course(user: User, course: Course) -> bool:
    return get_manageable_courses(user).filter(pk=course.pk).exists()


def check_can_manage_course(user: User, course: Course | None) -> None:
    """Raise `PermissionDenied` unless `user` may change the settings of `course`.

    None stands for the school's settings, which only the office may change.
    """
    if not (can_manage_course(user, course) if course else user.is_office):
        raise PermissionDenied


def can_edit_marks(user: User, class_ids: Iterable[int]) -> bool:
    """Return whether `user` teaches or oversees every one of the classes."""
    required = set(class_ids)
    return TeachingClass.objects.visible_to(user).filter(pk__in=required).count() == len(required)


def is_counsellor_of(user: User, student: Student) -> bool:
    return user.has_role(Role.COUNSELLOR) and student.counsellor_id == user.pk


def check_counsellor(user: User, student: Student) -> None:
    if not is_counsellor_of(user, student):
        raise PermissionDenied


def check_can_edit_talk(user: User, talk: TalkRecord) -> None:
    """Raise `PermissionDenied` unless `user` wrote `talk` and still counsels its student."""
    check_counsellor(user, talk.case.student)
    if talk.author_id != user.pk:
        raise PermissionDenied


def get_guest_classes() -> QuerySet[TeachingClass]:
    """Return the classes of guests: teachers whose classes of a course are all unverified.

    Any teacher can add such a class. So a guest cannot change the course's settings, and their
    finished gradebooks are history only for their own classes.
    """
    verified = TeachingClass.objects.filter(
        course=OuterRef("teaching_class__course"),
        unverified=None,
        teachers__classes=OuterRef("teaching_class"),
    )
    # A scalar subquery runs once for each of the few unverified classes. With `Exists` and stale
    # statistics, PostgreSQL joins all five tables by nested loops, which takes minutes.
    unverified = UnverifiedClass.objects.alias(verified_id=Subquery(verified.values("pk")[:1]))
    guest_classes = unverified.filter(verified_id=None).values("teaching_class")
    return TeachingClass.objects.filter(pk__in=guest_classes)


def get_guest_ids(class_ids: Iterable[int]) -> dict[int, int]:
    """Return the id of the guest who teaches each class. Other classes are absent."""
    guest_class_ids = list(
        get_guest_classes().filter(pk__in=class_ids).values_list("pk", flat=True)
    )
    classes = TeachingClass.objects.filter(pk__in=guest_class_ids, teachers__isnull=False)
    return dict(classes.order_by("-teachers__username").values_list("pk", "teachers"))


def get_reviewable_warnings(user: User) -> QuerySet[CreditWarning]:
    """Return the credit warnings that `user` may confirm or dismiss for the student's college.

    The office stands in only for a student whose college has no active account of its own.
    """
    reviewable = Q(pk__in=[])
    if user.is_active and user.has_role(Role.COLLEGE) and user.college_id:
        reviewable |= Q(student__college=user.college_id)
    if user.is_active and user.is_office:
        staff = get_active_users(Role.COLLEGE).exclude(college=None)
        reviewable |= ~Q(student__college__in=staff.values("college"))
    return CreditWarning.objects.filter(reviewable)


def check_can_review_warning(user: User, warning: CreditWarning) -> None:
    if not get_reviewable_warnings(user).filter(pk=warning.pk).exists():
        raise PermissionDenied
