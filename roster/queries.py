"""Records that lack an owner, and likely duplicates.

A teacher or counsellor who is deactivated or lacks the role does not count as an owner.
"""

from collections.abc import Iterator
from itertools import chain, islice

from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from core.campus.models import College, Role, Student, TeachingClass, Term, User
from core.campus.queries import get_active_users
from core.identifiers import find_duplicate_pairs

MAX_DUPLICATE_PAIRS = 500  # merging some brings the next ones into the list


def get_classes_without_teacher() -> QuerySet[TeachingClass]:
    """Return them for terms that have not ended, since the teachers of past classes do retire."""
    current_classes = TeachingClass.objects.filter(
        term__in=Term.objects.filter(ends__gte=timezone.localdate())
    )
    assignments = TeachingClass.teachers.through.objects.filter(teachingclass=OuterRef("pk"))
    eligible = assignments.exclude(user__in=_get_ineligible_users(Role.TEACHER))
    return current_classes.filter(~Exists(eligible))


def get_confirmed_students() -> QuerySet[Student]:
    return Student.objects.filter(is_confirmed=True)


def get_students_without_counsellor() -> QuerySet[Student]:
    """Return them, except those with only a number and a name, as past gradebooks create them."""
    unassigned = Q(counsellor=None) & ~Q(email="", cohort="", college=None)
    ineligible = Q(counsellor__in=_get_ineligible_users(Role.COUNSELLOR))
    return get_confirmed_students().filter(unassigned | ineligible)


def get_teachers_without_college() -> QuerySet[User]:
    return get_active_users(Role.TEACHER).filter(college=None)


def get_colleges_with_counts() -> QuerySet[College]:
    """Return the colleges, annotated with their numbers of `staff` and `students`."""
    return College.objects.annotate(
        staff=_count_by_college(User.objects.unmerged()),
        students=_count_by_college(get_confirmed_students()),
    )


def find_duplicate_staff() -> list[tuple[User, User]]:
    """Return likely duplicates as (duplicate, record to keep)."""
    users = User.objects.unmerged()
    pairs = chain(
        find_duplicate_pairs(dict(users.values_list("username", "name"))), _pair_unnumbered(users)
    )
    numbers = list(islice(pairs, MAX_DUPLICATE_PAIRS))
    by_number = users.in_bulk(set(chain(*numbers)), field_name="username")

    def rank(user: User) -> tuple[bool, bool, bool, int]:
        return user.is_activated, user.username != user.name, bool(user.email), -user.pk

    records = ([by_number[number] for number in pair] for pair in numbers)
    return [(min(pair, key=rank), max(pair, key=rank)) for pair in records]


def find_duplicate_students() -> list[tuple[Student, Student]]:
    """Return likely duplicates as (duplicate, record to keep)."""
    rows = Student.objects.order_by("pk").values_list("number", "name").iterator()
    numbers = sorted(islice(find_duplicate_pairs(dict(rows)), MAX_DUPLICATE_PAIRS))
    students = Student.objects.only("number", "name", "is_confirmed", "email")
    by_number = students.in_bulk(set(chain(*numbers)), field_name="number")

    def rank(student: Student) -> tuple[bool, bool, int]:
        return student.is_confirmed, bool(student.email), -student.pk

    records = ([by_number[number] for number in pair] for pair in numbers)
    return [(min(pair, key=rank), max(pair, key=rank)) for pair in records]


def _pair_unnumbered(users: QuerySet[User]) -> Iterator[tuple[str, str]]:
    """Pair each user who is known by name only with every numbered user of that name."""
    unnumbered = users.filter(username=F("name")).values("name")
    namesakes = users.filter(name__in=unnumbered).exclude(username=F("name"))
    yield from namesakes.values_list("name", "username")


def _count_by_college(members: QuerySet[User] | QuerySet[Student]) -> Coalesce:
    own = members.filter(college=OuterRef("pk")).order_by().values("college")
    return Coalesce(Subquery(own.annotate(count=Count("pk")).values("count")), 0)


def _get_ineligible_users(role: Role) -> QuerySet[User]:
    # As a subquery this is evaluated once, where a join would be repeated for every row.
    return User.objects.exclude(pk__in=get_active_users(role))
