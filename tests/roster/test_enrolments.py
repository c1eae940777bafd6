"""Uploading, updating and undoing a term's enrolments."""

import pytest
from django.urls import reverse

from core.campus.models import Enrolment, Student
from roster.services import merging
from tests.support.helpers import get_text, preview_upload, submit_preview, to_csv, upload_file

TERM = "2026-2027-1"


@pytest.fixture(autouse=True)
def classes(office):
    rows = [["课程代码", "教学班", "开课学院"], ["K1", "1", "Science"], ["K2", "1", "Arts"]]
    upload_file(office, "classes", rows, term=TERM)


def build_table(**numbers_by_course):
    rows = [
        [f"S{number}", course, "1"]
        for course, numbers in numbers_by_course.items()
        for number in numbers
    ]
    return [["学号", "课程代码", "教学班"], *rows]


def get_enrolments():
    rows = Enrolment.objects.values_list("teaching_class__course__code", "student__number")
    return " ".join(sorted(map(":".join, rows)))


def undo_upload(client, upload):
    return get_text(client.post(reverse("uploads:undo", args=[upload.pk]), follow=True))


def test_a_later_file_updates_only_its_classes_and_undo_reverts_in_order(office):
    first = upload_file(office, "enrolments", build_table(K1="123", K2="1"), term=TERM)
    second = upload_file(office, "enrolments", build_table(K1="124"), term=TERM)
    assert get_enrolments() == "K1:S1 K1:S2 K1:S4 K2:S1"
    assert "Undo that one first" in undo_upload(office, first)
    undo_upload(office, second)
    assert get_enrolments() == "K1:S1 K1:S2 K1:S3 K2:S1"
    undo_upload(office, first)
    assert (get_enrolments(), Student.objects.count()) == ("", 0)


def test_a_file_that_omits_most_of_a_class_needs_a_choice(office, command, tmp_path):
    upload_file(office, "enrolments", build_table(K1="123"), term=TERM)
    upload = preview_upload(office, "enrolments", build_table(K1="4"), term=TERM)
    assert upload.status == "refused"
    submit_preview(office, upload, "again", mode="add")
    submit_preview(office, upload, "confirm", mode="add")
    assert get_enrolments() == "K1:S1 K1:S2 K1:S3 K1:S4"

    (tmp_path / "one.csv").write_bytes(to_csv(build_table(K1="5")))
    arguments = ("load", "enrolments", "one.csv", "--term", TERM)
    assert "--replace or --add" in command.run(*arguments, status=1).stderr
    command.run(*arguments, "--replace")
    assert get_enrolments() == "K1:S5"


@pytest.mark.parametrize("course", ["K2", "K9"])
def test_an_unknown_class_or_another_colleges_is_refused(users, create_client, course):
    college = create_client(users.college)
    upload = preview_upload(college, "enrolments", build_table(K1="1", **{course: "1"}), term=TERM)
    assert "no such class" in get_text(college.get(upload.get_absolute_url()))
    assert get_enrolments() == ""


def test_merged_students_keep_one_enrolment_per_class_and_undo_follows(users, office):
    upload = upload_file(office, "enrolments", build_table(K1="12", K2="1"), term=TERM)
    merging.merge_students(*Student.objects.all(), users.office)
    assert get_enrolments() == "K1:S2 K2:S2"
    undo_upload(office, upload)
    assert get_enrolments() == ""
