"""What uploading a gradebook stores, shows and undoes, and for whom."""

import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection
from django.test.utils import CaptureQueriesContext

from core.campus.models import AuditEvent, Course, Student, TeachingClass
from core.exceptions import ActionNotAllowedError, InputError
from core.outbox.models import Notification
from predictor.importers import limits
from predictor.models import GradebookRow, GradebookSnapshot
from predictor.permissions import can_manage_course
from predictor.services import course_settings, snapshots
from roster.services.merging import merge_students
from tests.predictor.helpers import (
    CURRENT_TERM,
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_past_rows,
    get_address,
    list_student_emails,
    upsert_student,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    run_queued_jobs,
    submit_preview,
    to_csv,
    upload_file,
)

pytestmark = pytest.mark.usefixtures("newcomer")
TARGET = {"term": CURRENT_TERM, "course": "M1"}


def get_preview_text(client, upload):
    return get_text(client.get(upload.get_absolute_url()))


def get_roster():
    return dict(Student.objects.filter(is_confirmed=True).values_list("number", "name"))


def load_gradebook(command, tmp_path, rows, *options, term=CURRENT_TERM, status=0):
    (path := tmp_path / "marks.csv").write_bytes(to_csv(rows))
    arguments = "load", "gradebook", path, "--term", term, "--course", "M1", *options
    return command.run(*arguments, status=status).stderr


def test_the_preview_and_load_show_each_inputs_full_marks_source_and_mean(
    office, command, tmp_path
):
    rows = [
        ["学号", "作业(满分20)", "测验", "测验满分", "期中", "考勤", "缺勤次数"],
        ["S1", 15, 4, 5, 70, "√", 0],
        ["S2", 17, 5, 5, 80, "×", 1],
    ]
    expected = [
        "“作业(满分20)”: out of 20 (stated in its header). Class mean: 80%.",
        "“测验”: out of 5 (stated in a column of full marks). Class mean: 90%.",
        "“期中”: out of 100 (assumed, as the file states none). Class mean: 75%.",
        "“考勤”: out of 100 (its cells are percentages or words). Class mean: 50%.",
    ]
    preview = get_preview_text(office, preview_upload(office, "gradebook", rows, **TARGET))
    for text in (preview, load_gradebook(command, tmp_path, rows)):
        assert [line for line in expected if line not in text] == []


def test_an_implausible_input_holds_the_classs_mail_and_is_named(teacher, smtp):
    header, *rows = build_class_rows({"ann": 40})
    teacher.upload_gradebook([[*header, "Lab"], *([*row, 18] for row in rows)])
    teacher.advance_time()
    assert list_student_emails() == [("ann", "warning", "held")]
    assert Notification.objects.get(student__number="ann").reason["params"] == {"columns": ["Lab"]}
    assert "The marks in Lab are implausibly low" in teacher.get_class_page()
    assert get_address("ann") not in smtp.recipients


def test_load_reports_the_forecasts_and_mail_that_it_made(command, tmp_path, smtp):
    rows = build_class_rows({"ann": 40})
    without_history = load_gradebook(command, tmp_path, rows)
    assert "Students with a forecast: 0" in without_history
    assert "M1 has no forecast. There is no finished gradebook" in without_history
    assert "mailed" not in without_history
    with_history = load_gradebook(command, tmp_path, build_past_rows(), term=PAST_TERM)
    assert "Students with a forecast: 7\nMessages waiting in the outbox: 1" in with_history


def test_a_teachers_file_adds_nobody_to_the_roster_and_confirms_nothing(newcomer):
    upload_file(newcomer.client, "gradebook", build_class_rows({"ann": 40}), **TARGET)
    row = newcomer.get_row("ann")
    assert (get_roster(), row.student.name, row.name) == ({}, "", "Ann")
    assert (row.email_confirmed, row.snapshot.teaching_class.is_confirmed) == (False, False)


def test_the_offices_file_confirms_what_it_lists_until_it_is_undone(newcomer, users, clock):
    rows = build_class_rows({})[:2]
    upload_file(newcomer.client, "gradebook", rows, **TARGET)
    office = TeacherSession(users.office, clock)

    def get_state():
        row = newcomer.get_row("m0")
        return get_roster(), row.email_confirmed, row.snapshot.teaching_class.is_confirmed

    upload = upload_file(office.client, "gradebook", rows, **TARGET)
    assert get_state() == ({"m0": "M0"}, True, True)
    office.undo_upload(upload)
    assert get_state() == ({}, False, False)


@pytest.mark.parametrize(
    ("email", "is_confirmed"),
    [("", True), (get_address("m0"), True), (get_address("other"), False)],
)
def test_an_address_stays_confirmed_only_while_it_is_unchanged(
    newcomer, command, tmp_path, email, is_confirmed
):
    header, row = build_class_rows({})[:2]
    load_gradebook(command, tmp_path, [header, row])
    TeachingClass.objects.get().teachers.add(newcomer.user)
    upload_file(newcomer.client, "gradebook", [header, [*row[:2], email, 80, 80, ""]], **TARGET)
    assert newcomer.get_row("m0").email_confirmed == is_confirmed


@pytest.mark.parametrize(
    ("stored", "typed"), [("00123", "123"), ("B2002", "b2002"), ("B1002", "B1002.")]
)
def test_another_spelling_of_an_id_is_the_same_student(newcomer, stored, typed):
    student = upsert_student(stored, name="Ann")
    newcomer.upload_gradebook([["学号", "姓名", "Quiz"], [typed, "Ann", 70]])
    assert list(Student.objects.all()) == [student] == [GradebookRow.objects.get().student]


def test_an_id_that_resembles_a_namesakes_is_a_question(office):
    student = upsert_student("20990123", name="Ann")
    rows = [["学号", "姓名", "Quiz"], ["20990132", "Ann", 70]]
    upload = preview_upload(office, "gradebook", rows, **TARGET)
    assert upload.status == "refused"
    submit_preview(office, upload, "again", **{"id-answer-20990132": "20990123"})
    submit_preview(office, upload, "confirm")
    assert GradebookRow.objects.get().student == student


def test_a_finished_gradebook_for_a_running_term_must_be_confirmed(office, command, tmp_path):
    assert "--finished" in load_gradebook(command, tmp_path, build_past_rows(), status=1)
    upload = preview_upload(office, "gradebook", build_past_rows(), **TARGET)
    assert f"the term {CURRENT_TERM} has not ended" in get_preview_text(office, upload)
    assert not GradebookSnapshot.objects.exists()
    submit_preview(office, upload, "again", finished="on")
    assert submit_preview(office, upload, "confirm").status == "stored"
    load_gradebook(command, tmp_path, build_past_rows(seed=1))
    assert GradebookSnapshot.objects.filter(finished=True).count() == 2


def test_the_preview_asks_whether_points_are_weighted(office):
    upload = preview_upload(office, "gradebook", [["学号", "平时(40%)"], ["S1", 30]], **TARGET)
    assert "Are the points already weighted?" in get_preview_text(office, upload)
    submit_preview(office, upload, "again", weighted="yes")
    submit_preview(office, upload, "confirm")
    assert GradebookRow.objects.get().marks == [75]


def test_confirming_does_not_overwrite_marks_that_changed_after_the_preview(newcomer):
    newcomer.upload_marks(ann=40)
    upload = preview_upload(newcomer.client, "gradebook", build_class_rows({"ann": 50}), **TARGET)
    newcomer.upload_marks(ann=60)
    assert submit_preview(newcomer.client, upload, "confirm").status == "previewed"
    assert newcomer.get_row("ann").marks[0] == 60


@pytest.mark.parametrize("has_second_class", [True, False])
def test_undoing_a_courses_first_upload_does_not_make_its_teacher_a_guest(
    newcomer, users, clock, has_second_class
):
    first = upload_file(
        newcomer.client, "gradebook", build_past_rows(), term=PAST_TERM, course="M1"
    )
    if has_second_class:
        upload_file(newcomer.client, "gradebook", build_class_rows({}), **TARGET)
    guest = TeacherSession(users.other_teacher, clock)
    upload_file(guest.client, "gradebook", build_class_rows({}), class_name="B", **TARGET)
    newcomer.undo_upload(first)
    upload_file(newcomer.client, "gradebook", build_past_rows(seed=1), term=PAST_TERM, course="M1")
    course = Course.objects.get()
    assert [can_manage_course(session.user, course) for session in (newcomer, guest)] == [
        True,
        False,
    ]


def test_a_teacher_who_no_longer_has_the_class_cannot_undo_its_upload(newcomer, users):
    upload = newcomer.upload_marks(ann=40)
    newcomer.snapshot.teaching_class.teachers.set([users.other_teacher])
    newcomer.undo_upload(upload)
    upload.refresh_from_db()
    assert (upload.status, GradebookRow.objects.count()) == ("stored", 7)


def test_a_secretary_who_has_moved_college_cannot_undo(users, clock):
    secretary = TeacherSession(users.college, clock)
    upload = upload_file(secretary.client, "gradebook", build_class_rows({}), **TARGET)
    users.college.college = users.other_college.college
    users.college.save()
    secretary.undo_upload(upload)
    assert (GradebookRow.objects.count(), len(get_roster())) == (6, 6)


def test_services_check_permissions_themselves(newcomer, users):
    newcomer.upload_marks(ann=40)
    row, course, other = newcomer.get_row("ann"), Course.objects.get(), users.other_teacher
    for call in (
        lambda: snapshots.correct_marks(row, row.snapshot.build_marks([row]), other),
        lambda: course_settings.set_alert_rules(course, {}, other),
        lambda: course_settings.set_alert_rules(None, {}, newcomer.user),
        lambda: course_settings.match_columns(course, [], {}, other),
        lambda: course_settings.confirm_guest_teacher(other, course, other),
    ):
        with pytest.raises(PermissionDenied):
            call()


def test_the_audit_log_has_each_rules_old_and_new_value(teacher):
    teacher.upload_marks(ann=40)
    teacher.set_rules(mode="off", exam_weight=60)
    assert [str(event) for event in AuditEvent.objects.all()[:2]] == [
        "Changed the alert rules of M1. Exam's share of the course total: 100 → 60",
        "Changed the alert rules of M1. Mail to students: Send automatically → Send nothing",
    ]


def build_rows(class_count, student_count, column_count=1, mark=70):
    headers = ["学号", "教学班", *(f"作业{number}" for number in range(column_count))]
    return [headers] + [
        [f"S{number}", f"C{number % class_count}", *[mark] * column_count]
        for number in range(student_count)
    ]


@pytest.mark.parametrize(
    ("sizes", "message"),
    [
        ((limits.MAX_CLASSES + 1,) * 2, f"classes. The limit is {limits.MAX_CLASSES}"),
        ((1, limits.MAX_CLASS_SIZE + 1), f"students. The limit is {limits.MAX_CLASS_SIZE}"),
        ((9, limits.MAX_STUDENTS + 1), f"students. The limit is {limits.MAX_STUDENTS}"),
        ((1, limits.MAX_MARKS // 400 + 1, 400), f"marks. The limit is {limits.MAX_MARKS}"),
    ],
)
def test_a_file_over_a_limit_is_refused_before_anything_is_written(newcomer, sizes, message):
    with pytest.raises(InputError, match=message), CaptureQueriesContext(connection) as queries:
        newcomer.store_gradebook(build_rows(*sizes))
    assert [query["sql"] for query in queries if "campus_" in query["sql"]] == []


def test_a_command_may_load_a_larger_class_than_a_page(command, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CLASS_SIZE", 5)
    (tmp_path / "marks.csv").write_bytes(to_csv(build_rows(1, 6)))
    command.run("load", "gradebook", "marks.csv", "--term", "2025-2026-1", "--course", "M1")
    assert GradebookRow.objects.count() == 6


def test_more_classes_need_no_more_queries_to_store(newcomer):
    def count_queries(course, class_count):
        with CaptureQueriesContext(connection) as queries:
            newcomer.store_gradebook(build_rows(class_count, 20), course=course)
        return len(queries)

    newcomer.auto_confirm = False
    count_queries("A", 1)
    assert count_queries("B", 2) == count_queries("C", 10)


def test_swapped_marks_are_new_marks(newcomer, smtp):
    header, *rows = build_past_rows()
    unrelated_quiz = [[row[0], 40 + index * 7 % 50, *row[2:]] for index, row in enumerate(rows)]
    newcomer.upload_gradebook([header, *unrelated_quiz], term=PAST_TERM)
    newcomer.upload_marks(ann=[40, 80])
    newcomer.advance_time(days=2)
    assert list_student_emails() == []
    newcomer.upload_marks(ann=[80, 40])
    assert list_student_emails() == [("ann", "warning", "waiting")]


def test_an_exam_out_of_150_has_one_scale_on_the_pages_and_in_the_mail(newcomer, smtp):
    newcomer.upload_gradebook(build_past_rows(full_marks=150), term=PAST_TERM)
    newcomer.upload_marks(ann=50)
    newcomer.advance_time()
    row = newcomer.get_row("ann")
    assert row.predicted_points == pytest.approx(1.5 * row.predicted, abs=0.051)
    student_page = get_text(newcomer.client.get(row.get_absolute_url()))
    for text in (newcomer.get_class_page(), student_page, smtp.get_text_for(get_address("ann"))):
        assert f"{row.predicted_points:g}" in text
        assert "out of 150" in text.lower()


def test_merging_students_joins_their_rows_unless_their_marks_conflict(newcomer, users):
    newcomer.upload_marks(ann=40, anne=50)
    source, target = Student.objects.get(number="anne"), upsert_student("ann", name="Ann")
    with pytest.raises(ActionNotAllowedError, match="Both have marks in M1"):
        merge_students(source, target, users.office)
    newcomer.upload_marks(anne=50)
    merge_students(source, target, users.office)
    run_queued_jobs()
    assert [row.marks[0] for row in GradebookRow.objects.filter(student=target)] == [40, 50]
    assert list(GradebookSnapshot.objects.values_list("student_count", flat=True)) == [7, 7]
