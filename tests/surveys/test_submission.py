"""Answering a questionnaire, and how the responses reach the round."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from django.db import connection
from django.urls import reverse
from lxml import html

from core.campus.models import AuditEvent, Student
from core.exceptions import ActionNotAllowedError, InputError
from core.uploads.models import Upload
from core.uploads.services import undo_upload
from evaluation.models import ClassRatings, Comment, Round
from evaluation.services import scheme_assignments, schemes
from roster.services import merging
from surveys.calculation import list_scale_values
from surveys.models import Participation
from surveys.tasks import advance_surveys
from tests.support.helpers import get_text, run_queued_jobs, upload_file
from tests.support.ratings import LEAVES, TERM, get_results, make_ratings_table
from tests.support.users import create_student_client
from tests.surveys.helpers import (
    build_answers,
    close_survey,
    create_class,
    get_form_url,
    get_student_client,
    open_survey,
    submit_answers,
)


def upload_answers(office, answers, term):
    rows = [
        [f"S{index:04}", "teacher", "", "K1", "1", *values, ""]
        for index, values in enumerate(answers)
    ]
    upload_file(office, "ratings", make_ratings_table(rows), term=term)
    return Round.objects.get(term__code=term)


def get_response_counts():
    rows = ClassRatings.objects.filter_current()
    return sorted(rows.values_list("teacher__username", "response_count"))


@pytest.mark.django_db(transaction=True)
def test_200_classmates_who_submit_twice_at_once_score_as_an_upload(users, office):
    create_class("K1", [users.teacher], student_count=200)
    survey, url = open_survey(), get_form_url()
    answers = np.random.default_rng(0).integers(1, 6, (200, len(LEAVES))).tolist()
    requests = [
        (create_student_client(student), build_answers(users.teacher, values))
        for student, values in zip(Student.objects.all(), answers, strict=True)
        for _ in range(2)
    ]

    def post_requests(share):
        try:
            return [client.post(url, data).status_code for client, data in share]
        finally:
            connection.close()

    with ThreadPoolExecutor(20) as threads:
        statuses = threads.map(post_requests, [requests[start::20] for start in range(20)])
        assert [status for share in statuses for status in share] == [302] * 400
    close_survey(survey)

    assert get_response_counts() == [("teacher", 200)]
    uploaded_round = upload_answers(office, answers, "2025-2026-2")
    results = get_results(survey.round, "score", "grade")
    assert results == get_results(uploaded_round, "score", "grade")
    assert results["teacher"][0] > 0


def test_the_list_the_form_and_a_submission_take_at_most_24_queries(
    users, survey, django_assert_max_num_queries
):
    client, url = get_student_client(0), get_form_url()
    with django_assert_max_num_queries(24):
        assert f'href="{url}"' in client.get("/my/").text
        client.get(url)
        assert client.post(url, build_answers(users.teacher)).status_code == 302


def test_submitting_leads_to_the_next_class_and_a_co_teacher_may_be_skipped(users, teaching_class):
    create_class("K2", [users.teacher, users.other_teacher], student_count=2)
    survey = open_survey(open_questions=["Why?"])
    response = submit_answers(0, build_answers(users.teacher))
    assert response.redirect_chain == [(get_form_url("K2"), 302)]
    assert "too small to be reported" in get_text(response)

    answers = build_answers(users.other_teacher) | {f"text-{users.other_teacher.pk}-0": "Clear"}
    assert "Choose an answer" in get_text(submit_answers(0, answers, "K2"))
    response = submit_answers(0, answers | {f"skip-{users.teacher.pk}": "on"}, "K2")
    assert "2 of 2 submitted" in get_text(response)
    close_survey(survey)
    assert get_response_counts() == [("other_teacher", 1), ("teacher", 1)]
    assert Comment.objects.get().text == "[Why?] Clear"


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("closed", "This survey is closed"),
        ("stranger", "not for one of your classes"),
        ("off the scale", "not on the scale"),
        ("overlong", "This has 1001 characters"),
    ],
)
def test_a_refused_submission_gets_a_message_and_keeps_its_text(users, survey, fault, message):
    comment = "<b>" + "好" * (998 if fault == "overlong" else 5)
    Student.objects.create(number="S0099")
    if fault == "closed":
        close_survey(survey)
    answers = build_answers(users.teacher, 6 if fault == "off the scale" else 4, comment)
    response = submit_answers(99 if fault == "stranger" else 0, answers)
    assert message in get_text(response)
    assert html.fromstring(response.text).xpath("//textarea")[0].text.strip() == comment
    assert not Participation.objects.filter(is_done=True).exists()


def test_a_round_holds_an_upload_and_a_survey_with_equal_responses(users, office, teaching_class):
    upload_answers(office, [[4] * len(LEAVES)], TERM)
    survey = open_survey()
    submit_answers(0, build_answers(users.teacher))
    close_survey(survey)
    assert get_response_counts() == [("teacher", 1), ("teacher", 1)]
    with pytest.raises(InputError):
        undo_upload(Upload.objects.get(kind="survey"), users.office)
    assert Upload.objects.get(kind="survey").file_name == "Online survey"


@pytest.mark.parametrize(("uploaded_count", "expected_count"), [(1, 2), (30, 30)])
def test_responses_replace_uploaded_class_means_only_if_there_are_more(
    users, office, teaching_class, uploaded_count, expected_count
):
    header = ["教师工号", "课程代码", "教学班", "参评人数", *LEAVES]
    row = ["teacher", "K1", "1", uploaded_count, *[4.5] * 10]
    upload_file(office, "ratings", [header, row], term=TERM)
    survey = open_survey()
    for index in range(2):
        submit_answers(index, build_answers(users.teacher, comment="他收了红包才给高分"))
    close_survey(survey)
    assert get_response_counts() == [("teacher", expected_count)]
    unscored_allegations = office.get(reverse("surveys:allegations")).context["table"].data
    assert [row.teacher_names for row in unscored_allegations] == ["Teacher"] * (expected_count > 2)
    is_reported = "keep their uploaded ratings" in get_text(office.get(survey.get_absolute_url()))
    assert is_reported == (uploaded_count == 30)


def test_responses_follow_a_teacher_who_is_merged_during_the_survey(users, survey):
    submit_answers(0, build_answers(users.teacher))
    merging.merge_staff(users.teacher, users.other_teacher, users.office)
    submit_answers(1, build_answers(users.other_teacher))
    close_survey(survey)
    assert get_response_counts() == [("other_teacher", 2)]


def test_a_survey_closes_by_itself_after_its_last_day(clock, users, survey):
    clock.shift(timedelta(days=7))
    advance_surveys()
    submit_answers(0, build_answers(users.teacher))
    clock.shift(timedelta(days=1))
    assert "is closed" in get_text(submit_answers(1, build_answers(users.teacher)))
    advance_surveys()
    run_queued_jobs()
    assert get_response_counts() == [("teacher", 1)]


def test_the_scheme_cannot_be_swapped_while_the_survey_is_open(users, survey):
    flipped = schemes.get_builtin_scheme("flipped").latest
    with pytest.raises(ActionNotAllowedError):
        scheme_assignments.assign_scheme(survey.round, "student", flipped, users.office)


@pytest.mark.parametrize(
    ("full_marks", "expected"),
    [(None, "1 2 3 4 5"), (4, "0 1 2 3 4"), (10, "2 4 6 8 10"), (7.5, "1.5 3 4.5 6 7.5")],
)
def test_a_scale_fits_one_row(full_marks, expected):
    assert list_scale_values(full_marks) == expected.split()


def test_an_allegation_in_unscored_responses_names_its_round_but_not_its_class(
    users, office, teaching_class
):
    header = ["教师工号", "课程代码", "教学班", "参评人数", *LEAVES]
    upload_file(office, "ratings", [header, ["teacher", "K1", "1", 30, *[4.5] * 10]], term=TERM)
    survey = open_survey()
    submit_answers(0, build_answers(users.teacher, comment="He takes bribes"))
    close_survey(survey)
    url = survey.classes.get().allegations.get().get_absolute_url()
    for page_url in (reverse("surveys:allegations"), url):
        text = get_text(office.get(page_url))
        assert (str(survey) in text, str(teaching_class) in text) == (True, False)
        assert "in mid-term feedback" not in text
    assert "in mid-term feedback" not in get_text(office.get("/"))
    office.post(url, {"outcome": "referred", "note": "To the committee"})
    assert str(AuditEvent.objects.first()) == f"Recorded the outcome of an allegation in {survey}."
