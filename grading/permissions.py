"""Who may act on a round's rule, results, decisions, comments and appeals.

A role or scope that does not allow an action raises `PermissionDenied`. Acting on one's own result
raises `ActionNotAllowedError`, whose message tells the user to ask a colleague.
"""

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, College, Role, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError
from core.lookups import match_subquery
from evaluation.models import Round
from grading.calculation.grades import EXEMPT
from grading.models import Appeal, DecisionKind, ImprovementPlan, Result, ResultVersion


def check_office(user: User) -> None:
    """Allow only the office, which sets rules and publishes results."""
    check_role(user, Role.OFFICE)


def get_teacher_scope(round_: Round, user: User, teacher_field: str) -> Q:
    """Return a filter for rows about the teachers whom `user` manages in `round_`, except `user`.

    A teacher belongs to the college that the round's results give them, which is not their
    current college if they have moved since.
    """
    scope = ~Q(**{teacher_field: user.pk})
    if user.is_office:
        return scope
    current_versions = round_.result_versions.filter_current()
    results = Result.including_years.filter(
        user.get_scope_filter("college"), version__in=current_versions
    )
    return scope & Q(match_subquery(teacher_field, results.values("teacher")))


def get_allowed_grades(round_: Round, user: User) -> tuple[str, ...]:
    """Return the grades that a decision by `user` may give. College staff can only exempt."""
    return (EXEMPT, *round_.round_rule.rule.grades) if user.is_office else (EXEMPT,)


def check_can_decide(round_: Round, teacher: User, user: User) -> None:
    """Allow `user` to make or propose a decision about `teacher`, or raise."""
    check_role(user, *MANAGER_ROLES)
    if user == teacher:
        raise ActionNotAllowedError(_("Nobody may decide about their own result. Ask a colleague."))
    if not User.objects.filter(get_teacher_scope(round_, user, "pk"), pk=teacher.pk).exists():
        raise PermissionDenied


def get_provision_grades(year: Round, kind: str) -> tuple[str, ...]:
    """Return the grades that a decision of `kind` may name, worst first. Only a year has any."""
    if not year.is_yearly:
        return ()
    grades: dict[str, tuple[str, ...]] = {
        DecisionKind.VETO: year.round_rule.rule.grades[:0:-1],
        DecisionKind.OUTSIDE_QUOTA: ("",),
    }
    return grades.get(kind, ())


def check_can_create_provision(year: Round, kind: str, grade: str, user: User) -> None:
    check_office(user)
    if grade not in get_provision_grades(year, kind):
        raise PermissionDenied


def check_can_discard(draft: ResultVersion, user: User) -> None:
    """Raise if discarding the correction `draft` would cancel a change to the grade of `user`."""
    own_results = Result.including_years.filter(version__round=draft.round_id, teacher=user)
    published_grade, draft_grade = (
        own_results.filter(version__number=number).values_list("grade", flat=True).first()
        for number in (draft.number - 1, draft.number)
    )
    if published_grade != draft_grade:
        raise ActionNotAllowedError(_("Nobody may decide about their own result. Ask a colleague."))


def can_sign_off(user: User, college_id: int) -> bool:
    return user.has_role(Role.COLLEGE) and user.college_id == college_id


def get_signing_college(user: User) -> College:
    """Return the college for which `user` signs off results, or raise. The office has none."""
    check_role(user, Role.COLLEGE)
    if user.college is None:
        raise PermissionDenied
    return user.college


def check_can_review_comments(user: User) -> None:
    check_role(user, *MANAGER_ROLES)


def check_can_appeal(result: Result, user: User) -> None:
    if result.teacher_id != user.pk:
        raise PermissionDenied


def check_can_answer(appeal: Appeal, user: User) -> None:
    check_office(user)
    if user == appeal.appellant:
        raise ActionNotAllowedError(_("Nobody may answer their own appeal. Ask a colleague."))


def check_can_manage_plan(plan: ImprovementPlan, user: User) -> None:
    check_role(user, *MANAGER_ROLES)
    if not ImprovementPlan.objects.filter_managed_by(user).filter(pk=plan.pk).exists():
        raise PermissionDenied


def check_owns_plan(plan: ImprovementPlan, user: User) -> None:
    check_role(user, Role.TEACHER)
    if plan.teacher_id != user.pk:
        raise PermissionDenied
