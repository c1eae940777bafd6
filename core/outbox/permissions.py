"""Who may suppress a student's mail. `NotificationQuerySet` scopes the notifications themselves."""

from django.db.models import Q, QuerySet

from core.campus.models import MANAGER_ROLES, Role, Student, TeachingClass, User
from core.outbox.models import Exclusion, OptOut

OUTBOX_ROLES = (*MANAGER_ROLES, Role.TEACHER, Role.COUNSELLOR)


def can_record_opt_out(user: User, student: Student) -> bool:
    """An opt-out covers every course, so teaching the student is not sufficient."""
    return Student.objects.visible_to(user).filter(pk=student.pk).exists()


def can_exclude_student(user: User, student: Student, teaching_class: TeachingClass) -> bool:
    return (
        TeachingClass.objects.visible_to(user).filter(pk=teaching_class.pk).exists()
        or Student.objects.filter(user.get_scope_filter("college"), pk=student.pk).exists()
    )


def can_remove_opt_out(user: User, opt_out: OptOut) -> bool:
    """Only the student may revoke an opt-out that was made through the link."""
    return opt_out.by_id is not None and get_visible_opt_outs(user).filter(pk=opt_out.pk).exists()


def get_visible_exclusions(user: User) -> QuerySet[Exclusion]:
    classes = TeachingClass.objects.visible_to(user)
    return Exclusion.objects.filter(
        user.get_scope_filter("student__college") | Q(teaching_class__in=classes)
    )


def get_visible_opt_outs(user: User) -> QuerySet[OptOut]:
    return OptOut.objects.filter(Q(student__in=Student.objects.visible_to(user)) | Q(by=user))
