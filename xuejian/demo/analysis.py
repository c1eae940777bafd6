"""Job titles and course types, so that the demo's analysis has groups to compare."""

from itertools import cycle

from core.campus.models import Course, Role, User

_TITLES = ("讲师", "副教授", "讲师", "教授", "副教授", "讲师", "助教")
_COURSE_TYPES = ("专业课", "公共基础课", "专业课", "通识选修课")


def assign_titles_and_course_types() -> None:
    teachers = list(User.objects.with_role(Role.TEACHER).filter(title=""))
    for teacher, title in zip(teachers, cycle(_TITLES), strict=False):
        teacher.title = title
    User.objects.bulk_update(teachers, ["title"])
    courses = list(Course.objects.filter(kind=""))
    for course, course_type in zip(courses, cycle(_COURSE_TYPES), strict=False):
        course.kind = course_type
    Course.objects.bulk_update(courses, ["kind"])
