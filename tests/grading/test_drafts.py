"""Draft corrections: when they arise, what they say, and discarding them."""

import pytest

from core.campus.models import TeachingClass
from core.campus.signals import roster_changed
from grading import tasks
from tests.grading.helpers import (
    build_url,
    decide_grade,
    get_audit_log,
    get_stages,
    get_table_rows,
    move_teacher,
    travel_days,
    undo_upload,
)
from tests.support.helpers import get_text, run_queued_jobs, store_upload, submit_form
from tests.support.ratings import (
    TERM,
    apply_rule,
    get_results,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)

CLASSES = [make_responses("teacher", [5] * 5), make_responses("other_teacher", [4] * 5)]


@pytest.fixture
def first_upload(office):
    return store_upload(office, "ratings", make_ratings_table(*CLASSES), "first.csv", term=TERM)


@pytest.fixture
def round_(first_upload, users):
    round_ = first_upload.batch.assignment.round
    publish_round(round_, users.office)
    return round_


def get_changes(client, round_, page="results"):
    context = client.get(build_url(page, round_)).context
    rows = get_table_rows(context["change_table"], "teacher", "grade", "new_grade")
    return context["changes"].causes, rows


def press_button(client, round_, button):
    response = submit_form(client, build_url("results", round_), button)
    run_queued_jobs()
    return response


def test_a_draft_names_the_upload_the_rule_and_the_decision_behind_it(office, round_):
    late = make_ratings_table(make_responses("other_teacher", [3] * 5))
    store_upload(office, "ratings", late, "late.csv", term=TERM)
    apply_rule(round_, trim=0.1)
    decide_grade(office, round_, "teacher", "fail")
    expected = (
        [
            "Ratings were uploaded: late.csv.",
            "The rule changed. Responses dropped at each end (%): from 5 to 10.",
            "Teachers whose exemption or override changed: 1.",
        ],
        [("other_teacher", "Good", "Pass"), ("teacher", "Excellent", "Fail")],
    )
    assert get_changes(office, round_) == get_changes(office, round_, "publish") == expected


def test_a_draft_names_an_undone_upload(office, round_, first_upload):
    undo_upload(office, first_upload)
    assert get_changes(office, round_) == (
        ["Uploads were undone: first.csv."],
        [("other_teacher", "Good", None), ("teacher", "Excellent", None)],
    )


def test_a_draft_names_a_changed_enrolment(office, round_):
    TeachingClass.objects.filter(teachers__username="teacher").update(enrolment=10)
    roster_changed.send(None)
    run_queued_jobs()
    assert get_changes(office, round_) == (["Teachers whose classes' enrolment changed: 1."], [])


def test_college_staff_see_only_their_own_colleges_changes(office, round_, users, create_client):
    decide_grade(office, round_, "teacher", "fail")
    decide_grade(office, round_, "other_teacher", "pass")
    assert get_changes(create_client(users.college), round_) == (
        ["Teachers whose exemption or override changed: 1."],
        [("teacher", "Excellent", "Fail")],
    )


def test_moving_a_teacher_drafts_nothing_in_an_earlier_terms_round(office, round_, users):
    past_round = upload_ratings(office, *CLASSES, term="2025-2026-2")
    publish_round(past_round, users.office)
    move_teacher(users.other_teacher, users.science)
    assert (get_stages(past_round), get_stages(round_)) == (["published"], ["published", "draft"])
    decide_grade(office, past_round, "teacher", "good")
    assert get_results(past_round, "college__name")["other_teacher"] == "Arts"


def test_the_office_can_correct_a_college_in_an_earlier_terms_round(office, round_, users):
    past_round = upload_ratings(office, *CLASSES, term="2025-2026-2")
    publish_round(past_round, users.office)
    move_teacher(users.other_teacher, users.science)
    press_button(office, past_round, "colleges")
    assert get_changes(office, past_round) == (
        ["Teachers whose college changed: 1."],
        [("other_teacher", "Good", "Good")],
    )
    publish_round(past_round, users.office, "Wrong college")
    move_teacher(users.teacher, users.arts)
    assert get_stages(past_round) == ["published", "published"]


def test_discarding_a_draft_lets_the_round_be_made_final(office, round_, users, create_client):
    move_teacher(users.other_teacher, users.science)
    press_button(office, round_, "discard")
    assert get_audit_log()[-1] == f"Discarded the draft {round_} v2."
    move_teacher(users.teacher, users.arts)
    with travel_days(8):
        client = create_client(users.office)
        assert "Make final" in get_text(client.get(build_url("results", round_)))
        client.post(build_url("make-final", round_))
    assert get_stages(round_) == ["final"]


def test_a_discarded_move_stays_out_of_later_corrections(office, round_, users):
    move_teacher(users.other_teacher, users.science)
    press_button(office, round_, "discard")
    decide_grade(office, round_, "teacher", "good")
    assert get_changes(office, round_)[0] == ["Teachers whose exemption or override changed: 1."]


def test_a_discarded_draft_returns_only_on_request(office, round_, users):
    upload_ratings(office, make_responses("teacher", [3] * 5))
    published = round_.result_versions.get(number=1).results.order_by("pk")
    stored_rows = list(published.values())
    assert "is still stored" in get_text(press_button(office, round_, "discard"))
    for task in (tasks.score_round, tasks.consult_networks):
        task.enqueue(round_id=round_.pk)
    move_teacher(users.teacher, users.science)
    assert (get_stages(round_), list(published.values())) == (["published"], stored_rows)
    press_button(office, round_, "rescore")
    assert get_results(round_, "score") == {"teacher": 60, "other_teacher": 80}


def test_a_draft_that_changed_after_it_was_read_is_not_discarded(office, round_):
    decide_grade(office, round_, "teacher", "good")
    form_data = {"digest": round_.result_versions.first().digest}
    decide_grade(office, round_, "other_teacher", "pass")
    response = office.post(build_url("discard-draft", round_), form_data, follow=True)
    assert "have changed since you opened them" in get_text(response)
    assert get_stages(round_) == ["published", "draft"]


def test_a_rounds_first_draft_cannot_be_discarded(office):
    round_ = upload_ratings(office, *CLASSES)
    office.post(build_url("discard-draft", round_), {"digest": round_.result_versions.get().digest})
    assert get_stages(round_) == ["draft"]


def test_the_results_page_shows_the_change_since_the_last_published_term(office, round_):
    next_round = upload_ratings(office, make_responses("teacher", [3] * 5), term="2026-2027-2")
    assert "-40.00" in get_text(office.get(build_url("results", next_round)))
