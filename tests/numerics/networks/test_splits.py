import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from numerics.networks.recipe import Recipe
from numerics.networks.size_search import cross_validate_sizes, search_and_fit
from numerics.networks.splits import build_folds, select_held_out
from tools.benchmarks.network_data import generate_ripples

grouped = st.lists(st.integers(0, 30), min_size=5).filter(lambda groups: len(set(groups)) >= 5)


@given(grouped, st.integers(0, 100))
def test_no_split_divides_a_group(labels, seed):
    rng, groups = np.random.default_rng(seed), np.array(labels)
    targets = rng.random(len(groups))
    for test_mask in [
        select_held_out(groups, targets, 0.2, rng),
        *build_folds(groups, targets, rng),
    ]:
        assert 0 < test_mask.sum() < len(groups)
        assert set(groups[test_mask]).isdisjoint(groups[~test_mask])


@given(grouped, st.integers(0, 100))
def test_every_row_is_in_exactly_one_fold(labels, seed):
    rng = np.random.default_rng(seed)
    splits = build_folds(np.array(labels), rng.random(len(labels)), rng)
    assert np.sum(splits, axis=0).tolist() == [1] * len(labels)


@given(st.integers(0, 100))
def test_held_out_rows_have_each_level_in_proportion(seed):
    targets = np.repeat([0.0, 1, 2], [5, 10, 5])
    test_mask = select_held_out(np.arange(20), targets, 0.2, np.random.default_rng(seed))
    assert targets[test_mask].tolist() == [0, 1, 1, 2]


def test_the_search_fits_the_size_with_the_least_cross_validated_error():
    inputs, targets = generate_ripples(90, 2, np.random.default_rng(0))
    task = inputs, targets[:, None], np.arange(90), Recipe(epochs=25)
    errors = cross_validate_sizes(*task)
    assert list(errors) == list(range(3, 13))
    assert errors[search_and_fit(*task).network.layers.hidden] == min(errors.values()) < errors[3]
