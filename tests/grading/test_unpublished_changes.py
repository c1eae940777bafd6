"""Decisions and rules that differ from the published results, and actions from outdated pages."""

import pytest
from django.urls import reverse

from core.campus.models import Role, RoleGrant
from core.outbox.models import Notification
from core.uploads.models import Upload
from grading.models import Appeal, Decision
from grading.services import rules
from tests.grading.helpers import (
    OWN_REPORT_URL,
    adopt_rule,
    build_url,
    decide_grade,
    get_stages,
    get_table_rows,
    preview_rule,
    travel_days,
    undo_upload,
)
from tests.support.helpers import get_text, run_queued_jobs, submit_form, upload_file
from tests.support.ratings import (
    TERM,
    make_ratings_table,
    make_responses,
    publish_round,
    upload_ratings,
)

TRIM_FIELDS = {"sources-0-trim": 10}
TRIM_CHANGE = "Responses dropped at each end (%): from 5 to 10."


@pytest.fixture
def round_(office, users):
    round_ = upload_ratings(office, make_responses("teacher", [5] * 5))
    publish_round(round_, users.office)
    return round_


def get_statuses(office, round_):
    table = office.get(build_url("decisions", round_)).context["table"]
    return [status for (status,) in get_table_rows(table, "status")]


def get_last_email(user):
    return Notification.objects.filter(addressee=user).latest("pk")


def test_a_decision_is_in_force_only_while_the_published_results_apply_it(office, round_, users):
    decide_grade(office, round_, "teacher", "fail")
    submit_form(office, build_url("results", round_), "discard")
    assert get_statuses(office, round_) == ["Decided, but not in the published results"]
    submit_form(office, build_url("results", round_), "rescore")
    run_queued_jobs()
    publish_round(round_, users.office, "Override")
    assert get_statuses(office, round_) == ["In force"]
    submit_form(office, build_url("decisions", round_), "withdraw")
    run_queued_jobs()
    assert get_statuses(office, round_) == ["Withdrawn, but still in the published results"]
    publish_round(round_, users.office, "No override")
    assert get_statuses(office, round_) == ["Withdrawn"]


def test_the_rule_page_lists_proposed_and_unpublished_settings(office, round_):
    url = build_url("rule", round_)
    preview_rule(office, round_, **TRIM_FIELDS)
    assert f"Settings that would change {TRIM_CHANGE}" in get_text(office.get(url))
    adopt_rule(office, round_, **TRIM_FIELDS)
    submit_form(office, build_url("results", round_), "discard")
    assert f"not in the published results: {TRIM_CHANGE}" in get_text(office.get(url))


def test_a_preview_survives_an_upload_between_its_two_computations(office, round_, monkeypatch):
    compute_round = rules.compute_round

    def compute_then_upload(*args):
        monkeypatch.undo()
        computed = compute_round(*args)
        upload_ratings(office, make_responses("other_teacher", [4] * 5))
        return computed

    monkeypatch.setattr(rules, "compute_round", compute_then_upload)
    preview_rule(office, round_, **TRIM_FIELDS)
    response = submit_form(office, build_url("rule", round_), "adopt")
    assert "The round has changed since the preview" in get_text(response)


def test_declining_does_not_withdraw_what_a_colleague_has_approved(
    office, round_, users, create_client
):
    decide_grade(create_client(users.college), round_, "teacher", "exempt")
    submit_form(create_client(users.other_office), build_url("decisions", round_), "approve")
    url = reverse("grading:resolve-decision", args=[Decision.objects.get().pk])
    response = office.post(url, {"withdraw": "proposed"}, follow=True)
    assert "Someone has already dealt with this." in get_text(response)
    assert Decision.objects.get().status == "in-force"


def test_a_round_with_a_draft_correction_is_not_made_final(office, round_, users, create_client):
    decide_grade(office, round_, "teacher", "fail")
    with travel_days(8):
        client = create_client(users.other_office)
        response = client.post(build_url("make-final", round_), follow=True)
    assert "Publish or discard the draft correction first." in get_text(response)
    assert get_stages(round_) == ["published", "draft"]


def test_the_email_about_an_earlier_round_links_to_that_round(office, teacher, round_, users, smtp):
    past_round = upload_ratings(office, make_responses("teacher", [3] * 5), term="2025-2026-2")
    publish_round(past_round, users.office)
    link = f"{OWN_REPORT_URL}?round={past_round.pk}"
    assert link in get_last_email(users.teacher).text
    assert teacher.get(link).context["report"].result.version.round == past_round
    assert teacher.get(OWN_REPORT_URL).context["report"].result.version.round == round_


def test_a_teacher_whose_result_is_removed_is_not_promised_a_report(office, round_, users, smtp):
    table = make_ratings_table(make_responses("other_teacher", [4] * 5))
    upload = upload_file(office, "ratings", table, term=TERM)
    publish_round(round_, users.office, "Late ratings")
    undo_upload(office, upload)
    publish_round(round_, users.office, "Wrong file")
    email = get_last_email(users.other_teacher)
    assert email.subject == f"Your result for {round_} has been withdrawn"
    assert "report is ready" not in email.text


def test_a_teacher_whose_result_is_removed_can_read_the_answer_to_their_appeal(
    office, teacher, round_, users
):
    teacher.post(build_url("new-appeal", round_), {"grounds": "Not my class"})
    undo_upload(office, Upload.objects.get())
    publish_round(round_, users.office, "Wrong file")
    submit_form(office, reverse("grading:appeal", args=[Appeal.objects.get().pk]), answer="Agreed")
    url = build_url("report", round_, users.teacher.pk)
    assert url in teacher.get("/").text
    assert "Agreed" in get_text(teacher.get(url))


def test_only_a_colleague_discards_a_draft_that_changes_ones_own_grade(
    office, round_, users, create_client
):
    RoleGrant.objects.create(user=users.teacher, role=Role.OFFICE)
    decide_grade(office, round_, "teacher", "fail")
    response = submit_form(create_client(users.teacher), build_url("results", round_), "discard")
    assert "Ask a colleague." in get_text(response)
    assert get_stages(round_) == ["published", "draft"]
