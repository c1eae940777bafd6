"""The teacher's pages, from the upload to the results."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import translation

from core.campus.models import Course, Student, TeachingClass
from core.training.models import TrainedModel, get_subject_url
from predictor.forms.weights import CourseworkWeightsForm
from predictor.models import AlertRules, BackTest, GradebookSnapshot, InputSet
from predictor.notices import get_notices
from predictor.tasks import find_forecast_job
from tests.predictor.helpers import (
    CURRENT_TERM,
    HEADERS,
    PAST_TERM,
    TeacherSession,
    build_class_rows,
    build_past_rows,
    get_address,
    list_student_emails,
    upsert_student,
)
from tests.support import helpers
from tests.support.helpers import get_text, read_workbook_rows, submit_form


def download_columns(client, url, *headers, table=""):
    names, *rows = read_workbook_rows(client.get(url, {"download": f"{table}xlsx"}))
    return [tuple(row[names.index(header)] for header in headers) for row in rows]


def test_the_class_page_puts_the_most_at_risk_first(teacher):
    teacher.upload_marks(bob=95, ann=40, cat=["", "缓考"])
    rows = download_columns(teacher.client, teacher.class_url, "Name", "Alert", "Midterm")
    assert [*rows[:3], rows[-1]] == [
        ("Cat", "Missing work", "excused"),
        ("Ann", "Warning", 40),
        ("M0", "", 72),
        ("Bob", "Encouragement", 95),
    ]
    assert "On past students whom it had not seen" in teacher.get_class_page()
    assert [notice.text for notice in get_notices(teacher.user)] == ["Students at risk in M1: 2"]


def test_pages_make_no_more_queries_for_more_students(teacher, users, create_client):
    def count_queries(size):
        for number in range(size):
            upsert_student(f"s{number}", counsellor=users.counsellor)
        teacher.upload_marks(**{f"s{number}": 40 for number in range(size)})
        pages = [(teacher.client, teacher.class_url), (teacher.client, reverse("outbox:messages"))]
        pages.append((create_client(users.counsellor), reverse("predictor:students")))
        with CaptureQueriesContext(connection) as captured:
            assert all("s0" in get_text(client.get(url)).lower() for client, url in pages)
        return len(captured)

    assert count_queries(1) == count_queries(5)


@pytest.mark.parametrize(
    ("past", "marks", "reason"),
    [
        (build_past_rows(29), 40, "at least 30 past students with a result, and there are 29"),
        (build_past_rows(headers=["Lab"]), 40, "(Quiz, Midterm) is among the past ones (Lab)"),
    ],
)
def test_with_no_forecast_the_page_says_why_and_lists_missing_work(newcomer, past, marks, reason):
    newcomer.upload_gradebook(past, term=PAST_TERM)
    newcomer.upload_marks(ann=marks, cat=["", ""])
    assert reason in newcomer.get_class_page()
    rows = download_columns(newcomer.client, newcomer.class_url, "Name", "Alert", "Quiz")
    assert rows[:2] == [("Cat", "Missing work", "not done"), ("Ann", "", 40)]


def test_marks_out_of_ten_against_a_past_out_of_100_give_no_forecast(teacher):
    header, *rows = build_class_rows({"ann": 40})
    teacher.upload_gradebook([header, *([*row[:3], row[3] / 10, *row[4:]] for row in rows)])
    assert (
        "The marks in Quiz are far outside" in teacher.get_class_page(),
        list_student_emails(),
    ) == (
        True,
        [],
    )


def test_one_model_serves_every_class_with_the_same_columns(teacher):
    for name, due in (("A", 2), ("B", 2), ("C", 3)):
        teacher.upload_gradebook(build_class_rows({name: 40}, due), class_name=name)
    models = GradebookSnapshot.objects.in_progress().order_by("pk").values_list("model", flat=True)
    first, second = TrainedModel.objects.order_by("pk").values_list("pk", flat=True)
    assert list(models) == [first, first, second]


def test_a_file_that_names_its_classes_is_split_among_them(teacher):
    header, *rows = build_class_rows({})
    teacher.upload_gradebook(
        [["教学班", *header], *(["AB"[index % 2], *row] for index, row in enumerate(rows))]
    )
    classes = download_columns(
        teacher.client, reverse("predictor:classes"), "Term", "Class", "Students"
    )
    assert classes == [(CURRENT_TERM, "A", 3), (CURRENT_TERM, "B", 3), (PAST_TERM, "", 40)]


def test_a_teacher_may_pick_one_of_their_classes(teacher):
    teacher.upload_marks(ann=40)
    teaching_class = teacher.snapshot.teaching_class
    helpers.upload_file(
        teacher.client,
        "gradebook",
        build_class_rows({"ann": 75}),
        term=PAST_TERM,
        teaching_class=teaching_class.pk,
    )
    assert (teaching_class.snapshots.count(), teacher.get_row("ann").marks[0]) == (2, 75)


def test_naming_a_class_gives_no_access_to_another_teachers(teacher, users, clock):
    teacher.upload_marks(ann=40)
    snapshot, other_teacher = teacher.snapshot, TeacherSession(users.other_teacher, clock)
    course, pk = snapshot.teaching_class.course_id, snapshot.teaching_class_id
    urls = [teacher.class_url, teacher.get_row("ann").get_absolute_url()]
    urls += [urls[1] + "marks/", get_subject_url("marks", snapshot.input_set.slug)]
    urls += [reverse(f"predictor:{name}", args=[course]) for name in ("course-rules", "back-test")]
    refused = helpers.preview_upload(
        other_teacher.client, "gradebook", build_class_rows({}), term=CURRENT_TERM, course="M1"
    )
    assert "exists and is not yours" in get_text(
        other_teacher.client.get(refused.get_absolute_url())
    )
    helpers.upload_file(
        other_teacher.client,
        "gradebook",
        build_class_rows({}),
        term=CURRENT_TERM,
        course="M1",
        class_name="B",
    )
    assert [other_teacher.client.get(url).status_code for url in urls] == [404] * 6
    assert [teacher.client.get(url).status_code for url in urls] == [200] * 6
    assert list(TeachingClass.objects.get(pk=pk).teachers.all()) == [users.teacher]


def test_undo_removes_the_class_and_the_students_that_only_it_added(teacher):
    teacher.auto_confirm = False
    upsert_student("amy")
    teacher.undo_upload(teacher.upload_marks(amy=75))
    assert list(Student.objects.exclude(number__startswith="p")) == [upsert_student("amy")]
    assert list(TeachingClass.objects.values_list("term__code", flat=True)) == [PAST_TERM]


def test_a_mark_corrected_on_the_page_is_a_snapshot_and_two_at_once_give_one(teacher):
    teacher.upload_marks(ann=[40, 4])
    url, stale_snapshot = teacher.get_row("ann").get_absolute_url() + "marks/", teacher.snapshot
    assert "Enter a mark within" in get_text(submit_form(teacher.client, url, mark0="101"))
    submit_form(teacher.client, url, mark0="80", mark1="excused")
    helpers.run_queued_jobs()
    response = submit_form(teacher.client, url, mark0="10", snapshot=stale_snapshot.pk)
    assert "have changed since you opened" in get_text(response)
    row = teacher.get_row("ann")
    assert (row.marks, row.excused) == ([80, None, None], [False, True, False])
    assert (row.alert, list_student_emails()) == ("", [("ann", "warning", "withdrawn")])


def test_a_renamed_column_is_matched_once_and_others_are_grouped(teacher):
    teacher.upload_gradebook(
        build_class_rows({"ann": [40, 30, 50]}, due=3, headers=["Test", "Lab", "Talk"])
    )
    group = dict.fromkeys(["column1", "column2", "column4", "column5"], "group:homework")
    submit_form(teacher.client, teacher.class_url + "columns/", column0="quiz", **group)
    helpers.run_queued_jobs()
    assert teacher.snapshot.input_set.keys == ["group:homework", "quiz"]
    assert teacher.get_row("ann").predicted == pytest.approx(40, abs=2)
    with translation.override("zh-hans"):
        assert teacher.snapshot.input_set.input_names == ["作业", "Test"]


def test_an_exam_out_of_750_is_mailed_on_its_own_scale(newcomer, smtp):
    newcomer.upload_gradebook(build_past_rows(full_marks=750), term=PAST_TERM)
    newcomer.upload_marks(ann=40)
    newcomer.advance_time()
    predicted = newcomer.get_row("ann").predicted
    assert predicted == pytest.approx(40, abs=2)
    assert f"about {predicted * 7.5 + 1e-9:.1f}".removesuffix(".0") in smtp.get_text_for(
        get_address("ann")
    )
    assert "out of 750, and" in smtp.get_text_for(get_address("ann"))


def test_the_student_page_shows_what_is_needed_and_what_would_help(teacher, smtp):
    teacher.upload_marks(ann=[70, 20])
    teacher.set_rules(exam_weight=60)
    row = teacher.get_row("ann")
    assert row.total == pytest.approx(0.4 * 45 + 0.6 * row.predicted, abs=0.051)
    page = get_text(
        teacher.client.get(row.get_absolute_url(), {"try": "", "mark0": 72, "mark1": 72})
    )
    assert "Exam mark needed to pass 70.0" in page
    assert "not a promise. Midterm +" in page
    assert "a note on your progress 2026-10-12 Waiting" in page
    assert f"Work it out Forecast {teacher.get_row('m0').predicted:.1f}" in page
    teacher.advance_time()
    assert f"the course total at about {row.total:g} out" in smtp.get_text_for(get_address("ann"))


def test_after_the_exam_those_far_from_their_forecast_are_listed(teacher):
    teacher.upload_marks(ann=40)
    results = {row.student.number: row.predicted for row in teacher.snapshot.rows.all()}
    header, *rows = build_class_rows({"ann": 40})
    teacher.upload_gradebook(
        [[*header, "Exam"], *([*row, (results | {"ann": 90})[row[0]]] for row in rows)],
        finished=True,
    )
    assert download_columns(
        teacher.client, teacher.class_url, "Name", "Actual mark", table="far-"
    ) == [("Ann", 90)]
    assert "Results within their 80% range 86%" in teacher.get_class_page()
    assert list_student_emails() == [("ann", "warning", "withdrawn")]


def test_a_back_test_counts_each_point_of_the_latest_term(teacher):
    header = ["Student ID", *HEADERS, "Exam"]
    rows = [["early", 30, 30, 30, 30], ["response", 75, 30, 30, 30], ["alarm", 30, 90, 90, 70]]
    teacher.upload_gradebook([header, *rows, ["star", 97, 97, 97, 97]], term="2025-2026-2")
    url = reverse("predictor:back-test", args=[Course.objects.get().pk])
    submit_form(teacher.client, url)
    helpers.run_queued_jobs()
    points = download_columns(
        teacher.client, url, "With marks up to", "Failures caught", "False alarms", "Mails sent"
    )
    assert (points[0], points[-1]) == (("Quiz", 1, 1, 3), ("Essay", 2, 0, 2))
    assert BackTest.objects.get().term == "2025-2026-2"


def test_the_office_sees_which_courses_have_no_recent_marks(teacher, users, create_client):
    teacher.upload_marks(ann=40)
    teacher.advance_time(days=2)
    teacher.upload_gradebook(build_class_rows({}), course="A2")
    teacher.advance_time(days=20)
    headers = "Course code", "Classes", "Classes with no recent marks", "Students", "Warned"
    url = reverse("predictor:courses")
    assert download_columns(create_client(users.office), url, *headers) == [
        ("M1", 1, 1, 7, 1),
        ("A2", 1, 0, 6, 3),
    ]
    assert "M1" not in get_text(create_client(users.other_college).get(url))


def test_the_office_finds_classes_by_teacher_and_by_state(teacher, users, office):
    teacher.upload_marks(ann=40)
    teacher.upload_gradebook(build_class_rows({}), course="A2")
    teacher.snapshot.teaching_class.teachers.add(users.other_teacher)

    def find_classes(**query):
        url, query = reverse("predictor:classes"), query | {"download": "xlsx"}
        return [(row[0], row[-1]) for row in read_workbook_rows(office.get(url, query))[1:]]

    assert find_classes(q="teacher") == [
        ("A2", "Forecast from other courses"),
        ("M1", "Forecasts made"),
    ]
    assert (
        find_classes(q="other")
        == find_classes(state="other-courses")
        == [("A2", "Forecast from other courses")]
    )
    assert find_classes(term="", state="finished") == [("M1", "Finished: used as history")]


def test_a_counsellor_sees_all_their_students_and_a_college_those_at_risk(
    teacher, users, create_client
):
    for number in ("ann", "bob"):
        upsert_student(number, counsellor=users.counsellor, college=users.college.college)
    teacher.upload_marks(ann=40, bob=95, cat=["", ""])
    viewers = users.counsellor, users.counsellor, users.college, users.office, users.other_college
    urls = map(reverse, ["predictor:students", *["predictor:at-risk"] * 4])
    pages = zip(map(create_client, viewers), urls, strict=True)
    assert [download_columns(*page, "Student number") for page in pages] == [
        [("ann",), ("bob",)],
        [("ann",)],
        [("ann",)],
        [("cat",), ("ann",)],
        [],
    ]


def test_the_class_page_names_the_columns_that_the_forecast_leaves_out(teacher):
    teacher.upload_gradebook(build_class_rows({"ann": 40}, headers=["Quiz", "Lab"]))
    assert "Too few past students had Lab, so" in teacher.get_class_page()


def test_a_courses_rules_override_the_schools_only_where_they_are_set(
    teacher, users, create_client
):
    teacher.upload_marks(ann=63, bob=82)
    submit_form(
        create_client(users.office),
        reverse("predictor:rules"),
        warn_below=65,
        encourage_above=80,
    )
    assert "Warnings must end at or below" in get_text(teacher.set_rules(warn_below=81))
    teacher.set_rules(encourage_above=90)
    assert [teacher.get_row(number).alert for number in ("ann", "bob")] == ["warning", ""]


def test_the_training_pages_retrain_compare_and_go_back(teacher):
    teacher.upload_marks(ann=[30, 50])
    first, url = teacher.snapshot.model, get_subject_url("marks", InputSet.objects.get().slug)
    before = teacher.get_row("ann").predicted
    submit_form(teacher.client, url, model="bp", hidden=2, epochs=5, pca="on")
    helpers.run_queued_jobs()
    assert (str(teacher.snapshot.model), teacher.get_row("ann").predicted != before) == (
        "v2 PCA + BP",
        True,
    )
    teacher.client.post(reverse("training:activate", args=[first.pk]))
    submit_form(teacher.client, url, "compare")
    helpers.run_queued_jobs()
    teacher.upload_marks(ann=[30, 50], amy=75)
    assert (teacher.snapshot.model, teacher.get_row("ann").predicted) == (first, before)
    assert "Methods compared" in get_text(teacher.client.get(url))
    assert [status for *_, status in list_student_emails()].count("waiting") == 1


@pytest.mark.parametrize(
    "rows",
    [
        [["Student ID", "Quiz", "Midterm"], ["ann", "免修", "免修"]],
        [["Student ID", "Name", "Exam"], ["ann", "Ann", ""]],
        [["Student ID", "Exam"], ["ann", 50], ["amy", 70]],
        [["Student ID", "Absences"], ["ann", 3], ["amy", ""]],
        [["Student ID", "Quiz", "Midterm"], ["ann", 0, 0]],
        [["Student ID", "Quiz", "Midterm"], ["ann", "缓考", "缓考"], ["amy", 75, 75]],
    ],
    ids=["exempt", "blank", "results", "counts", "zeros", "excused"],
)
def test_a_gradebook_that_is_almost_empty_mails_nobody_and_has_its_pages(teacher, rows):
    teacher.upload_gradebook(rows, finished=True)
    teacher.set_rules(exam_weight=60)
    student = teacher.get_row("ann").get_absolute_url()
    for url in (teacher.class_url, student, f"{student}?try=", f"{student}marks/"):
        assert "ann" in get_text(teacher.client.get(url)).lower()
    assert "Quiz" in get_text(teacher.client.get(f"{teacher.class_url}columns/"))
    assert list_student_emails() == []


def test_a_forecast_that_ends_while_the_class_page_is_built_is_shown(teacher, monkeypatch):
    def finish_and_find_job(course_id):
        helpers.run_queued_jobs()
        return find_forecast_job(course_id)

    teacher.store_gradebook(build_class_rows({"ann": 40}))
    monkeypatch.setattr("predictor.views.classes.find_forecast_job", finish_and_find_job)
    page = teacher.client.get(teacher.class_url, follow=True)
    assert page.context["snapshot"].pending is False
    assert "Make the forecasts again" not in get_text(page)


def test_the_dashboard_counts_a_student_at_risk_in_two_classes_once(teacher):
    for class_name, levels in (("1", {"ann": 40}), ("2", {"ann": 40, "bob": 40})):
        teacher.upload_gradebook(build_class_rows(levels), class_name=class_name)
    (section,) = teacher.client.get("/").context["sections"]
    assert {tile.label: tile.value for tile in section.tiles} == {
        "Classes this term": 2,
        "Students at risk": 2,
    }


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", ["Excellent", "Good", "Average", "Pass", "Fail"]),
        ("zh-hans", ["优秀", "良好", "中等", "合格 / 及格", "不合格 / 不及格"]),
    ],
)
def test_grade_words_are_labelled_in_the_readers_language(language, expected):
    with translation.override(language):
        form = CourseworkWeightsForm(None, [], AlertRules())
        assert [field.label for field in form.grade_fields[-5:]] == expected
