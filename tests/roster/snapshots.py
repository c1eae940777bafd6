"""The roster as plain values, to compare whole."""

from core.campus.models import College, Course, Student, TeachingClass, User


def snapshot_staff(*numbers):
    people = User.objects.filter(username__in=numbers) if numbers else User.objects.all()
    return {
        record.username: (
            record.name,
            str(record.college or ""),
            record.email,
            record.title,
            set(record.roles),
        )
        for record in people
    }


def snapshot_students():
    columns = "name", "email", "cohort", "college__name", "counsellor__username", "parent_email"
    rows = Student.objects.values_list("number", *columns, "status")
    return {number: tuple(rest) for number, *rest in rows}


def snapshot_classes():
    return {
        (record.term.code, record.course.code, record.name): (
            [teacher.username for teacher in record.teachers.all()],
            record.enrolment,
        )
        for record in TeachingClass.objects.all()
    }


def snapshot_roster():
    courses = list(Course.objects.values_list("code", "name", "kind", "college__name"))
    return (
        snapshot_staff(),
        snapshot_students(),
        snapshot_classes(),
        courses,
        list(College.objects.values_list("name")),
    )
