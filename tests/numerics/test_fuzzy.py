import json

import numpy as np
import pytest
from numpy import nan

from numerics import fuzzy
from numerics.fuzzy import FuzzyNode
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

LEVELS = (100, 80, 60)
ANSWERS = [[5, 5, 0], [1, 3, 6], [0, 0, 10]]


def build_flat_tree(*weights):
    return [FuzzyNode(weight, leaf) for leaf, weight in enumerate(weights)]


@needs_shared
def test_the_published_example():
    [example] = json.loads((SHARED_DIRECTORY / "data" / "ahp.json").read_text(encoding="utf-8"))[
        "fuzzy"
    ]
    result = fuzzy.evaluate_tree(
        example["R"], build_flat_tree(*example["weights"]), (100, 80, 60, 40, 20)
    )
    assert result.membership == pytest.approx(example["published"], abs=0.001)
    assert example["grades"][result.level] == example["published_grade"]


@pytest.mark.parametrize(
    ("operator", "composed", "level"),
    [
        ("weighted-average", [0.34, 0.42, 0.24], 1),
        ("max-min", [0.5, 0.5, 0.4], 1),
        ("max-product", [0.3, 0.3, 0.24], 1),
    ],
)
def test_each_operator_follows_its_formula(operator, composed, level):
    result = fuzzy.evaluate_tree(ANSWERS, build_flat_tree(0.6, 0.4), LEVELS, operator)
    membership = np.divide(composed, sum(composed))
    assert result.membership == pytest.approx(membership)
    assert (result.level, result.score) == (level, pytest.approx(membership @ LEVELS))


def test_a_tree_is_composed_level_by_level():
    result = fuzzy.evaluate_tree(
        ANSWERS, [FuzzyNode(4, build_flat_tree(3, 2)), FuzzyNode(1, 2)], LEVELS, "max-min"
    )
    assert result.membership == pytest.approx([5 / 14, 5 / 14, 4 / 14])


def test_an_unanswered_leaf_leaves_its_weight_to_the_others():
    teachers = [[[6, 4, 0], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]
    result = fuzzy.evaluate_tree(teachers, build_flat_tree(0.1, 0.9), LEVELS, "max-min")
    np.testing.assert_allclose(result.membership, [[0.6, 0.4, 0], [nan] * 3])
    np.testing.assert_allclose(result.score, [92, nan])
    assert result.level.tolist() == [0, -1]


def test_answers_count_at_the_nearest_level_where_there_are_five():
    points = [[100, 60], [90, 60], [89, 60], [80, 60], [0, nan]] + [[100, 100]] * 4
    counts = fuzzy.count_answers(points, [0] * 5 + [1] * 4, LEVELS)
    assert counts.tolist() == [[[2, 2, 1], [0, 0, 0]], [[0, 0, 0], [0, 0, 0]]]
