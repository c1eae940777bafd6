"""What the office, counsellors and teachers do with a survey."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from core.campus.models import AuditEvent, Student
from core.outbox.models import Notification
from evaluation.models import ClassRatings
from evaluation.services.comment_screening import save_word_list
from roster.services import merging
from surveys.models import FeedbackAllegation, Participation, Survey
from surveys.services import scheduling
from surveys.tasks import advance_surveys
from tests.support.helpers import (
    get_text,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    upload_file,
)
from tests.support.mail import send_due_mail
from tests.support.ratings import TERM, get_results
from tests.surveys.helpers import build_answers, close_survey, open_survey, submit_answers
from xuejian.erasure.services import erase_student


def get_day(offset):
    return (timezone.localdate() + timedelta(days=offset)).isoformat()


def get_progress():
    return dict(Participation.objects.values_list("student__number", "is_done"))


def test_the_office_prepares_opens_follows_and_closes_a_survey(users, office, teaching_class):
    values = {"term": TERM, "closes": get_day(3), "course_questions": "Useful textbook?"}
    assert "before today" in get_text(
        submit_form(office, "/surveys/new/", **values | {"closes": get_day(-1)})
    )
    draft_page = submit_form(office, "/surveys/new/", **values).text
    assert (
        "Useful textbook?"
        in office.get(re.search(r'/surveys/[^"]+preview[^"]+', draft_page)[0]).text
    )
    survey = Survey.objects.get()
    office.post(reverse("surveys:open", args=[survey.pk]))
    for index in range(5):
        submit_answers(index, build_answers(users.teacher) | {"course-0": 1 + index})

    def download_rows(path):
        query = {"download": "xlsx", "sort": "-rate"}
        return read_workbook_rows(office.get(survey.get_absolute_url() + path, query))[1:]

    assert download_rows("") == [["Science", 6, 5, 83.3]]
    assert download_rows("by/class/") == [["K1", "Course K1", "1", 6, 5, 83.3]]
    assert [row[0] for row in download_rows("unfinished/")] == ["S0005"]
    assert download_rows("by/answers/") == []
    close_survey(survey)
    assert download_rows("by/answers/") == [
        ["Course K1 1", "Useful textbook?", 5, 3, "1 / 1 / 1 / 1 / 1"]
    ]


def test_the_commands_run_a_survey(users, teaching_class, command):
    assert "no survey" in command.run("survey", "links", "--term", TERM, status=1).stderr
    opening = ("survey", "open", "--term", TERM, "--closes", get_day(3))
    command.run(*opening)
    assert "has a survey already" in command.run(*opening, status=1).stderr
    for row in command.read_table("survey", "links", "--term", TERM)[:5]:
        client = Client()
        path = re.search(r"/my/surveys/\d+/", client.post(row["url"], follow=True).text)[0]
        client.post(path, build_answers(users.teacher))
    assert command.read_table("export", "participation", "--term", TERM)[4:] == [
        {"student_id": "S0004", "due": "1", "done": "1"},
        {"student_id": "S0005", "due": "1", "done": "0"},
    ]
    for _ in range(2):
        command.run("survey", "close", "--term", TERM)
    assert get_results(Survey.objects.get().round, "score") == {"teacher": 80}
    teaching_class.refresh_from_db()
    assert teaching_class.enrolment == 6


def test_adding_and_dropping_students_gives_nobody_a_second_response(users, office, survey):
    def upload_class(*indexes):
        rows = [[f"S{index:04}", "K1", "1"] for index in indexes]
        upload_file(office, "enrolments", [["学号", "课程代码", "教学班"], *rows], term=TERM)

    submit_answers(0, build_answers(users.teacher))
    upload_class(2, 3, 4, 5, 6)
    assert sorted(get_progress()) == [f"S000{index}" for index in (0, 2, 3, 4, 5, 6)]
    upload_class(0, 2, 3, 4, 5, 6)
    assert "already submitted" in get_text(submit_answers(0, build_answers(users.teacher)))

    merging.merge_students(*Student.objects.filter(number__in=["S0000", "S0002"]), users.office)
    erase_student(Student.objects.get(number="S0003"), users.office)
    assert get_progress() == {"S0002": True, "S0004": False, "S0005": False, "S0006": False}


def test_reminders_go_at_opening_two_days_before_closing_and_on_the_last_day(
    clock, smtp, users, teaching_class
):
    survey, counts = open_survey(), []
    send_due_mail()
    link = re.search(r"http\S+", smtp.get_text_for("s0000@example.edu"))[0]
    submit_answers(0, build_answers(users.teacher))
    for _day in range(7):
        clock.shift(timedelta(days=1))
        for _ in range(2):
            advance_surveys()
            run_queued_jobs()
        counts.append(Notification.objects.filter(kind="survey-reminder").count())
    assert counts == [6, 6, 6, 6, 11, 11, 16]
    assert Notification.objects.filter(addressee=users.counsellor).count() == 2
    assert Notification.objects.filter(kind="survey-reminder", status="waiting").count() == 5

    scheduling.extend_survey(survey, survey.closes + timedelta(days=5), users.office)
    clock.shift(timedelta(days=5))
    assert Client().post(link).status_code == 302


def test_slips_are_audited_and_a_reprint_revokes_the_earlier_slip(office, survey):
    url = reverse("surveys:slips", args=[survey.pk])
    codes = [
        re.search(r">(\w{4}-\w{4}-\w{4})<", office.post(url, {"number": "S0001"}).text)[1]
        for _ in range(2)
    ]
    responses = [Client().post("/my/sign-in/", {"number": "S0001", "code": code}) for code in codes]
    assert [response.status_code for response in responses] == [200, 302]
    assert AuditEvent.objects.filter(search_text__contains="sign-in slips").count() == 2


def test_only_the_teacher_reads_mid_term_feedback_and_only_after_closing(
    clock, users, office, create_client, teaching_class
):
    teacher = create_client(users.teacher)
    submit_form(teacher, reverse("surveys:new-feedback"), teaching_class=teaching_class.pk)
    survey = Survey.objects.get()
    url = survey.get_absolute_url()
    for index in range(5):
        submit_answers(index, {"text--0": "More examples", "course-0": 4})
    assert "More examples" not in teacher.get(url).text
    teacher.post(reverse("surveys:close", args=[survey.pk]))
    run_queued_jobs()
    assert teacher.get(url).text.count("More examples") == 5
    assert office.get(url).status_code == 403
    assert not ClassRatings.objects.exists()

    Participation.objects.filter(student__number="S0000").update(is_done=False)
    assert "More examples" not in teacher.get(url).text


def test_mid_term_feedback_omits_the_comments_that_a_review_would_hold(
    clock, users, office, create_client, teaching_class
):
    teacher = create_client(users.teacher)
    submit_form(teacher, reverse("surveys:new-feedback"), teaching_class=teaching_class.pk)
    survey = Survey.objects.get()
    for index, text in enumerate(
        ["He takes bribes", "老师是傻逼", "13812340001", "无", "讲得很差"]
    ):
        submit_answers(index, {"text--0": text, "course-0": 4})
    teacher.post(reverse("surveys:close", args=[survey.pk]))
    run_queued_jobs()
    (comment,) = teacher.get(survey.get_absolute_url()).context["comments"]
    assert comment.endswith("] 讲得很差")

    assert "no outcome in feedback or unscored responses: 1." in office.get(reverse("home")).text
    queue = office.get(reverse("surveys:allegations"))
    (allegation,) = queue.context["table"].data
    assert "He takes bribes" in queue.text
    assert "He takes bribes" in str(
        read_workbook_rows(office.get(queue.request["PATH_INFO"], {"download": "xlsx"}))
    )
    url = allegation.get_absolute_url()
    office.post(url, {"outcome": "dismissed", "note": "A case study"})
    office.post(url, {"outcome": "referred", "note": "From a stale page"})
    assert [record.note for record in allegation.records.all()] == ["A case study"]
    assert "He takes bribes" in teacher.get(survey.get_absolute_url()).text
    save_word_list("allegation", ["bribes", "讲得很差"], users.office)
    run_queued_jobs()
    assert [row.outcome for row in FeedbackAllegation.objects.order_by("pk")] == ["dismissed", ""]
    users.teacher.set_roles(["teacher", "office"])
    assert teacher.get(url).status_code == 404


@pytest.mark.parametrize(("response_count", "is_named"), [(4, False), (5, True)])
def test_an_allegation_in_feedback_names_its_class_only_if_enough_students_answered(
    users, office, create_client, teaching_class, response_count, is_named
):
    teacher = create_client(users.teacher)
    submit_form(teacher, reverse("surveys:new-feedback"), teaching_class=teaching_class.pk)
    for index in range(response_count):
        submit_answers(index, {"text--0": "He takes bribes", "course-0": 4})
    teacher.post(reverse("surveys:close", args=[Survey.objects.get().pk]))
    for url in (
        reverse("surveys:allegations"),
        FeedbackAllegation.objects.get().get_absolute_url(),
    ):
        assert (str(teaching_class) in get_text(office.get(url))) == is_named
