import json
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy import nan

from numerics import ahp
from tests.support.skip_markers import SHARED_DIRECTORY, needs_shared

methods = st.sampled_from(ahp.METHODS)
weight_lists = st.lists(st.floats(1, 9), min_size=1, max_size=ahp.MAX_ITEMS).map(np.array)


@st.composite
def matrices(draw):
    size = draw(st.integers(3, 8))
    entered = np.full((size, size), nan)
    for row, column in zip(*np.triu_indices(size, 1), strict=True):
        entered[row, column] = draw(st.sampled_from(ahp.SCALE))
    return ahp.complete_reciprocals(entered)


def build_ratio_matrix(*weights):
    return np.divide.outer(weights, weights)


def build_3x3_matrix(first_second, first_third, second_third):
    return ahp.complete_reciprocals(
        [[1, first_second, first_third], [nan, 1, second_third], [nan, nan, 1]]
    )


@pytest.fixture(scope="module")
def examples():
    return json.loads((SHARED_DIRECTORY / "data" / "ahp.json").read_text(encoding="utf-8"))


def parse_matrix(example):
    return ahp.complete_reciprocals(
        [[float(Fraction(cell)) for cell in row.split()] for row in example["matrix"]]
    )


@needs_shared
def test_random_indexes_are_the_published_tables(examples):
    assert {name: list(table) for name, table in ahp.RANDOM_INDEX.items()} == examples[
        "random_index"
    ]


@needs_shared
def test_known_matrices_give_their_known_answers(examples):
    for example in examples["matrices"]:
        table = example["published_random_index"] or "saaty-1980"
        for source, index in (("computed", "saaty-1980"), ("published", table)):
            result = ahp.compute_priorities(parse_matrix(example), random_index=index)
            for name, expected in example[source].items():
                assert getattr(result, name) == pytest.approx(expected, abs=0.001), (
                    example["id"],
                    name,
                )


@needs_shared
def test_known_hierarchies_give_their_published_priorities(examples):
    weights = {
        example["id"]: ahp.compute_priorities(parse_matrix(example)).weights
        for example in examples["matrices"]
    }

    def priorities(node):
        if isinstance(node, str):
            return weights[node]
        return weights[node["matrix"]] @ [priorities(child) for child in node["children"]]

    for hierarchy in examples["hierarchies"]:
        assert priorities(hierarchy["tree"]) == pytest.approx(hierarchy["published"], abs=0.001)


@given(weight_lists, methods)
def test_a_consistent_matrix_returns_its_own_weights(weights, method):
    result = ahp.compute_priorities(build_ratio_matrix(*weights), method)
    assert result.weights == pytest.approx(weights / weights.sum())
    assert (result.lambda_max, result.cr) == pytest.approx((len(weights), 0), abs=1e-9)


@given(matrices(), methods, st.randoms())
def test_reordering_items_reorders_the_weights(matrix, method, random):
    order = random.sample(range(len(matrix)), len(matrix))
    before, after = (
        ahp.compute_priorities(matrix, method),
        ahp.compute_priorities(matrix[np.ix_(order, order)], method),
    )
    assert after.weights == pytest.approx(before.weights[order])
    assert after.cr == pytest.approx(before.cr)


def test_the_approximate_methods_follow_their_formulas():
    matrix = build_3x3_matrix(2, 2, 2)
    roots = np.cbrt([4, 1, 1 / 4])
    assert ahp.compute_priorities(matrix, "geometric").weights == pytest.approx(roots / roots.sum())
    by_column = [1 / 2 + 4 / 7 + 2 / 5, 1 / 4 + 2 / 7 + 2 / 5, 1 / 4 + 1 / 7 + 1 / 5]
    assert ahp.compute_priorities(matrix, "column").weights == pytest.approx(
        np.divide(by_column, 3)
    )


def test_the_table_can_flip_the_verdict():
    matrix = build_3x3_matrix(2, 3, 4)
    lenient, strict = (
        ahp.compute_priorities(matrix, random_index=table) for table in ("saaty-1980", "saaty-2005")
    )
    assert (lenient.cr, lenient.consistent) == (pytest.approx(0.093, abs=0.001), True)
    assert (strict.cr, strict.consistent) == (pytest.approx(0.104, abs=0.001), False)


def test_missing_judgments_follow_from_the_given_ones():
    result = ahp.compute_priorities(build_3x3_matrix(2, nan, 3))
    assert result.weights == pytest.approx([0.6, 0.3, 0.1])
    assert (result.method, result.cr) == ("log-least-squares", pytest.approx(0))


def test_unconnected_items_are_named_in_their_groups():
    with pytest.raises(ahp.DisconnectedMatrixError) as caught:
        ahp.compute_priorities(build_3x3_matrix(nan, 3, nan))
    assert caught.value.groups == [[0, 2], [1]]


@pytest.mark.parametrize(
    ("above", "below", "expected"),
    [
        (3, nan, 3),
        (nan, 4, 1 / 4),
        (3, 0.33, 3),
        (0.143, 7, 1 / 7),
        (0.33, nan, 1 / 3),
        (nan, 0.143, 7),
        (0.11, nan, 1 / 9),
        (0.13, 8, 1 / 8),
        (0.166, nan, 1 / 6),
        (1.5, 0.66, 1.5),
        (0.4, nan, 0.4),
    ],
)
def test_typed_cells_are_read_as_meant(above, below, expected):
    assert ahp.complete_reciprocals([[nan, above], [below, 1]]) == pytest.approx(
        build_ratio_matrix(expected, 1), abs=1e-12
    )


@pytest.mark.parametrize(("above", "below"), [(3, 3), (0.5, 0.5), (3, 0.25), (9, 0.125), (1, 2)])
def test_a_contradiction_names_its_cells(above, below):
    with pytest.raises(ahp.ReciprocityError) as caught:
        ahp.complete_reciprocals([[1, 1, above], [1, 2, 1], [below, 1, 1]])
    assert caught.value.pairs == [(0, 2), (1, 1)]


@pytest.mark.parametrize("cell", [0, -3, 0.1, 9.1, np.inf])
def test_a_judgment_off_the_scale_is_named(cell):
    with pytest.raises(ahp.OffScaleJudgmentError) as caught:
        ahp.complete_reciprocals([[1, cell], [nan, 1]])
    assert caught.value.cells == [(0, 1)]


@pytest.mark.parametrize("shape", [(16, 16), (2, 3), (0, 0), (3,)])
def test_a_matrix_is_square_with_at_most_fifteen_items(shape):
    with pytest.raises(ahp.MatrixSizeError):
        ahp.compute_priorities(np.ones(shape))


def test_a_matrix_that_is_not_reciprocal_is_not_weighed():
    with pytest.raises(ahp.ReciprocityError):
        ahp.compute_priorities([[1, 3], [3, 1]])


def test_the_first_hint_finds_a_judgment_entered_backwards():
    matrix = build_ratio_matrix(8, 4, 2, 1, 1)
    matrix[1, 3], matrix[3, 1] = 1 / 4, 4
    assert ahp.suggest_changes(matrix)[0] == ahp.ConsistencyHint(1, 3, 1 / 4, 4, pytest.approx(0))


@given(matrices(), methods)
def test_each_hint_gives_the_ratio_it_promises(matrix, method):
    current, hints = ahp.compute_priorities(matrix, method), ahp.suggest_changes(matrix, method)
    assert len(hints) in ((0,) if current.consistent else (1, 2, 3))
    for hint in hints:
        entered = np.where(np.tri(len(matrix)), nan, matrix)
        entered[hint.row, hint.column] = hint.suggested
        assert ahp.compute_priorities(
            ahp.complete_reciprocals(entered), method
        ).cr == pytest.approx(hint.cr)
        assert hint.cr < current.cr


def test_the_only_link_to_an_item_gets_no_hint():
    matrix = ahp.complete_reciprocals([[1, 5, 1 / 5, 2], [nan, 1, 5, nan], [nan] * 4, [nan] * 4])
    assert {(hint.row, hint.column) for hint in ahp.suggest_changes(matrix)} == {
        (0, 1),
        (0, 2),
        (1, 2),
    }


def test_experts_are_combined_without_the_inconsistent_one():
    consensus = ahp.combine_matrices(
        [build_ratio_matrix(1, 1, 1), build_3x3_matrix(9, 1 / 9, 9), build_ratio_matrix(4, 1, 1)]
    )
    assert consensus.matrix == pytest.approx(build_ratio_matrix(2, 1, 1))
    assert (consensus.included, consensus.agreement) == ([0, 2], pytest.approx(2 / 3))


def test_a_judgment_is_the_mean_of_the_experts_who_gave_it():
    consensus = ahp.combine_matrices([build_3x3_matrix(2, nan, 3), build_3x3_matrix(2, 6, nan)])
    assert consensus.matrix == pytest.approx(build_ratio_matrix(6, 3, 1))
    alone = ahp.combine_matrices([build_3x3_matrix(2, nan, 3)])
    assert (alone.matrix, alone.agreement) == (
        pytest.approx(build_3x3_matrix(2, nan, 3), nan_ok=True),
        None,
    )


def test_inconsistent_experts_alone_give_no_weights():
    with pytest.raises(ahp.NoConsistentMatrixError):
        ahp.combine_matrices([build_3x3_matrix(9, 1 / 9, 9)])


def test_a_level_is_as_consistent_as_its_weighted_matrices():
    three, four, two = map(
        ahp.compute_priorities,
        (build_3x3_matrix(2, 3, 4), build_ratio_matrix(1, 2, 3, 4), build_ratio_matrix(1, 2)),
    )
    expected = 0.5 * three.ci / (0.5 * 0.58 + 0.3 * 0.9)
    assert ahp.compute_hierarchy_cr([0.5, 0.3, 0.2], [three, four, two]) == pytest.approx(expected)
    assert ahp.compute_hierarchy_cr([1], [two]) == 0
