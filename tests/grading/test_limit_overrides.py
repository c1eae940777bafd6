"""Overrides that exceed a share limit."""

import pytest
from lxml import html

from core.campus.models import Role, RoleGrant, User
from grading.calculation.grade_scale import GradeScale
from grading.models import Decision
from grading.queries.limits import find_exceeded_limits
from grading.queries.publication import find_blockers
from tests.grading.helpers import build_scale, build_url, decide_grade, get_audit_log
from tests.support.helpers import get_text, run_queued_jobs
from tests.support.ratings import apply_rule, get_results, make_responses, upload_ratings

EXCEEDED = "the limit for Excellent or better is 1, and overrides make it 2."


def open_capped_round(office, *top_counts):
    classes = [
        make_responses(f"T{index}", [5] * count + [4] * (5 - count))
        for index, count in enumerate(top_counts)
    ]
    round_ = upload_ratings(office, *classes)
    apply_rule(round_, scale=build_scale(90, 80, 70, 60, cap=0.2))
    return round_


def confirm_override(office, round_, number):
    url = build_url("decide", round_, User.objects.get(username=number).pk)
    office.post(url, {"grade": "excellent", "reason": "Award", "confirmed_grade": "excellent"})
    run_queued_jobs()


@pytest.mark.parametrize("top_counts", [(5, 4, 3), (5, 0, 0)])
def test_an_override_past_a_limit_is_confirmed_and_listed_at_publication(office, top_counts):
    round_ = open_capped_round(office, *top_counts)
    response = decide_grade(office, round_, "T1", "excellent")
    assert EXCEEDED in get_text(response)
    assert html.fromstring(response.text).xpath("//*[@name='confirmed_grade']/@value") == [
        "excellent"
    ]
    assert not Decision.objects.exists()
    confirm_override(office, round_, "T1")
    assert get_results(round_, "grade")["T1"] == "excellent"
    assert get_audit_log()[-1].endswith("exceeds a limit.")
    listed = get_text(office.get(build_url("publish", round_)))
    assert f"{EXCEEDED} Overridden past the limit: T1." in listed


def test_an_override_into_a_vacated_grade_needs_no_confirmation(office, users):
    round_ = open_capped_round(office, 5, 4, 3)
    decide_grade(office, round_, "T0", "good")
    decide_grade(office, round_, "T1", "excellent")
    assert get_results(round_, "grade") == {"T0": "good", "T1": "excellent", "T2": "good"}
    assert find_exceeded_limits(round_, users.office) == []


def test_only_the_second_of_two_tied_teachers_exceeds_the_limit(office):
    round_ = open_capped_round(office, 5, 5, 3)
    assert EXCEEDED not in get_text(decide_grade(office, round_, "T0", "excellent"))
    assert EXCEEDED in get_text(decide_grade(office, round_, "T1", "excellent"))


def test_an_officer_does_not_see_their_own_override(office, create_client):
    round_ = open_capped_round(office, 5, 4, 3)
    officer = User.objects.get(username="T1")
    RoleGrant.objects.create(user=officer, role=Role.OFFICE)
    client = create_client(officer)
    confirm_override(office, round_, "T1")
    assert "Overridden past" not in get_text(client.get(build_url("publish", round_)))
    assert "past the limit: T2." in get_text(decide_grade(client, round_, "T2", "excellent"))


@pytest.mark.parametrize("remedy", ["college", "override"])
def test_a_limit_on_teachers_with_no_college_blocks_publication(office, users, remedy):
    round_ = open_capped_round(office, 5, 4, 3, 2, 1)
    assert list(find_blockers(round_.result_versions.first())) == []
    User.objects.filter(username__in=["T1", "T2", "T3", "T4"]).update(college=users.science)
    apply_rule(round_, scale=GradeScale(build_scale(90, 80, 70, 60, cap=0.2).bands))
    assert get_results(round_, "grade")["T0"] == "good"
    [blocker] = find_blockers(round_.result_versions.first())
    assert blocker.startswith("Teachers with no college")
    if remedy == "college":
        User.objects.filter(username="T0").update(college=users.science)
        apply_rule(round_, scale=build_scale(90, 80, 70, 60, cap=0.2))
    else:
        confirm_override(office, round_, "T0")
    round_.refresh_from_db()
    assert get_results(round_, "grade")["T0"] == "excellent"
    assert list(find_blockers(round_.result_versions.first())) == []
