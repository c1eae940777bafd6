"""Who may act on schemes, rounds and ratings. Services and importers call these checks."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, Role, TeachingClass, User
from core.campus.permissions import check_role, require_role
from core.exceptions import ActionNotAllowedError
from evaluation.models import Observation, RatingSource, VisitQuota
from evaluation.models.quotas import OBSERVER_ROLES, VISITOR_ROLES

RATER_ROLES = {
    RatingSource.SUPERVISOR: Role.SUPERVISOR,
    RatingSource.PEER: Role.PEER,
    RatingSource.SELF: Role.TEACHER,
}
"""The role that a user needs to answer an observation of each source."""

_VISIT_SOURCES = (
    (Role.SUPERVISOR, RatingSource.SUPERVISOR.value),
    (Role.PEER, RatingSource.PEER.value),
    (Role.LEADER, "领导"),
    (Role.LEADER, "Leaders"),
)

office_only = require_role(Role.OFFICE)


def has_full_scope(user: User | None) -> bool:
    """Return True for the office, and for None, which stands for the command line."""
    return user is None or user.is_office


def can_manage_college(user: User | None, college_id: int | None) -> bool:
    """Return whether `user` may write rows of a college. Rows with no college are the office's."""
    if user is None or user.is_office:
        return True
    return college_id is not None and college_id == user.college_id and user.has_role(Role.COLLEGE)


def can_change_ratings(user: User | None, teacher_id: int, college_id: int | None) -> bool:
    """Return whether the teacher is in the scope of `user`, and is not `user`."""
    return can_manage_college(user, college_id) and (user is None or user.pk != teacher_id)


def check_office(user: User) -> None:
    check_role(user, Role.OFFICE)


def check_manager(user: User) -> None:
    check_role(user, *MANAGER_ROLES)


def check_can_change_result(user: User, teacher: User) -> None:
    """Raise unless `user` is in the office and is not `teacher`."""
    check_office(user)
    if teacher == user:
        raise ActionNotAllowedError(
            _("This concerns your own result. Ask a colleague in the office to do it.")
        )


def check_can_judge(user: User) -> None:
    check_role(user, Role.EXPERT)


def check_can_rate(user: User, source: str) -> None:
    check_role(user, RATER_ROLES[RatingSource(source)])


def get_visit_sources(user: User) -> list[str]:
    """Return the sources that the visits of `user` may score, with those of their quotas first."""
    quotas = VisitQuota.objects.filter_applicable(user.pk).exclude(source="")
    role_sources = [source for role, source in _VISIT_SOURCES if user.has_role(role)]
    return [*quotas.values_list("source", flat=True), *role_sources]


def can_choose_visits(user: User) -> bool:
    """Return whether `user` may log a visit that nobody assigned."""
    return user.has_role(*OBSERVER_ROLES) or (
        user.has_role(Role.TEACHER) and VisitQuota.objects.filter_applicable(user.pk).exists()
    )


def get_visit_scope(user: User) -> Q:
    """Return a filter on `TeachingClass.teachers.through` for the classes `user` may choose.

    These are the classes of their college's teachers and courses, or all classes for an observer
    with no college or with a university-wide quota. Their own classes are excluded.
    """
    not_own = ~Q(teachingclass__in=user.classes.values("pk"))
    university_wide = VisitQuota.objects.filter_applicable(user.pk).filter(is_university_wide=True)
    if university_wide.exists() or (user.has_role(*OBSERVER_ROLES) and not user.college_id):
        return not_own
    if not (user.college_id and can_choose_visits(user)):
        return Q(pk__in=[])
    college_id = user.college_id
    return not_own & (Q(user__college=college_id) | Q(teachingclass__course__college=college_id))


def can_edit_visit(user: User, visit: Observation) -> bool:
    if visit.rater_id != user.pk or visit.is_closed:
        return False
    return visit.assignment is None or visit.assignment.source in get_visit_sources(user)


def check_can_log_visit(user: User, visit: Observation, class_id: int | None) -> None:
    """Raise unless `visit` is stored for `user`, or is of a class that `user` may choose."""
    check_role(user, *VISITOR_ROLES)
    if visit.rater_id != user.pk or visit.teacher_id == user.pk:
        raise PermissionDenied
    if visit.pk is None:
        classes = TeachingClass.teachers.through.objects.filter(get_visit_scope(user))
        if not classes.filter(teachingclass=class_id, user=visit.teacher).exists():
            raise PermissionDenied


def check_can_score_visit(user: User, source: str) -> None:
    if source not in get_visit_sources(user):
        raise PermissionDenied


def check_can_assign_visit(user: User | None, teacher: User) -> None:
    if not can_change_ratings(user, teacher.pk, teacher.college_id):
        raise PermissionDenied


def can_delete_visit(user: User, visit: Observation) -> bool:
    """Return whether `user` may delete `visit`, which its own teacher never may.

    The office may delete any visit, and a college one that it could have arranged and that is
    pending. An observer may delete their unannounced visit until it has a reply or is published.
    """
    if can_change_ratings(user, visit.teacher_id, visit.teacher.college_id) and (
        user.is_office or not (visit.answered or visit.assignment)
    ):
        return True
    return visit.rater_id == user.pk and not (visit.is_assigned or visit.reply or visit.is_closed)


def check_can_delete_visit(user: User, visit: Observation) -> None:
    if not can_delete_visit(user, visit):
        raise ActionNotAllowedError(_("You may not delete this visit. Ask the office."))


def check_can_reply(user: User, visit: Observation) -> None:
    if visit.teacher_id != user.pk or not visit.advice:
        raise PermissionDenied
