"""The rows of the lists of classes, courses and students."""

from datetime import timedelta

from django.db import models
from django.db.models import (
    Count,
    F,
    FilteredRelation,
    Max,
    OrderBy,
    Prefetch,
    Q,
    QuerySet,
    Sum,
    Value,
    When,
)
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import MANAGER_ROLES, Course, TeachingClass, Term, User
from predictor.calculation.forecast import LOW_ALERTS
from predictor.models import AlertKind, GradebookRow, GradebookSnapshot

AT_RISK_ALERTS = (*LOW_ALERTS, AlertKind.WATCH)
RECENT_MARKS_WINDOW = timedelta(days=21)  # teachers upload every few weeks


class ClassState(models.TextChoices):
    FORECAST = "forecast", _("Forecasts made")
    POOLED = "other-courses", _("Forecast from other courses")
    NO_FORECAST = "no-forecast", _("No forecast")
    PENDING = "pending", _("Being forecast")
    NO_MARKS = "no-marks", _("No marks yet")
    FINISHED = "finished", _("Finished: used as history")


def annotate_class_state(classes: QuerySet[TeachingClass]) -> QuerySet[TeachingClass]:
    """Annotate each of `classes` with its `ClassState` and the counts of its latest snapshot."""
    is_running = Q(latest__finished=False)
    annotated = classes.annotate(
        latest=FilteredRelation("snapshots", condition=Q(snapshots__is_latest=True)),
        last_upload=F("latest__created"),
        student_count=F("latest__student_count"),
        warned_count=models.Case(When(is_running, then="latest__warned_count")),
        watched_count=models.Case(When(is_running, then="latest__watched_count")),
        state=models.Case(
            When(last_upload=None, then=Value(ClassState.NO_MARKS)),
            When(latest__finished=True, then=Value(ClassState.FINISHED)),
            When(latest__pending=True, then=Value(ClassState.PENDING)),
            When(latest__pooled_model__isnull=False, then=Value(ClassState.POOLED)),
            When(latest__model=None, then=Value(ClassState.NO_FORECAST)),
            default=Value(ClassState.FORECAST),
        ),
    )
    return annotated.select_related("term", "course").prefetch_related(
        Prefetch("teachers", to_attr="teacher_list")
    )


def annotate_term_activity(courses: QuerySet[Course], term_code: str) -> QuerySet[Course]:
    """Return the `courses` taught in the term, ordered by classes without recent marks."""
    # Filtering by the term's primary key keeps SQLite from scanning the classes of all terms.
    term_id = Term.objects.filter(code=term_code).values_list("pk", flat=True).first() or 0
    latest = FilteredRelation(
        "teachingclass__snapshots", condition=Q(teachingclass__snapshots__is_latest=True)
    )
    is_recent = Q(latest__created__gt=timezone.now() - RECENT_MARKS_WINDOW)
    up_to_date_count = Count("latest", filter=is_recent | Q(latest__finished=True))
    annotated = courses.filter(teachingclass__term=term_id).annotate(
        latest=latest,
        term_code=Value(term_code),
        class_count=Count("teachingclass"),
        stale_class_count=Count("teachingclass") - up_to_date_count,
        student_count=Sum("latest__student_count"),
        warned_count=Sum("latest__warned_count"),
        last_upload=Max("latest__created"),
    )
    return annotated.order_by("-stale_class_count", "code")


def list_counselled_students(user: User) -> QuerySet[GradebookRow]:
    rows = filter_running_rows(GradebookRow.objects.filter(student__counsellor=user))
    return _order_by_risk(rows, F("risk_rank").asc(nulls_last=True))


def list_at_risk_students(user: User) -> QuerySet[GradebookRow]:
    if not user.has_role(*MANAGER_ROLES):
        return list_counselled_students(user).filter(alert__in=AT_RISK_ALERTS)
    rows = GradebookRow.objects.filter(alert__in=AT_RISK_ALERTS)
    if user.is_office:  # makes the query start from the running classes, not from all rows
        terms = Term.objects.filter(ends__gte=timezone.localdate())
        running = GradebookSnapshot.objects.in_progress().filter(teaching_class__term__in=terms)
        return _order_by_risk(rows.filter(snapshot__in=running))
    rows = rows.filter(user.get_scope_filter("student__college"))
    return _order_by_risk(filter_running_rows(rows))


def filter_running_rows(rows: QuerySet[GradebookRow]) -> QuerySet[GradebookRow]:
    """Return the `rows` in the latest, unfinished gradebooks of terms that have not ended."""
    return rows.filter(
        snapshot__is_latest=True,
        snapshot__finished=False,
        snapshot__teaching_class__term__ends__gte=timezone.localdate(),
    )


def _order_by_risk(rows: QuerySet[GradebookRow], *tie_breakers: OrderBy) -> QuerySet[GradebookRow]:
    """Return `rows` most at risk first, with their students and courses prefetched."""
    ordered = rows.alias(has_work=~Q(alert=AlertKind.MISSING_WORK)).order_by(
        "has_work", F("fail_probability").desc(nulls_last=True), *tie_breakers, "pk"
    )
    # With joins, the database would look up every student and course to find the first page.
    snapshots = GradebookSnapshot.objects.select_related("teaching_class__course").only(
        "created",
        "forecast_full_marks",
        "model",
        "pooled_model",
        "student_count",
        "teaching_class__course",
    )
    return ordered.defer("marks", "excused").prefetch_related(
        "student", Prefetch("snapshot", snapshots)
    )
