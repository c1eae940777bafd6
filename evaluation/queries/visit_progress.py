"""Each observer's progress towards their quota, and each college's coverage by visits."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    Func,
    IntegerField,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    Value,
    When,
)
from django.utils import timezone

from core.campus.models import College, Term, User
from evaluation.models import ArchivedVisitQuota, Observation, VisitQuota
from evaluation.models.observations import ObservationQuerySet
from evaluation.models.quotas import VISITOR_ROLES
from evaluation.queries.visits import get_taught_classes

IS_BELOW_QUOTA = Q(logged_count__lt=F("required_count"))
"""A filter on the rows of `annotate_quota_progress`."""


@dataclass(frozen=True)
class CollegeCoverage:
    """The figures of one college's teachers. Only those with a class in the term are covered."""

    college: College | None
    teacher_count: int
    visited_teacher_count: int
    visit_count: int
    pending_count: int

    @property
    def coverage_percent(self) -> float | None:
        return 100 * self.visited_teacher_count / self.teacher_count if self.teacher_count else None


@dataclass(frozen=True)
class VisitSummary:
    colleges: list[CollegeCoverage]
    total: CollegeCoverage
    counts_by_source: dict[str, int]
    """The logged visits by `SchemeAssignment.source`. The key "" counts those with advice only."""


def get_visit_summary(
    term: Term | None, user: User | None = None, college: College | None = None
) -> VisitSummary:
    """Return the term's figures in the scope of `user` (None for all), and of `college` if set."""

    def get_scope(college_field: str) -> Q:
        scope = user.get_scope_filter(college_field) if user else Q()
        return scope & Q(**{college_field: college}) if college else scope

    visits = Observation.objects.filter_visits().exclude_closed_requests().filter(term=term)
    teachers = User.objects.filter(get_scope("college"), _build_has_class(term)).order_by()
    is_visited = Exists(_get_teacher_visits(term).filter_logged())
    counters: list[Counter[int | None]] = [Counter() for _ in range(4)]
    teacher_counts, visited_counts, logged_counts, pending_counts = counters
    for pk, count, visited_count in teachers.values_list("college").annotate(
        total=Count("pk"), visited=Count("pk", filter=is_visited)
    ):
        teacher_counts[pk], visited_counts[pk] = count, visited_count
    groups = visits.filter(get_scope("teacher__college")).values_list(
        "teacher__college", "assignment__source"
    )
    by_source: Counter[str] = Counter()
    for pk, source, count, logged_count in groups.annotate(Count("pk"), Count("answered")):
        logged_counts[pk] += logged_count
        pending_counts[pk] += count - logged_count
        by_source[source or ""] += logged_count
    colleges: dict[int | None, College | None] = {**College.objects.in_bulk(), None: None}
    return VisitSummary(
        [
            CollegeCoverage(colleges[pk], *(counter[pk] for counter in counters))
            for pk in colleges
            if any(counter[pk] for counter in counters)
        ],
        CollegeCoverage(college, *(counter.total() for counter in counters)),
        dict(+by_source),
    )


def get_unvisited_teachers(term: Term | None, user: User) -> QuerySet[User]:
    """Return the teachers in the scope of `user` who have a class and no logged visit in `term`."""
    visits = _get_teacher_visits(term)
    teachers = User.objects.filter(user.get_scope_filter("college"), _build_has_class(term))
    teachers = teachers.exclude(Exists(visits.filter_logged()))
    return teachers.annotate(is_arranged=Exists(visits.filter_pending()))


def annotate_quota_progress(
    users: QuerySet[User], term: Term | None, excluded_teacher: User | None = None
) -> QuerySet[Any]:
    """Keep the `users` who have a quota in `term`, and annotate their progress.

    The annotations are `quota_name`, `required_count`, `logged_count`, and `this_week_count`,
    which starts on Monday. The largest of a person's quotas applies. Visits to
    `excluded_teacher` are not counted.
    """
    quotas: list[VisitQuota | ArchivedVisitQuota] = [*ArchivedVisitQuota.objects.filter(term=term)]
    if not quotas:
        quotas, users = [*get_live_quotas(term)], users.filter(is_active=True)
    quotas.sort(key=lambda quota: -quota.required_count)
    holders = [(quota, Q(pk__in=quota.get_holder_ids())) for quota in quotas]
    logged = Observation.objects.filter_logged().filter(term=term, rater=OuterRef("pk"))
    if excluded_teacher:
        logged = logged.exclude(teacher=excluded_teacher)
    today = timezone.localdate()
    monday = today - timedelta(days=today.weekday())
    return users.annotate(
        quota_name=Case(
            *(When(is_holder, Value(quota.name)) for quota, is_holder in holders), default=Value("")
        ),
        required_count=Case(
            *(When(is_holder, quota.required_count) for quota, is_holder in holders),
            output_field=IntegerField(),
        ),
        logged_count=_build_count(logged),
        this_week_count=_build_count(logged.filter(date__gte=monday)),
    ).filter(required_count__isnull=False)


def get_live_quotas(term: Term | None) -> QuerySet[VisitQuota]:
    """Return the quotas that apply to `term` until it is archived."""
    return VisitQuota.objects.filter(created__lte=term.ends) if term else VisitQuota.objects.all()


def find_quota_progress(user: User, term: Term | None) -> Any:
    """Return `user` with the annotations of `annotate_quota_progress`, or None without a quota."""
    if not user.has_role(*VISITOR_ROLES):
        return None
    return annotate_quota_progress(User.objects.filter(pk=user.pk), term).first()


def get_managed_progress(user: User, term: Term | None) -> QuerySet[Any]:
    """Return the progress of the observers in the scope of `user`, less their visits to `user`.

    A count that exceeded the visits that `user` can list would identify their observer.
    """
    observers = User.objects.filter(user.get_scope_filter("college"))
    return annotate_quota_progress(observers, term, excluded_teacher=user)


def _build_has_class(term: Term | None) -> Q:
    # With EXISTS, SQLite scans the term's classes for each teacher: 1 s for 3,000 teachers.
    return Q(pk__in=get_taught_classes(term).values("user"))


def _get_teacher_visits(term: Term | None) -> ObservationQuerySet:
    return Observation.objects.filter(term=term, teacher=OuterRef("pk"))


def _build_count(visits: QuerySet[Observation]) -> Subquery:
    return Subquery(visits.values(count=Func("pk", function="COUNT")), IntegerField())
