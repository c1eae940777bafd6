"""Services check the role and the scope themselves, whatever calls them."""

import pytest
from django.core.exceptions import PermissionDenied

from evaluation.models import Comment
from grading.calculation.rule import Rule
from grading.models import Appeal, Decision, Result
from grading.services import appeals, comments, decisions, publication, rules
from tests.support.ratings import make_responses, publish_round, upload_ratings

OFFICE_ACTIONS = {
    "propose rule": lambda round_, user: rules.propose_rule(round_, Rule(), user),
    "discard proposal": rules.discard_proposal,
    "adopt rule": lambda round_, user: rules.adopt_rule(round_, Rule(), user, round_.revision),
    "set rule": lambda round_, user: rules.set_rule(round_, Rule(), user),
    "send for review": publication.send_for_review,
    "publish": lambda round_, user: publication.publish_draft(round_, user, ""),
    "discard draft": lambda round_, user: publication.discard_draft(round_, user, ""),
    "request draft": publication.request_draft,
    "finalize": publication.finalize_results,
    "approve": lambda round_, user: decisions.approve_decision(Decision.objects.get(), user),
    "withdraw": lambda round_, user: decisions.withdraw_decision(Decision.objects.get(), user),
    "answer": lambda round_, user: appeals.answer_appeal(Appeal.objects.get(), "No", user),
    "override": lambda round_, user: decisions.create_decision(
        round_, Result.objects.get().teacher, "fail", "Complaints", user
    ),
}


@pytest.fixture
def round_(office, users):
    round_ = upload_ratings(office, make_responses("teacher", [4] * 5, comment="Kind"))
    publish_round(round_, users.office)
    decisions.create_decision(round_, users.teacher, "exempt", "On leave", users.college)
    appeals.submit_appeal(Result.objects.get(), "Wrong class", users.teacher)
    return round_


@pytest.mark.parametrize("action", OFFICE_ACTIONS)
def test_college_staff_cannot_do_the_offices_actions(round_, users, action):
    with pytest.raises(PermissionDenied):
        OFFICE_ACTIONS[action](round_, users.college)


def test_another_colleges_staff_cannot_exempt_a_teacher_or_review_their_comments(round_, users):
    outsider = users.other_college
    with pytest.raises(PermissionDenied):
        decisions.create_decision(round_, users.teacher, "exempt", "On leave", outsider)
    with pytest.raises(PermissionDenied):
        comments.set_comment_hidden(round_, Comment.objects.first(), outsider, hidden=True)
    assert comments.release_comments(round_, outsider) == 0


def test_a_teacher_cannot_appeal_for_another_or_review_comments(round_, users):
    with pytest.raises(PermissionDenied):
        appeals.submit_appeal(Result.objects.get(), "Too high", users.other_teacher)
    with pytest.raises(PermissionDenied):
        comments.release_comments(round_, users.teacher)
    with pytest.raises(PermissionDenied):
        comments.set_comment_hidden(round_, Comment.objects.first(), users.teacher, hidden=True)
