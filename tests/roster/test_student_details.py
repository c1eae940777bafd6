"""A student's major, year of entry and parent's phone."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from core.campus.models import Student
from core.spreadsheets.terms import parse_entry_year
from roster.importers.bulk import STUDENTS
from roster.importers.changeset import hash_row
from tests.support.helpers import upload_file

NEW_FIELDS = ("major", "entry_year", "parent_phone")


@pytest.mark.parametrize("text", ["2024", "2024级", "24级", "2024-09-01", "202409", "２０２４"])
def test_year_of_entry_is_read_as_typed(text):
    assert parse_entry_year(text) == 2024


def test_roster_file_stores_the_details_and_counts_years_that_it_ignores(office):
    rows = [
        ["学号", "姓名", "专业", "年级", "家长电话"],
        ["S1", "Ann", "数学", "2024级", "010-00000000"],
        ["S2", "Bob", "物理", "大二", ""],
    ]
    upload = upload_file(office, "students", rows)

    assert list(Student.objects.values_list(*NEW_FIELDS)) == [
        ("数学", 2024, "010-00000000"),
        ("物理", None, ""),
    ]
    assert [note["params"] for note in upload.notes] == [{"count": 1}]


def test_uploads_from_before_the_new_fields_can_be_undone(office):
    uploads = []
    for name in ("Ann", "Anne"):
        upload = upload_file(office, "students", [["学号", "姓名"], ["S1", name]])
        [row] = STUDENTS.read_rows().values()
        old_row = {field: value for field, value in row.items() if field not in NEW_FIELDS}
        upload.undo_data["students"]["entries"][0][1] = hash_row(old_row)
        upload.save()
        uploads.append(upload)

    import_module("roster.migrations.0003_rehash_student_rows").rehash_student_rows(apps, None)

    for upload in reversed(uploads):
        office.post(reverse("uploads:undo", args=[upload.pk]))
    assert not Student.objects.exists()
