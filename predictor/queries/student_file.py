"""The list of students' files, and the courses in one file."""

from typing import NamedTuple

from django.db.models import Count, F, OuterRef, QuerySet, Subquery
from django.utils import timezone

from core.campus.models import Student, TeachingClass, User
from predictor.models import Case, GradebookRow
from predictor.queries.lists import AT_RISK_ALERTS, filter_running_rows


class CourseEntry(NamedTuple):
    """A class that a student takes, with their row in its latest gradebook, if there is one."""

    teaching_class: TeachingClass
    row: GradebookRow | None


def list_student_files(user: User) -> QuerySet[Student]:
    """Return the students whom `user` may see, with `at_risk_count` and `case_status`."""
    rows = GradebookRow.objects.filter(student=OuterRef("pk"), alert__in=AT_RISK_ALERTS)
    counts = filter_running_rows(rows).order_by().values("student").annotate(count=Count("pk"))
    cases = Case.objects.filter(student=OuterRef("pk")).annotate_status()
    last_first = cases.order_by(F("closed").desc(nulls_first=True))
    students = Student.objects.all() if user.is_office else Student.objects.visible_to(user)
    return students.annotate(
        at_risk_count=Subquery(counts.values("count")),
        case_status=Subquery(last_first.values_list(F("status"))[:1]),
    ).prefetch_related("counsellor")


def list_current_courses(student: Student) -> list[CourseEntry]:
    """Return the classes of terms that have not ended, by enrolment or by gradebook."""
    latest = _get_latest_rows(student).filter(
        snapshot__teaching_class__term__ends__gte=timezone.localdate()
    )
    rows = {row.snapshot.teaching_class_id: row for row in latest}
    enrolled_ids = student.enrolments.values_list("teaching_class", flat=True)
    classes = TeachingClass.objects.filter(
        pk__in=[*rows, *enrolled_ids], term__ends__gte=timezone.localdate()
    )
    return [
        CourseEntry(teaching_class, rows.get(teaching_class.pk))
        for teaching_class in classes.select_related("course")
    ]


def list_past_results(student: Student) -> QuerySet[GradebookRow]:
    """Return the student's gradebook rows with a result in ended terms, newest first."""
    rows = _get_latest_rows(student).filter(
        snapshot__teaching_class__term__ends__lt=timezone.localdate(), result__isnull=False
    )
    return rows.order_by("-snapshot__teaching_class__term__code", "pk")


def _get_latest_rows(student: Student) -> QuerySet[GradebookRow]:
    rows = GradebookRow.objects.in_latest_snapshots().filter(student=student)
    return rows.select_related("snapshot__teaching_class__course", "snapshot__teaching_class__term")
