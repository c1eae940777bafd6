"""Open observation requests, and the supervisors' grades that count."""

from collections.abc import Collection

from django.db.models import Exists, OuterRef, Q, QuerySet

from core.campus.models import Role, User
from evaluation.models import Observation, RatingSource, Round, SchemeAssignment, SupervisorGrade
from evaluation.permissions import get_visit_sources


def get_requested_observations(rater: User) -> QuerySet[Observation]:
    """Return the visits assigned to `rater` that are pending, or whose score may still change."""
    assignments = _get_open_assignments(get_visit_sources(rater))
    assigned = Observation.objects.filter_visits().filter(rater=rater, is_assigned=True)
    return assigned.filter(Q(assignment__in=assignments) | Q(assignment=None, answered=None))


def get_self_assessments(teacher: User) -> list[Observation]:
    """Return the open self-assessments of `teacher`. Unanswered ones are unsaved instances."""
    assignments = _get_open_assignments(
        [RatingSource.SELF] if teacher.has_role(Role.TEACHER) else []
    )
    return [
        assignment.observations.filter(teacher=teacher, rater=teacher).first()
        or Observation(assignment=assignment, teacher=teacher, rater=teacher)
        for assignment in assignments.select_related("round__term")
    ]


def filter_withdrawable(observations: QuerySet[Observation], user: User) -> QuerySet[Observation]:
    """Keep the unanswered observations that are not of `user`'s own teaching."""
    return observations.filter(answered=None).exclude(teacher=user)


def get_effective_grades(round_: Round) -> QuerySet[SupervisorGrade]:
    """Return each teacher's newest supervisor's grade in `round_`."""
    grades = round_.supervisor_grades.all()
    return grades.filter(~Exists(grades.filter(teacher=OuterRef("teacher"), pk__gt=OuterRef("pk"))))


def _get_open_assignments(sources: Collection[str]) -> QuerySet[SchemeAssignment]:
    return SchemeAssignment.objects.filter(source__in=sources, round__has_been_published=False)
