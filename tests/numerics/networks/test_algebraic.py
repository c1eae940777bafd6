import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from numerics import AlgebraicRegressor
from numerics.networks import algebraic
from numerics.networks.fitting import fit_network
from numerics.networks.recipe import Recipe
from tools.benchmarks.network_data import generate_ripples


@given(
    st.integers(1, 80),
    st.sampled_from([1, 2, 3, 10, 36]),
    st.sampled_from(["tanh", "logistic"]),
    st.integers(0, 1000),
)
def test_with_no_ridge_distinct_rows_are_fitted_exactly(rows, width, activation, seed):
    rng = np.random.default_rng(seed)
    inputs, targets = rng.random((rows, width)), rng.random((rows, 2))
    network = AlgebraicRegressor(ridge=0, activation=activation).fit(inputs, targets)
    np.testing.assert_allclose(network.predict(inputs), targets, atol=1e-7)


def test_with_no_ridge_repeated_rows_get_their_mean():
    network = AlgebraicRegressor(ridge=0).fit([[0], [0], [1], [2]], [1, 3, 7, 4])
    assert network.predict([[0], [1], [2]]) == pytest.approx([2, 7, 4])


@pytest.mark.parametrize(
    ("rows", "ridge", "units"), [(299, None, 299), (301, None, 300), (301, 0, 301)]
)
def test_there_is_a_unit_for_each_row_up_to_a_cap_that_exact_fits_ignore(rows, ridge, units):
    inputs, targets = generate_ripples(rows, 2, np.random.default_rng(0))
    assert AlgebraicRegressor(ridge=ridge).fit(inputs, targets).hidden_ == units


def test_the_leave_one_out_shortcut_equals_leaving_each_row_out():
    rng = np.random.default_rng(0)
    inputs, targets, hidden_weights = (
        rng.random((12, 2)),
        rng.random((12, 2)),
        rng.normal(size=(5, 3)),
    )
    recipe, total = Recipe("algebraic", ridge=0.1), 0
    for row in range(12):
        rest = np.arange(12) != row
        output_weights = algebraic._solve_ridge(
            inputs[rest], targets[rest], hidden_weights, recipe
        ).output_weights
        hidden = np.tanh(hidden_weights @ [*inputs[row], 1])
        total += np.sum((output_weights @ [*hidden, 1] - targets[row]) ** 2)
    assert algebraic._solve_ridge(
        inputs, targets, hidden_weights, recipe
    ).leave_one_out_error == pytest.approx(total)


def test_the_chosen_ridge_follows_a_curve_but_not_its_noise():
    inputs, targets = generate_ripples(1600, 2, np.random.default_rng(0))
    predicted = AlgebraicRegressor(80).fit(inputs[:1100], targets[:1100]).predict(inputs[1100:])
    assert np.std(predicted - targets[1100:]) == pytest.approx(0.03, abs=0.005)


def test_least_squares_is_the_ordinary_linear_fit():
    rng = np.random.default_rng(0)
    inputs, targets = rng.random((30, 3)) * [1, 100, 5], rng.random((30, 2))
    design = np.column_stack([inputs, np.ones(30)])
    network = fit_network(inputs, targets, Recipe("least-squares")).network
    np.testing.assert_allclose(
        network.predict(inputs), design @ np.linalg.lstsq(design, targets)[0]
    )
