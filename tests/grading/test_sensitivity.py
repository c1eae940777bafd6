"""Grades under other indicator weights."""

from dataclasses import replace

import numpy as np
import pytest

from evaluation.calculation import ahp_weights
from evaluation.calculation.tree import ROOT_KEY
from evaluation.models import ExpertMatrix
from evaluation.services import schemes
from grading.calculation.sensitivity import shift_weight
from tests.grading.helpers import build_url, get_table_rows
from tests.support.helpers import run_queued_jobs
from tests.support.ratings import get_results, make_responses, upload_ratings

# The first group has three of the ten indicators. Its weight w gives a score of 60 + 40w.
STRONG_FIRST_GROUP = [5] * 3 + [3] * 7


@pytest.fixture
def round_(office, users):
    scheme = schemes.get_builtin_scheme()
    root = scheme.latest.tree
    weights = (0.2, 0.3, 0.3, 0.2)
    children = [replace(c, weight=w) for c, w in zip(root.children, weights, strict=True)]
    root = schemes.revise_scheme(scheme, replace(root, children=tuple(children))).tree
    priorities = np.array([6, 2, 1, 1])
    judgments = ahp_weights.to_judgments(root, priorities[:, None] / priorities)
    ExpertMatrix.objects.create(
        scheme=scheme, group=ROOT_KEY, expert=users.expert, judgments=judgments
    )
    return upload_ratings(
        office,
        make_responses("other_office", [STRONG_FIRST_GROUP] * 5),
        make_responses("teacher", [5] * 5),
    )


def analyze_round(client, round_):
    url = build_url("sensitivity", round_)
    client.post(url)
    run_queued_jobs()
    return client.get(url, {"scenario": "0"}).context


def test_an_experts_weights_list_who_changes_grade(round_, office):
    table = analyze_round(office, round_)["table"]
    rows = get_table_rows(table, "number", "score", "grade", "new_score", "new_grade")
    assert rows == [("other_office", 68, "Pass", 84, "Good")]
    assert get_results(round_, "grade")["other_office"] == "pass"


def test_the_smallest_shift_changes_the_grade_when_adopted(round_, office):
    lowered, raised, *_ = analyze_round(office, round_)["shifts"]
    assert (lowered["points"], raised["points"], raised["smallest"]["count"]) == (None, 5, 1)
    scheme = schemes.get_builtin_scheme()
    root, grades = scheme.latest.tree, []
    for shift in (0.049, 0.05):
        schemes.revise_scheme(scheme, shift_weight(root, root.children[0].key, shift))
        run_queued_jobs()
        grades.append(get_results(round_, "grade")["other_office"])
    assert grades[0] == "pass" != grades[1]
    assert "shifts" not in office.get(build_url("sensitivity", round_)).context


def test_a_clerk_learns_nothing_of_their_own_draft(round_, office, users, create_client):
    analyze_round(office, round_)
    context = analyze_round(create_client(users.other_office), round_)
    assert list(context["table"].rows) == []
    assert {shift["points"] for shift in context["shifts"]} == {None}
