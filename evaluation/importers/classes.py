"""Creating the courses and classes that a ratings file names, within the uploader's scope."""

from collections import defaultdict
from collections.abc import Sequence

from core.campus.bulk import insert_rows
from core.campus.models import Course, TeachingClass, Term, User
from core.i18n import N_, TranslatableText
from core.uploads.importers import ImportResult
from evaluation import permissions
from evaluation.importers.teachers import describe_examples, is_other_college, resolve_colleges
from evaluation.parsers.teachers import RatedClass

_SKIPPED_COURSES = N_(
    "Courses outside your college: %(count)s, such as %(names)s. Your teachers' ratings in them "
    "count, but no course or class is created for them."
)


def create_missing_classes(
    term: Term,
    rows: Sequence[RatedClass],
    teacher_ids: Sequence[int],
    owner: User | None,
    result: ImportResult,
) -> None:
    """Create the missing courses and classes of `rows` that are in the scope of `owner`.

    An existing class keeps its teachers, so that a ratings file gives no access to a gradebook.
    """
    course_ids = _get_or_create_courses([row for row in rows if row.course], owner, result)
    codes = sorted({row.course for row in rows if row.course} - course_ids.keys())
    result.notes += describe_examples(_SKIPPED_COURSES, codes)

    class_ids = _get_class_ids(term)
    new_classes: dict[tuple[int, str], set[int]] = defaultdict(set)
    for row, teacher_id in zip(rows, teacher_ids, strict=True):
        course_id = course_ids.get(row.course)
        if course_id and row.class_name and (course_id, row.class_name) not in class_ids:
            new_classes[course_id, row.class_name].add(teacher_id)
    if not new_classes:
        return
    insert_rows(
        TeachingClass,
        [
            {"term_id": term.pk, "course_id": course_id, "name": name}
            for course_id, name in new_classes
        ],
    )
    class_ids = _get_class_ids(term)
    insert_rows(
        TeachingClass.teachers.through,
        [
            {"teachingclass_id": class_ids[key], "user_id": teacher_id}
            for key, class_teacher_ids in new_classes.items()
            for teacher_id in class_teacher_ids
        ],
    )
    result.undo_data["classes"] = [class_ids[key] for key in new_classes]
    count = len(new_classes)
    result.changes.append(TranslatableText(N_("New classes: %(count)s."), {"count": count}))


def _get_class_ids(term: Term) -> dict[tuple[int, str], int]:
    classes = TeachingClass.objects.filter(term=term).order_by().values_list("course", "name", "pk")
    return {(course_id, name): pk for course_id, name, pk in classes}


def _get_or_create_courses(
    rows: Sequence[RatedClass], owner: User | None, result: ImportResult
) -> dict[str, int]:
    """Create the missing courses, and return the ids of those in the scope of `owner`, by code."""
    skipped_codes = set(Course.objects.order_by().values_list("code", flat=True))
    skipped_codes.update(row.course for row in rows if is_other_college(row.college, owner))
    new_courses = {row.course: row for row in rows if row.course not in skipped_codes}
    college_ids = resolve_colleges((row.college for row in new_courses.values()), owner, result)
    insert_rows(
        Course,
        [
            {"code": code, "name": row.course_name, "college_id": college_ids[row.college]}
            for code, row in new_courses.items()
        ],
    )
    course_ids = {
        code: pk
        for code, pk, college_id in Course.objects.order_by().values_list("code", "pk", "college")
        if permissions.can_manage_college(owner, college_id)
    }
    if new_courses:
        result.undo_data["courses"] = [course_ids[code] for code in new_courses]
        count = len(new_courses)
        result.changes.append(TranslatableText(N_("New courses: %(count)s."), {"count": count}))
    return course_ids
