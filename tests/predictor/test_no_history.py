"""Courses with no history, a course's weights and grades, and reminders to upload."""

import csv
import io
import os

import pytest
from django.urls import reverse

from core.campus.models import Course, TeachingClass, Term
from core.outbox.models import Notification
from predictor.models import GradebookRow, GradebookSnapshot, PooledModel
from tests.predictor.helpers import (
    CURRENT_TERM,
    HEADERS,
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_past_rows,
    get_hold_reasons,
    list_received_texts,
    list_student_emails,
    upsert_student,
)
from tests.support.api import ApiClient
from tests.support.helpers import get_text, run_queued_jobs, submit_form, to_csv, upload_file
from xuejian import cli

CLASS_ROWS = build_class_rows({"ann": 30, "bob": 95})
REMINDERS_URL = reverse("predictor:upload-reminders")


@pytest.fixture
def other_history(newcomer, smtp, office):
    """The office's upload of a finished gradebook of the course P1."""
    rows = build_past_rows(headers=["Lab", "Report"])
    return upload_file(office, "gradebook", rows, term=PAST_TERM, course="P1")


def test_the_site_and_the_command_forecast_the_same_from_another_course(
    other_history, newcomer, tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr(os, "environ", os.environ | {"LC_ALL": "C"})
    newcomer.upload_gradebook(CLASS_ROWS)
    current, past = tmp_path / "current.csv", tmp_path / "past.csv"
    current.write_bytes(to_csv(CLASS_ROWS))
    past.write_bytes(to_csv(build_past_rows(headers=["Lab", "Report"])))
    cli.main(["predict", str(current), "--other-history", str(past)])
    fields = "predicted", "low", "high", "fail_probability", "risk_rank"
    printed = csv.DictReader(io.StringIO(capsys.readouterr().out))
    expected = [tuple(float(row[field]) for field in fields) for row in printed]
    assert list(newcomer.snapshot.rows.values_list(*fields)) == expected
    for url in (newcomer.class_url, newcomer.get_row("ann").get_absolute_url()):
        assert "come from other courses" in get_text(newcomer.client.get(url))


def test_more_classes_of_the_other_course_do_not_narrow_the_range(other_history, newcomer, office):
    def get_range_width():
        row = newcomer.get_row("m0")
        return row.high - row.low

    newcomer.upload_gradebook(CLASS_ROWS)
    expected_width = get_range_width()
    for name in "BCD":
        header, *rows = build_past_rows(headers=["Lab", "Report"])
        rows = [header, *([name + number, *marks] for number, *marks in rows)]
        upload_file(office, "gradebook", rows, term=PAST_TERM, course="P1", class_name=name)
    assert newcomer.snapshot.pooled_model.sources.count() == 4
    assert get_range_width() == pytest.approx(expected_width, abs=0.3)


@pytest.mark.parametrize(("mark", "expected_alert"), [(20, "warning"), (95, "encouragement")])
def test_the_only_student_of_a_class_is_judged_by_their_marks(
    mark, expected_alert, other_history, newcomer
):
    newcomer.upload_gradebook([["Student ID", "Quiz", "Essay"], ["ann", mark, mark]])
    assert newcomer.get_row("ann").alert == expected_alert


@pytest.mark.parametrize(("lowest_mark", "expected_count"), [(86, 0), (46, 12)])
def test_a_uniform_class_is_judged_by_its_marks(
    lowest_mark, expected_count, other_history, newcomer
):
    rows = [[f"s{index}", lowest_mark + index, lowest_mark + index] for index in range(12)]
    newcomer.upload_gradebook([["Student ID", "Quiz", "Essay"], *rows])
    assert newcomer.snapshot.warned_count == expected_count


def test_mail_from_other_courses_waits_for_approval_and_says_so(other_history, newcomer, smtp):
    newcomer.upload_marks(ann=30)
    newcomer.advance_time()
    assert "forecast from other courses" in get_hold_reasons()["ann"]
    assert list_received_texts(smtp, "ann@example.edu") == []
    assert "based on other courses" in Notification.objects.get(student__number="ann").text


@pytest.mark.parametrize("approval", ["approve", "release"])
def test_the_counsellor_s_digest_waits_for_approval_too(
    approval, other_history, newcomer, smtp, users
):
    upsert_student("ann", counsellor=users.counsellor)
    newcomer.upload_marks(ann=30)
    newcomer.advance_time(days=8)
    newcomer.upload_marks(due=3, ann=30)
    newcomer.advance_time()
    assert list_received_texts(smtp, users.counsellor.email) == []
    mail = Notification.objects.filter(student__number="ann").latest("pk")
    url = mail.get_absolute_url() if approval == "approve" else newcomer.class_url
    submit_form(newcomer.client, url, approval)
    newcomer.advance_time()
    (digest,) = list_received_texts(smtp, users.counsellor.email)
    assert "(ann) M1" in digest


def test_a_counsellor_s_list_and_the_api_say_what_replaces_the_course_s_history(
    newcomer, users, office, create_client
):
    def list_remarks():
        page = create_client(users.counsellor).get(reverse("predictor:students"))
        return [
            (row.record.student.number, row.get_cell("remark"))
            for row in page.context["table"].rows
        ]

    for number in ("ann", "bob"):
        upsert_student(number, counsellor=users.counsellor)
    newcomer.upload_marks(bob=95, ann=30)
    assert list_remarks() == [("ann", "Risk rank 1 / 8"), ("bob", "Risk rank 8 / 8")]
    upload_file(office, "gradebook", build_past_rows(), term=PAST_TERM, course="P1")
    assert list_remarks()[0] == ("ann", "Forecast from other courses")
    items = ApiClient(users.counsellor).fetch_items("forecasts", term=CURRENT_TERM)
    assert [item["is_from_other_courses"] for item in items] == [True, True]


def test_other_history_that_comes_later_or_is_undone_updates_the_class(newcomer, smtp, office):
    newcomer.upload_marks(ann=30)
    upload = upload_file(office, "gradebook", build_past_rows(), term=PAST_TERM, course="P1")
    assert newcomer.get_row("ann").alert == "warning"
    mail = Notification.objects.get(student__number="ann")
    submit_form(newcomer.client, mail.get_absolute_url(), "approve")
    newcomer.advance_time()
    assert list_student_emails() == [("ann", "warning", "sent")]
    office.force_login(upload.owner)
    office.post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()
    assert newcomer.get_row("ann").predicted is None
    assert newcomer.get_correction_offers() == {"ann": True}


def test_the_course_s_own_history_replaces_other_courses_once_it_suffices(other_history, newcomer):
    newcomer.upload_marks(ann=30)
    newcomer.upload_gradebook(build_past_rows(count=10), term=PAST_TERM)
    assert (newcomer.snapshot.pooled_model.course_count, newcomer.snapshot.model) == (1, None)
    newcomer.upload_gradebook(build_past_rows(), term=PAST_TERM)
    newcomer.advance_time()
    assert newcomer.snapshot.pooled_model is None
    assert list_student_emails()[-1] == ("ann", "warning", "sent")


def test_a_course_that_a_teacher_made_up_is_no_history_for_others(newcomer, users, clock):
    stranger = TeacherSession(users.other_teacher, clock)
    stranger.upload_gradebook(build_past_rows(), term=PAST_TERM, course="X1")
    newcomer.upload_marks(ann=30)
    assert (newcomer.snapshot.has_forecast, PooledModel.objects.count()) == (False, 0)


def test_with_no_history_the_class_is_ranked_and_has_no_number(newcomer):
    newcomer.upload_marks(bob=95, ann=30, eve=[])
    table = newcomer.client.get(newcomer.class_url).context["table"]
    ranks = [(record["number"], record["risk_rank"]) for record in table.data]
    assert (ranks[:2], ranks[-1]) == ([("eve", 1), ("ann", 2)], ("bob", 9))
    assert ("risk_rank" in table.columns, "predicted" in table.columns) == (True, False)
    assert not GradebookRow.objects.exclude(predicted=None).exists()


def submit_weights(teacher, **fields):
    page = submit_form(teacher.client, teacher.class_url + "weights/", **fields)
    run_queued_jobs()
    return get_text(page)


def test_weights_change_the_course_total_and_its_page(teacher):
    teacher.upload_marks(ann=[40, 80], amy=["", 80], eve=["excused", 80])
    teacher.set_rules(exam_weight=50)
    submit_weights(teacher, **{"weight:quiz": 10, "weight:midterm": 30, "weight:essay": 60})
    for number, coursework in {"ann": 70, "amy": 60, "eve": 80}.items():
        row = teacher.get_row(number)
        assert row.total == pytest.approx((row.predicted + coursework) / 2, abs=0.051)
        assert teacher.client.get(row.get_absolute_url()).context["coursework"] == coursework
    submit_weights(teacher, **{f"weight:{header.lower()}": "" for header in HEADERS})
    page = teacher.client.get(teacher.get_row("ann").get_absolute_url())
    assert page.context["coursework"] == 60


def test_partial_weights_and_grades_out_of_order_are_refused(newcomer):
    newcomer.upload_marks(ann=40)
    assert "Give every column a weight" in submit_weights(newcomer, **{"weight:quiz": 10})
    assert "C must not be worth more than B" in submit_weights(newcomer, grade7=90)


def test_a_course_s_grade_values_apply_to_its_uploads_alone(newcomer):
    rows = build_class_rows({"ann": ["A", "B+"], "amy": ["b-", "F"], "eve": ["优", "C"]})
    newcomer.upload_gradebook(rows)
    submit_weights(newcomer, grade1=95, grade4=85, grade5=81, grade12=0, grade13=90)
    for course in ("M1", "M2"):
        newcomer.upload_gradebook(rows, course=course)
    marks = [
        [row.marks[:2] for row in snapshot.rows.all()[:3]]
        for snapshot in GradebookSnapshot.objects.latest_per_class().order_by("pk")
    ]
    assert marks == [[[95, 88], [81, 0], [90, 60]], [[100, 83], [77, 20], [95, 60]]]


@pytest.fixture
def empty_classes(newcomer, smtp, users):
    """The teacher has two classes in Science with no marks, and another teacher one in Arts."""
    term = Term.objects.get_or_create_by_code(CURRENT_TERM)
    for code, teacher in (
        ("M1", users.teacher),
        ("M2", users.teacher),
        ("A1", users.other_teacher),
    ):
        course = Course.objects.create(code=code, college=teacher.college)
        TeachingClass.objects.create(term=term, course=course).teachers.add(teacher)


def test_a_college_reminds_its_own_teachers_once_a_day(
    empty_classes, newcomer, smtp, users, create_client
):
    college = create_client(users.college)
    submit_form(college, REMINDERS_URL, "remind")
    assert "was reminded today" in get_text(submit_form(college, REMINDERS_URL, "remind"))
    newcomer.advance_time()
    assert smtp.recipients == [users.teacher.email]
    newcomer.upload_marks()
    home = get_text(newcomer.client.get(reverse("home")))
    assert ("upload the marks of M1" in home, "upload the marks of M2" in home) == (False, True)


def test_the_office_reminds_only_the_filtered_classes(empty_classes, office, users):
    office.post(f"{REMINDERS_URL}?college={users.arts.pk}")
    assert [mail.addressee for mail in Notification.objects.all()] == [users.other_teacher]
