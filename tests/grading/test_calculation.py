"""Grades from scores, with no database."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from grading.calculation.grade_assignment import assign_grades
from grading.calculation.grade_scale import GradeScale
from grading.calculation.presets import PRESETS
from grading.calculation.source_weighting import weight_sources
from tests.grading.helpers import build_scale

NAN = float("nan")
SCORES = st.lists(st.integers(100, 200).map(lambda half: half / 2), min_size=1, max_size=40)


SCALES = {
    "none": GradeScale(),
    "cap": build_scale(90, 80, 70, 60, cap=0.2),
    "quota": replace(PRESETS["tiers"].rule.scale, share_rounding="half-up"),
}


def compute_grades(scores, limit="none", scale=None):
    scale = scale or SCALES[limit]
    return [scale.names[index] for index in assign_grades(np.array(scores, float), scale).grade]


def test_each_band_starts_at_its_threshold():
    assert compute_grades([90, 89.99, 80, 79.99, 70, 69.99, 60, 59.99]) == [
        "excellent", "good", "good", "average", "average", "pass", "pass", "fail",
    ]  # fmt: skip
    assert compute_grades([85, 84.99, 75, 10], scale=build_scale(85, 75)) == [
        "excellent",
        "good",
        "good",
        "ordinary",
    ]


@pytest.mark.parametrize(("size", "top_count"), [(2, 1), (7, 1), (8, 2), (12, 2), (13, 3)])
def test_a_cap_is_rounded_half_up_and_is_at_least_one(size, top_count):
    scores = 99 - np.arange(size) / 10
    assert compute_grades(scores, limit="cap") == ["excellent"] * top_count + ["good"] * (
        size - top_count
    )


def test_a_cap_lifts_nobody():
    assert compute_grades([89, 85, 75], limit="cap") == ["good", "good", "average"]


def test_a_quota_gives_tiers_by_rank_and_fails_only_by_score():
    assert "".join(compute_grades(range(99, 79, -1), limit="quota")) == "AABBBBCCCCCCCDDDDEEE"
    assert compute_grades([95, 60, 59.99], limit="quota") == ["B", "C", "fail"]


@pytest.mark.parametrize(
    ("scores", "tied"),
    [([95, 95, 91, 80, 80], [0, 1]), ([96, 95, 95, 80, 80], []), ([85, 85, 80, 80, 80], [])],
)
def test_only_a_tie_at_a_threshold_is_flagged(scores, tied):
    assert (
        np.flatnonzero(assign_grades(np.array(scores, float), SCALES["cap"]).tied).tolist() == tied
    )


@given(SCORES, st.sampled_from(["none", "cap", "quota"]))
def test_a_higher_score_never_has_a_lower_grade_and_equal_ones_share_it(scores, limit):
    assigned = assign_grades(np.array(scores), SCALES[limit]).grade
    by_score = sorted(set(zip(scores, assigned.tolist(), strict=True)), reverse=True)
    assert len(by_score) == len(set(scores))
    assert [grade for _, grade in by_score] == sorted(grade for _, grade in by_score)
    assert [grade == "fail" for grade in compute_grades(scores, limit=limit)] == [
        score < 60 for score in scores
    ]


@pytest.mark.parametrize(
    ("weights", "scores", "expected"),
    [
        ({"student": 0.6, "supervisor": 0.3, "self": 0.1}, (80, 90, 100), 85),
        ({"student": 0.6, "supervisor": 0.3, "self": 0.1}, (80, NAN, 94), 82),
        ({"student": 0.5, "supervisor": 0.5}, (NAN, 90), 90),
        ({"student": 0.51, "supervisor": 0.49}, (NAN, 90), NAN),
        ({"student": 0.4, "self": 0.6}, (NAN, 90), NAN),
    ],
)
def test_a_missing_source_is_left_out_unless_too_little_remains(weights, scores, expected):
    given_scores = {
        source: np.array([float(score)]) for source, score in zip(weights, scores, strict=True)
    }
    assert weight_sources(given_scores, weights, min_weight_share=0.5).score[0] == pytest.approx(
        expected, nan_ok=True
    )
