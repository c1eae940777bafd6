"""Platform exports on the upload page, and the column keys that they store."""

from importlib import import_module
from io import BytesIO

import openpyxl
import pytest
from django.apps import apps

from predictor.models import AlertRecord, ColumnMatch, GradebookSnapshot, InputSet
from tests.core.spreadsheets.factories import make_xlsx
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_past_rows,
    get_hold_reasons,
    list_student_emails,
)
from tests.support.helpers import get_text, preview_upload, submit_preview, upload_file

TARGET = {"term": CURRENT_TERM, "course": "M1"}
WEIGHTED_QUESTION = "Are the points already weighted?"


@pytest.fixture(params=["teacher", "office"])
def uploader(request, newcomer, users, clock, smtp):
    return TeacherSession(getattr(users, request.param), clock)


def get_preview_text(uploader, upload):
    return get_text(uploader.client.get(upload.get_absolute_url()))


def test_the_weighted_answer_can_change_and_applies_to_one_upload(uploader):
    client, rows = uploader.client, [["学号", "平时(40%)"], ["S1", 30]]
    first = preview_upload(client, "gradebook", rows, **TARGET)
    assert WEIGHTED_QUESTION in get_preview_text(uploader, first)
    for answer, mean in (("no", "30%"), ("yes", "75%")):
        submit_preview(client, first, "again", weighted=answer)
        assert f"Class mean: {mean}" in get_preview_text(uploader, first)
    submit_preview(client, first, "confirm")
    assert uploader.get_row("S1").marks == [75]

    second = preview_upload(client, "gradebook", [rows[0], ["S1", 32]], **TARGET)
    assert second.status != "previewed"
    submit_preview(client, second, "again", weighted="no")
    submit_preview(client, second, "confirm", weighted="yes")
    assert second.status == "previewed"  # a changed answer is previewed before it is stored
    submit_preview(client, second, "confirm")
    assert uploader.get_row("S1").marks == [80]
    uploader.undo_upload(second)
    assert uploader.get_row("S1").marks == [75]


def test_the_preview_notes_hidden_rows(uploader):
    workbook = openpyxl.load_workbook(BytesIO(make_xlsx(build_class_rows({}))))
    workbook.active.row_dimensions[3].hidden = True
    workbook.save(output := BytesIO())
    upload = preview_upload(uploader.client, "gradebook", output.getvalue(), "a.xlsx", **TARGET)
    assert "were read too: 1. The first is at Data!A3." in get_preview_text(uploader, upload)


def test_an_implausible_input_holds_mail_until_its_full_marks_are_corrected(uploader, office):
    upload_file(uploader.client, "gradebook", build_past_rows(), term=PAST_TERM, course="M1")
    header, *rows = build_class_rows({"ann": 40})
    rows = [[*row, 18] for row in rows]
    uploader.upload_gradebook([[*header, "Lab"], *rows])
    uploader.advance_time()
    assert "The marks in Lab are implausibly low" in get_hold_reasons()["ann"]
    upload_file(uploader.client, "gradebook", [[*header, "Lab (out of 20)"], *rows], **TARGET)
    uploader.advance_time()
    assert [status for *_, status in list_student_emails()].count("sent") == 1
    assert get_hold_reasons() == {}


def test_the_upgrade_removes_full_marks_from_stored_keys(newcomer, smtp):
    headers = ["HW1 (out of 100)", "HW2 (out of 100)", "Essay"]
    newcomer.upload_gradebook(build_past_rows(headers=headers), term=PAST_TERM)
    newcomer.upload_gradebook(build_class_rows({"ann": 40}, headers=headers))

    def list_stored_keys():
        return (
            list(GradebookSnapshot.objects.values_list("columns", flat=True)),
            list(InputSet.objects.values_list("keys", flat=True)),
            list(AlertRecord.objects.order_by("pk").values_list("fingerprint", flat=True)),
        )

    expected = list_stored_keys()
    assert expected[1] == [["hw1", "hw2"]]
    for snapshot in GradebookSnapshot.objects.all():
        for column in snapshot.columns[:2]:
            column["key"] += "outof100"
        snapshot.save()
    for record in AlertRecord.objects.all():
        record.fingerprint = {f"{key}outof100": mark for key, mark in record.fingerprint.items()}
        record.save()
    InputSet.objects.update(keys=["hw1outof100", "hw2outof100"])
    course = newcomer.snapshot.teaching_class.course
    ColumnMatch.objects.create(course=course, key="essay", matched_key="hw2outof100")

    import_module("predictor.migrations.0009_rename_code_column_keys").rename_column_keys(
        apps, None
    )
    assert list_stored_keys() == expected
    assert ColumnMatch.objects.get().matched_key == "hw2"


def test_the_total_on_a_past_exam_sheet_matches_a_final_exam_column(newcomer):
    _, *rows = build_past_rows()
    data = make_xlsx(
        Coursework=[["SID", "Quiz", "Midterm"], *(row[:3] for row in rows)],
        Final=[["SID", "Q1", "Total"], *([row[0], *row[3:]] for row in rows)],
    )
    upload_file(newcomer.client, "gradebook", data, "a.xlsx", term=PAST_TERM, course="M1")
    newcomer.upload_gradebook(build_class_rows({"ann": 40}, headers=["Quiz", "Midterm", "Exam"]))
    assert newcomer.snapshot.input_set.keys == ["midterm", "quiz"]
