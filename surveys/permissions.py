"""Who may run a survey and see who has taken part. Nobody may see an open survey's responses."""

from django.core.exceptions import PermissionDenied

from core.campus.models import MANAGER_ROLES, Role, TeachingClass, User
from core.campus.permissions import check_role
from surveys.models import Survey

PARTICIPATION_ROLES = (*MANAGER_ROLES, Role.COUNSELLOR)
"""The roles that see which of their own students have not finished."""


def check_can_manage(user: User | None, survey: Survey) -> None:
    """Admit the owner of a feedback survey, the office for any other, and None for a command."""
    if user is None:
        return
    check_role(user, Role.TEACHER if survey.owner_id else Role.OFFICE)
    if survey.owner_id not in {None, user.pk}:
        raise PermissionDenied


def check_teaches(user: User, teaching_class: TeachingClass) -> None:
    check_role(user, Role.TEACHER)
    if not user.classes.filter(pk=teaching_class.pk).exists():
        raise PermissionDenied
