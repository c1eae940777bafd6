from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse

from core.campus.models import Course, Student, User
from core.uploads.models import Upload
from evaluation.services import rounds
from roster.importers.bulk import STAFF
from roster.importers.changeset import hash_row
from tests.support.helpers import upload_file
from tests.support.ratings import TERM, make_ratings_table, make_responses

migration = import_module("roster.migrations.0001_mark_unconfirmed_records")


def test_only_students_whom_a_teacher_alone_listed_become_unconfirmed(users):
    invented, listed, edited, loaded = (
        Student.objects.create(number=number).pk
        for number in ("invented", "listed", "edited", "loaded")
    )
    Student.objects.filter(pk=edited).update(email="edited@example.edu")
    for kind, owner, undo_data in [
        ("gradebook", users.teacher, [invented, listed, edited]),
        ("gradebook", users.college, [loaded]),
        ("students", users.office, {"named": [listed], "entries": []}),
    ]:
        Upload.objects.create(
            kind=kind, owner=owner, status="stored", undo_data={"students": undo_data}
        )

    migration.mark_unconfirmed_records(apps, SimpleNamespace(connection=connection))

    assert [student.pk for student in Student.objects.filter(is_confirmed=False)] == [invented]


@pytest.mark.parametrize("has_moved", [False, True])
def test_what_a_secretary_created_gets_their_college_and_can_still_be_undone(
    users, office, create_client, has_moved
):
    rounds.open_round(TERM)
    secretary = create_client(users.college)
    ratings = make_ratings_table(make_responses("teacher", [5] * 5))
    upload_file(secretary, "ratings", ratings, term=TERM)
    rows = [["课程代码", "教学班", "教师工号"], ["M1", "A", "T9"]]
    classes = upload_file(secretary, "classes", rows, term=TERM)
    # Format 1 stored both rows with no college.
    created = [User.objects.filter(username="T9"), Course.objects.filter(code="K-teacher")]
    for queryset in created:
        queryset.update(college=None)
    (entry,) = classes.undo_data["staff"]["entries"]
    entry[1] = hash_row(STAFF.read_rows()[entry[0]])
    classes.save()
    staff = upload_file(office, "staff", [["工号", "姓名", "角色"], ["T9", "Ann", "督导"]])
    if has_moved:
        User.objects.filter(username="college").update(college=users.arts)

    import_module("roster.migrations.0002_assign_missing_colleges").assign_missing_colleges(
        apps, None
    )

    expected = None if has_moved else users.science
    assert [queryset.get().college for queryset in created] == [expected, expected]
    for upload in (staff, classes):
        office.post(reverse("uploads:undo", args=[upload.pk]))
    assert not User.objects.filter(username="T9").exists()
