from dataclasses import asdict

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone
from lxml import html

from core.campus.models import User
from core.exceptions import ActionNotAllowedError
from core.outbox.models import Notification
from evaluation import emails
from evaluation.calculation.tree import ROOT_KEY, IndicatorNode
from evaluation.forms import staff_picker
from evaluation.models import Observation, SupervisorGrade
from evaluation.permissions import RATER_ROLES
from evaluation.queries.observations import get_effective_grades
from evaluation.services import observations, rounds, scheme_assignments, schemes, visit_planning
from grading.calculation.rule import Rule
from grading.models import RoundRule
from tests.evaluation.factories import (
    TERM,
    build_url,
    create_rated_round,
    get_notice_texts,
    get_score,
    mark_published,
    undo_upload,
)
from tests.support.helpers import (
    get_text,
    preview_upload,
    read_workbook_rows,
    run_queued_jobs,
    submit_form,
    upload_file,
)

OBSERVATION_TREE = IndicatorNode(
    ROOT_KEY,
    "Visit",
    1,
    (IndicatorNode("a", "Clarity", 0.75), IndicatorNode("b", "Pace", 0.25, (), 20)),
)


@pytest.fixture
def round_(office, users):
    """Students gave 72, and count half."""
    round_, version = create_rated_round(), schemes.create_scheme(OBSERVATION_TREE).latest
    rule = Rule(source_weights={"student": 0.5, "supervisor": 0.5})
    RoundRule.objects.update(stored_rule=asdict(rule))
    for source in RATER_ROLES:
        scheme_assignments.assign_scheme(round_, source, version, users.office)
    return round_


def request_observations(office, round_, source, raters, teachers):
    selected = {"raters": [user.pk for user in raters], "teachers": [user.pk for user in teachers]}
    return get_text(
        submit_form(office, build_url("round-ask", round_.pk, source), "ask", **selected)
    )


def submit_observation(client, url, level, number, **extra_data):
    page = html.fromstring(client.get(url).content.decode())
    names = dict.fromkeys(page.xpath("//input[starts-with(@name, 'leaf-')]/@name"))
    response = submit_form(
        client, url, "save", **dict(zip(names, [level, number], strict=True)), **extra_data
    )
    run_queued_jobs()
    return get_text(response)


@pytest.fixture
def observation(office, users, round_):
    request_observations(office, round_, "supervisor", [users.supervisor], [users.teacher])
    return Observation.objects.get()


def get_grades(round_):
    return dict(get_effective_grades(round_).values_list("teacher__username", "grade"))


def test_an_observation_enters_the_score_can_be_revised_and_goes_when_withdrawn(
    office, users, create_client, round_, observation
):
    supervisor, url = create_client(users.supervisor), observation.get_absolute_url()
    assert get_notice_texts(users.supervisor) == ["Observations waiting for you: 1."]
    submit_observation(supervisor, url, "excellent", 15, grade="good")
    assert (get_score(round_), get_grades(round_)) == (81, {"teacher": "good"})  # 72 and 90
    assert get_notice_texts(users.supervisor) == []
    submit_form(supervisor, url, "save")
    assert Observation.objects.get().points == {"a": 95, "b": 75}
    submit_observation(supervisor, url, "", 0, grade="fail")
    assert (get_score(round_), get_grades(round_)) == (36, {"teacher": "fail"})
    office.post(build_url("withdraw", observation.pk))
    run_queued_jobs()
    assert (get_score(round_), get_grades(round_)) == (72, {})
    assert "was withdrawn or has closed" in get_text(supervisor.post(url, follow=True))


def test_an_empty_response_or_a_number_above_full_marks_is_rejected(
    users, create_client, observation
):
    supervisor, url = create_client(users.supervisor), observation.get_absolute_url()
    assert "Rate at least one indicator." in submit_observation(supervisor, url, "", "")
    assert "less than or equal to 20" in submit_observation(supervisor, url, "good", 20.5)
    assert Observation.objects.get().points is None


def test_the_office_sees_who_answered_but_not_what(
    office, users, create_client, round_, observation
):
    submit_observation(
        create_client(users.supervisor), observation.get_absolute_url(), "pass", 13, grade="pass"
    )
    request_observations(office, round_, "peer", [users.peer], [users.teacher])
    waiting = office.get(build_url("round-observations", round_.pk, progress="no", download="xlsx"))
    assert read_workbook_rows(waiting)[1:] == [
        ["Teacher", "teacher", "Peers", "Peer", "Not answered"]
    ]
    assert "Answered: 1 of 1." in get_text(office.get(build_url("round-observations", round_.pk)))
    assert (
        len(read_workbook_rows(office.get(build_url("round-grades", round_.pk, download="xlsx"))))
        == 1
    )
    assert office.get(observation.get_absolute_url()).status_code == 403


def test_nobody_is_asked_twice_or_about_themselves(office, users, round_):
    users.peer.set_roles(["peer", "teacher"])
    assert "New requests: 1." in request_observations(
        office, round_, "peer", [users.peer], [users.peer, users.teacher]
    )
    assert "New requests: 0." in request_observations(
        office, round_, "peer", [users.peer], [users.teacher]
    )
    assert list(Observation.objects.values_list("teacher__username", flat=True)) == ["teacher"]


def test_the_number_of_requests_is_limited(users, round_, monkeypatch):
    monkeypatch.setattr(observations, "MAX_REQUESTS", 2)
    assignment, teachers = (
        round_.assignments.get(source="peer"),
        [users.teacher, users.other_teacher],
    )
    assert (
        observations.request_observations(assignment, [users.peer], teachers, users.office)[0] == 2
    )
    with pytest.raises(ActionNotAllowedError, match="over 2 observations"):
        observations.request_observations(
            assignment, [users.peer], [*teachers, users.expert], users.office
        )


def test_each_teacher_assesses_only_themselves(users, create_client, round_, observation):
    own = build_url("observation", round_.assignments.get(source="self").pk, users.teacher.pk)
    assert get_notice_texts(users.teacher) == [f"Your self-assessment for {round_} is open."]
    assert create_client(users.other_teacher).get(own).status_code == 404
    for stranger in (users.teacher, users.other_supervisor):
        assert create_client(stranger).get(observation.get_absolute_url()).status_code == 404
    submit_observation(create_client(users.teacher), own, "good", 20, grade="excellent")
    assert Observation.objects.get(rater=users.teacher).points == {"a": 85, "b": 100}
    assert (get_notice_texts(users.teacher), get_grades(round_)) == ([], {})


def test_publication_closes_the_observations(users, round_, observation):
    mark_published(round_)
    assert get_notice_texts(users.supervisor) == get_notice_texts(users.teacher) == []
    with pytest.raises(ActionNotAllowedError, match="published"):
        observations.save_observation(
            observation.assignment, users.teacher, users.supervisor, {"a": 95}
        )


def test_an_officer_cannot_withdraw_an_observation_of_themselves(users, create_client, observation):
    users.teacher.set_roles(["teacher", "office"])
    page = create_client(users.teacher).post(build_url("withdraw", observation.pk), follow=True)
    assert "your own result" in get_text(page)
    assert Observation.objects.count() == 1


def test_the_list_makes_no_more_queries_for_more_rows(office, users, round_, observation):
    def count_queries():
        with CaptureQueriesContext(connection) as queries:
            office.get(build_url("round-observations", round_.pk))
        return len(queries)

    baseline_count = count_queries()
    observations.request_observations(
        observation.assignment, [users.other_supervisor], list(User.objects.all()), users.office
    )
    assert count_queries() == baseline_count


def test_the_newest_grade_counts_whether_uploaded_or_typed_and_each_can_be_removed(
    office, users, round_
):
    rows = [["工号", "督导等级"], ["other_teacher", "优"], ["teacher", "良好"]]
    upload = upload_file(office, "supervisor-grades", rows, term=TERM)
    assert preview_upload(office, "supervisor-grades", rows, term=TERM).changes == []
    url = build_url("round-grades", round_.pk)
    submit_form(
        office, build_url("enter-grades", round_.pk), teachers=users.teacher.pk, grade="pass"
    )
    assert [row[1:] for row in read_workbook_rows(office.get(f"{url}?download=xlsx"))[1:]] == [
        ["other_teacher", "Excellent", "file.csv"],
        ["teacher", "Pass", "Typed in"],
    ]
    undo_upload(office, upload)
    assert get_grades(round_) == {"teacher": "pass"}
    office.post(build_url("remove-grade", SupervisorGrade.objects.get().pk))
    assert get_grades(round_) == {}


def test_college_staff_upload_grades_of_their_own_teachers_only(users, create_client, round_):
    rows = [["工号", "督导等级"], ["other_teacher", "合格"]]
    staff = create_client(users.college)
    upload = preview_upload(staff, "supervisor-grades", rows, term=TERM)
    assert "not in your college" in get_text(staff.get(upload.get_absolute_url()))


def test_a_rater_finds_what_is_still_waiting_first(
    office, users, create_client, round_, observation
):
    request_observations(office, round_, "supervisor", [users.supervisor], [users.other_teacher])
    request_observations(office, round_, "supervisor", [users.other_supervisor], [users.teacher])
    supervisor = create_client(users.supervisor)
    submit_observation(supervisor, observation.get_absolute_url(), "good", 15)
    listed = read_workbook_rows(supervisor.get(build_url("requests", download="xlsx")))[1:]
    assert [(row[0], row[1] == "Not answered") for row in listed] == [
        ("Other_Teacher", True),
        ("Teacher", False),
    ]


def test_people_beyond_those_shown_are_found_by_search_and_stay_selected(
    office, users, monkeypatch
):
    def get_checkboxes(response):
        page = html.fromstring(response.content.decode())
        return [
            (checkbox.tail, checkbox.checked)
            for checkbox in page.xpath("//input[@name='teachers']")
        ]

    url = build_url("enter-grades", rounds.open_round(TERM).pk)
    first, second = "Other_Teacher · other_teacher · Arts", "Teacher · teacher · Science"
    monkeypatch.setattr(staff_picker, "MAX_CHOICES", 2)
    assert "Not shown" not in get_text(office.get(url))
    monkeypatch.setattr(staff_picker, "MAX_CHOICES", 1)
    assert "Not shown: 1." in get_text(office.get(url))
    found = office.get(build_url("staff-picker", "teacher", "teachers", q="science teach"))
    assert get_checkboxes(found) == [(second, False)]
    no_grade = office.post(url, {"teachers": users.teacher.pk})
    assert get_checkboxes(no_grade) == [(second, True), (first, False)]


def test_an_officer_among_those_selected_saves_nobodys_grade(users, create_client):
    users.teacher.set_roles(["teacher", "office"])
    url = build_url("enter-grades", rounds.open_round(TERM).pk)
    selected = [users.other_teacher.pk, users.teacher.pk]
    page = submit_form(create_client(users.teacher), url, teachers=selected, grade="good")
    assert ("your own result" in get_text(page), SupervisorGrade.objects.count()) == (True, 0)


def test_the_unanswered_requests_that_a_search_finds_are_withdrawn_together(
    office, users, round_, observation
):
    teachers = [users.teacher, users.other_teacher, users.expert, users.office]
    observations.request_observations(
        observation.assignment, [users.other_supervisor], teachers, users.other_office
    )
    observations.save_observation(
        observation.assignment, users.teacher, users.other_supervisor, {"a": 95}
    )
    url = build_url("round-observations", round_.pk, q="other_supervisor")
    assert "Withdraw the 2 unanswered" in get_text(office.get(url))
    assert "Requests withdrawn: 2." in get_text(submit_form(office, url, "withdraw"))
    assert set(Observation.objects.values_list("rater__username", "teacher__username")) == {
        ("supervisor", "teacher"),
        ("other_supervisor", "teacher"),
        ("other_supervisor", "office"),
    }


def test_the_audit_log_hides_an_observation_and_an_arranged_visit_from_a_clerk_who_teaches(
    office, users, create_client, observation
):
    users.teacher.set_roles(["teacher", "office"])
    observations.save_observation(
        observation.assignment, users.teacher, users.supervisor, {"a": 95}
    )
    visit = Observation(teacher=users.teacher, rater=users.other_supervisor, term=observation.term)
    visit_planning.assign_visit(visit, users.office)
    for client, expected in ((create_client(users.teacher), False), (office, True)):
        text = get_text(client.get(reverse("roster:audit")))
        assert ("Filled in a form on" in text, "Arranged a visit" in text) == (expected, expected)


@pytest.mark.parametrize(("intervals", "count"), [(0.99, 1), (1.01, 2)])
def test_a_rater_is_mailed_once_per_interval_and_only_about_new_requests(
    users, observation, intervals, count
):
    with time_machine.travel(timezone.now() + intervals * emails.REQUEST_MAIL_INTERVAL):
        observations.request_observations(
            observation.assignment, [users.supervisor], [users.other_teacher], users.office
        )
    with time_machine.travel(timezone.now() + 3 * emails.REQUEST_MAIL_INTERVAL):
        observations.request_observations(
            observation.assignment, [users.supervisor], [users.teacher], users.office
        )
    assert [mail.email_address for mail in Notification.objects.all()] == [
        "supervisor@example.edu"
    ] * count


def test_the_office_is_warned_that_publishing_closes_unanswered_observations(
    office, users, create_client, round_, observation
):
    run_queued_jobs()
    publishing = reverse("grading:publish", args=[round_.pk])
    assert "which publishing closes: 1." in get_text(office.get(publishing))
    submit_observation(create_client(users.supervisor), observation.get_absolute_url(), "good", 15)
    assert "which publishing closes" not in get_text(office.get(publishing))


def test_an_observer_is_told_that_the_teacher_can_derive_their_score(
    users, create_client, round_, observation
):
    warning = "the teacher can see or work out your score"
    assert warning in get_text(create_client(users.supervisor).get(observation.get_absolute_url()))
    own_url = build_url("observation", round_.assignments.get(source="self").pk, users.teacher.pk)
    assert warning not in get_text(create_client(users.teacher).get(own_url))
