"""The visits and classes that a user may see, and the sources that an observer may score."""

from typing import Any

import numpy as np
from django.db.models import Q, QuerySet
from django.utils import timezone

from core.campus.models import TeachingClass, Term, User
from evaluation import permissions
from evaluation.models import Observation, Round, SchemeAssignment, VisitQuota
from evaluation.models.quotas import OBSERVER_ROLES
from numerics import scoring


def find_current_term() -> Term | None:
    """Return the latest term that has started, or else any stored term."""
    return Term.objects.filter(starts__lte=timezone.localdate()).first() or Term.objects.last()


def get_own_visits(user: User) -> QuerySet[Observation]:
    """Return the visits that `user` has logged or still has to make."""
    return Observation.objects.filter_visits().exclude_closed_requests().filter(rater=user)


def get_managed_visits(user: User) -> QuerySet[Observation]:
    """Return the visits to the teachers in the scope of `user`, except those to `user`."""
    visits = Observation.objects.filter_visits().exclude_closed_requests()
    return visits.filter(user.get_scope_filter("teacher__college")).exclude(teacher=user)


def get_readable_visits(user: User) -> QuerySet[Observation]:
    """Return the visits whose observer and scores `user` may see."""
    visits = Observation.objects.filter_visits().exclude_closed_requests().exclude(teacher=user)
    return visits.filter(Q(rater=user) | user.get_scope_filter("teacher__college"))


def get_advised_visits(teacher: User) -> QuerySet[Observation]:
    """Return the visits that left advice for `teacher`, who may see no score and no observer."""
    return Observation.objects.filter_logged().filter(teacher=teacher).exclude(advice="")


def get_taught_classes(term: Term | None) -> QuerySet[Any]:
    """Return a row with a `teachingclass` and a `user` for each teacher of each confirmed class."""
    return TeachingClass.teachers.through.objects.filter(
        teachingclass__term=term, teachingclass__is_confirmed=True
    )


def get_eligible_observers(college_id: int | None) -> QuerySet[User]:
    """Return the people who may be assigned a visit to a teacher of the college."""
    in_role = User.objects.filter(grants__role__in=OBSERVER_ROLES)
    eligible = Q(pk__in=in_role.filter(Q(college=college_id) | Q(college=None)).values("pk"))
    for quota in VisitQuota.objects.all():
        in_scope = Q() if quota.is_university_wide else Q(college=college_id, college__isnull=False)
        eligible |= Q(pk__in=quota.get_holder_ids()) & in_scope
    return User.objects.filter(eligible, is_active=True)


def get_scoring_options(visit: Observation) -> dict[str, SchemeAssignment]:
    """Return the scheme assignments that `visit` may give its score to, by `get_option_key`.

    If the current term has no round yet, they are unsaved copies of those that its round will
    start with. The visit's own assignment comes first, and then the source of a quota.
    """
    sources = permissions.get_visit_sources(visit.rater)
    assignments = SchemeAssignment.objects.filter(source__in=sources)
    assignments = assignments.select_related("round__term", "version__scheme")
    if visit.term.includes_today and not Round.objects.filter(term=visit.term).exists():
        previous = Round.objects.filter(term__code__lt=visit.term.code).first()
        options = [
            SchemeAssignment(
                round=Round(term=visit.term),
                source=assignment.source,
                version=assignment.version.scheme.latest,
            )
            for assignment in assignments.filter(round=previous)
        ]
    else:
        options = list(assignments.filter(round__term=visit.term, round__has_been_published=False))
    options.sort(
        key=lambda option: (option.pk != visit.assignment_id, sources.index(option.source))
    )
    return {get_option_key(option): option for option in options}


def get_option_key(assignment: SchemeAssignment) -> str:
    """Return a key that stays the same when an unsaved `assignment` and its round are stored."""
    return f"{assignment.source}/{assignment.round.name}"


def compute_visit_score(visit: Observation) -> float | None:
    """Return the one score that `visit` gives to its source, or None if it gives none."""
    if not (visit.assignment and visit.points):
        return None
    tree = visit.assignment.version.tree
    points = [visit.points.get(leaf.key, np.nan) for leaf in tree.leaves]
    weights = [indicator.weight for indicator in tree.indicators]
    score = float(scoring.score_means([points], [1], weights, min_responses=1).score[0])
    return None if np.isnan(score) else score
