import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from numerics.networks.layers import NetworkShape, list_hidden_sizes
from numerics.networks.objective import Objective

counts = st.integers(1, 4)
shapes = st.builds(
    NetworkShape,
    counts,
    counts,
    counts,
    st.sampled_from(["tanh", "logistic"]),
    st.sampled_from(["linear", "logistic"]),
)
seeds = st.integers(0, 10_000)


def create_random_objective(layers, seed):
    rng = np.random.default_rng(seed)
    inputs, targets = rng.normal(size=(7, layers.inputs)), rng.random((7, layers.outputs))
    return Objective.from_rows(layers, inputs, targets), rng.normal(size=layers.weight_count)


def compute_finite_differences(function, weights, step=1e-6):
    offsets = step * np.eye(len(weights))
    return np.array(
        [function(weights + offset) - function(weights - offset) for offset in offsets]
    ) / (2 * step)


@given(shapes, seeds)
def test_the_gradient_matches_finite_differences(layers, seed):
    objective, weights = create_random_objective(layers, seed)
    expected = compute_finite_differences(
        lambda perturbed: objective.run_forward(perturbed).error / 2, weights
    )
    np.testing.assert_allclose(
        objective.compute_gradient(objective.run_forward(weights)), expected, atol=1e-7
    )


@given(shapes, seeds, st.sampled_from([slice(None), slice(2, 5)]))
def test_the_jacobian_matches_finite_differences(layers, seed, rows):
    objective, weights = create_random_objective(layers, seed)
    expected = compute_finite_differences(
        lambda perturbed: objective.run_forward(perturbed).residuals[:, rows].ravel(), weights
    )
    np.testing.assert_allclose(
        objective.compute_jacobian(objective.run_forward(weights), rows), expected, atol=1e-7
    )


def test_a_36_12_1_network_has_457_weights():
    assert NetworkShape(36, 12, 1).weight_count == 457


def test_hidden_sizes_run_from_one_to_ten_above_the_root_of_inputs_and_outputs():
    assert list(list_hidden_sizes(36, 1)) == [7, 8, 9, 10, 11, 12, 13, 14, 15, 16]
