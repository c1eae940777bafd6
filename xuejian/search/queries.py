"""The teachers, students and courses in a user's scope that match a text."""

from typing import Any, NamedTuple
from urllib.parse import urlencode

from django.db.models import QuerySet
from django.urls import reverse

from core.campus.models import Course, Role, Student, User
from core.ui.name_lookups import build_search_filter
from grading.models import Result

MAX_MATCHES = 20
"""For each kind of record."""


class SearchMatch(NamedTuple):
    name: str
    details: list[object]
    url: str


def search_teachers(user: User, text: str) -> list[SearchMatch]:
    """Each match leads to the latest report that `user` may read, or else to the staff list."""
    in_scope = User.objects.with_role(Role.TEACHER).filter(user.get_scope_filter("college"))
    teachers = _find_records(in_scope.filter(merged_into=None), "username", text)
    results = Result.objects.filter_managed_by(user).filter(teacher__in=teachers)
    oldest_first = results.filter_in_effect().order_by("version__round__term__code", "version")
    round_ids = dict(oldest_first.values_list("teacher", "version__round"))
    return [
        SearchMatch(
            str(teacher),
            [teacher.username, teacher.college, teacher.title],
            reverse("grading:report", args=[round_ids[teacher.pk], teacher.pk])
            if teacher.pk in round_ids
            else _build_list_url("roster:people", teacher.username),
        )
        for teacher in teachers
    ]


def search_students(user: User, text: str) -> list[SearchMatch]:
    in_scope = Student.objects.visible_to(user).filter(is_confirmed=True)
    return [
        SearchMatch(
            str(student),
            [student.number, student.college, student.cohort],
            reverse("predictor:student-file", args=[student.pk]),
        )
        for student in _find_records(in_scope, "number", text)
    ]


def search_courses(user: User, text: str) -> list[SearchMatch]:
    in_scope = Course.objects.filter(user.get_scope_filter("college"))
    return [
        SearchMatch(
            str(course),
            [course.code, course.college, course.kind],
            _build_list_url("roster:classes", course.code),
        )
        for course in _find_records(in_scope, "code", text)
    ]


def _find_records(records: QuerySet[Any], id_field: str, text: str) -> list[Any]:
    """Return at most `MAX_MATCHES` + 1 records, with the one whose id is `text` first."""
    records = records.select_related("college").order_by("pinyin", id_field)
    exact = list(records.filter(**{id_field: text}))
    similar = records.filter(build_search_filter(records.model, (id_field, "name"), text))
    return list(dict.fromkeys([*exact, *similar[: MAX_MATCHES + 1]]))[: MAX_MATCHES + 1]


def _build_list_url(view_name: str, text: str) -> str:
    return f"{reverse(view_name)}?{urlencode({'q': text})}"
