from core.campus.bulk import delete_unreferenced
from core.campus.models import Course, Student, TeachingClass, Term, User
from core.campus.queries import filter_unreferenced
from tests.support.accounts import set_password


def test_only_rows_that_no_other_data_refers_to_are_unreferenced(users):
    teaching_class = TeachingClass.objects.create(
        term=Term.objects.get_or_create_by_code("2026-2027-1"),
        course=Course.objects.create(code="M1"),
    )
    teaching_class.teachers.add(users.teacher)
    Student.objects.create(number="1", counsellor=users.counsellor)
    set_password(users.expert)
    staff = User.objects.filter(username__in=["teacher", "counsellor", "expert", "peer"])

    assert list(filter_unreferenced(staff)) == [users.peer]
    assert list(filter_unreferenced(staff, ignore=[Student])) == [users.counsellor, users.peer]
    assert list(filter_unreferenced(TeachingClass.objects.all())) == [teaching_class]
    assert list(filter_unreferenced(Course.objects.all())) == []

    assert delete_unreferenced(TeachingClass.objects.all()) == [teaching_class.pk]
    assert sorted(delete_unreferenced(staff)) == [users.peer.pk, users.teacher.pk]
    assert list(staff.all()) == [users.counsellor, users.expert]
