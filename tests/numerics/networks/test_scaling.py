import numpy as np
import pytest
from sklearn.decomposition import PCA

from numerics.networks.pca import compute_loadings
from numerics.networks.recipe import Recipe
from numerics.networks.scaling import fit_input_scaler, fit_target_scaler

CORNERS = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])


def get_scaled_stds(stds):
    inputs = np.outer([-1, 1], stds) + 50
    return 3 * fit_input_scaler(inputs, Recipe()).transform(inputs).std(axis=0)


def test_columns_with_similar_variance_share_one_scale():
    assert get_scaled_stds([5.1, 10, 19.9]) == pytest.approx([0.51, 1, 1.99])


def test_a_column_in_another_unit_is_brought_near_the_rest():
    assert get_scaled_stds([0.01, 4.9, 10, 20.1, 1000]) == pytest.approx([0.5, 0.5, 1, 2, 2])


def test_range_scaling_takes_each_column_from_minus_one_to_one():
    inputs = np.array([[0.0, 10], [1, 50], [4, 30]])
    scaled = fit_input_scaler(inputs, Recipe(scaling="range")).transform(inputs)
    assert scaled.tolist() == [[-1, -1], [-0.5, 1], [1, 0]]


@pytest.mark.parametrize("recipe", [Recipe(), Recipe(scaling="range"), Recipe(pca=True)])
def test_a_constant_column_is_ignored(recipe):
    scale = fit_input_scaler(np.array([[1, 0.1], [2, 0.1], [4, 0.1]]), recipe)
    usual, outlier = scale.transform(np.array([[3, 0.1], [3, 99]]))
    assert usual.tolist() == outlier.tolist()


@pytest.mark.parametrize(("output", "expected"), [("linear", [-0.5, 0.5]), ("logistic", [0, 1])])
def test_targets_span_one(output, expected):
    targets = np.array([[60.0], [90.0]])
    scale = fit_target_scaler(targets, Recipe(output=output))
    assert scale.transform(targets).ravel().tolist() == expected
    assert scale.inverse_transform(scale.transform(targets)).tolist() == targets.tolist()


def test_improved_pca_is_pca_of_indicators_divided_by_their_means():
    inputs = np.random.default_rng(0).random((50, 6)) * [1, 2, 3, 4, 5, 6] + 3
    expected = PCA(0.85).fit_transform(inputs / inputs.mean(axis=0))
    components = (inputs - inputs.mean(axis=0)) @ compute_loadings(inputs, 0.85)
    np.testing.assert_allclose(components, expected, atol=1e-12)


@pytest.mark.parametrize(("share", "kept"), [(0.851, 1), (0.849, 2)])
def test_components_are_kept_until_they_reach_the_share_of_variance(share, kept):
    inputs = 10 + CORNERS * np.sqrt([share, 1 - share])
    assert compute_loadings(inputs, 0.85).shape == (2, kept)


def test_columns_centred_on_zero_do_not_dominate_the_components():
    assert np.abs(compute_loadings(CORNERS * [2.0, 4.0], 1)).sum(axis=1).tolist() == [0.5, 0.25]
