import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from numerics import BPRegressor
from numerics.arrays import BLOCK_ROWS
from numerics.networks import bayesian
from numerics.networks.layers import NetworkShape
from numerics.networks.objective import Objective
from tools.benchmarks.network_data import generate_indicators, generate_marks


@pytest.mark.parametrize("rows", [5, 40, BLOCK_ROWS + 3])
def test_steps_and_effective_weights_match_the_textbook_formulas(rows):
    rng, layers = np.random.default_rng(0), NetworkShape(3, 4, 2)
    objective = Objective.from_rows(layers, rng.normal(size=(rows, 3)), rng.random((rows, 2)))
    forward_pass = objective.run_forward(rng.normal(size=layers.weight_count))
    jacobian, decay, damping = objective.compute_jacobian(forward_pass), 0.3, 0.2
    hessian = jacobian @ jacobian.T
    negative_gradient = -jacobian @ forward_pass.residuals.ravel() - decay * forward_pass.weights
    eigenvalues = np.linalg.eigvalsh(hessian)

    system = bayesian.GaussNewtonSystem(objective, forward_pass)

    expected = np.linalg.solve(
        hessian + (decay + damping) * np.eye(layers.weight_count), negative_gradient
    )
    assert system.solve_step(decay, damping) == pytest.approx(expected)
    assert system.count_effective_weights(decay) == pytest.approx(
        np.sum(eigenvalues / (eigenvalues + decay))
    )


@pytest.mark.parametrize(("rows", "data_sets", "allowed"), [(20, 20, 0.017), (200, 1, 0.002)])
def test_a_weighted_sum_of_36_indicators_is_learnt_closely(rows, data_sets, allowed):
    rng, worst = np.random.default_rng(7), []
    for _ in range(data_sets):
        inputs, scores = generate_indicators(rows + 5, 36, rng)
        predicted = BPRegressor(hidden=12).fit(inputs[:rows], scores[:rows]).predict(inputs[rows:])
        worst.append(np.abs(predicted / scores[rows:] - 1).max())
    assert np.median(worst) <= allowed


def compute_min_std_ratio():
    """Return the minimum, over noisy samples of eight rows, of std(fit) / std(target)."""
    rng, ratios = np.random.default_rng(0), []
    for _ in range(10):
        inputs = rng.random((8, 3))
        targets = inputs[:, 0] + rng.normal(0, 0.3, 8)
        ratios.append(BPRegressor(4, epochs=100).fit(inputs, targets).predict(inputs).std())
        ratios[-1] /= targets.std()
    return min(ratios)


def test_the_decay_limit_prevents_weight_collapse_on_a_tiny_sample(monkeypatch):
    assert compute_min_std_ratio() > 0.1
    monkeypatch.setattr(bayesian, "MAX_DECAY_RATIO", 1e9)
    assert compute_min_std_ratio() < 0.01


def test_exclusive_or_is_learnt_from_its_four_rows():
    inputs, targets = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert BPRegressor(4).fit(inputs, targets).predict(inputs) == pytest.approx(targets, abs=1e-3)


def test_an_oscillating_target_is_not_treated_as_noise():
    inputs = np.random.default_rng(0).random((200, 1))
    targets = np.sin(6 * np.pi * inputs[:, 0])
    network = BPRegressor(10, epochs=400).fit(inputs[:100], targets[:100])
    assert network.score(inputs[100:], targets[100:]) > 0.99


def test_a_large_network_learns_less_of_a_small_samples_noise_than_a_straight_line():
    rng, errors = np.random.default_rng(0), []
    for _ in range(8):
        inputs, scores = generate_indicators(560, 10, rng)
        noisy = scores[:60] + rng.normal(0, 0.05, 60)
        models = (model.fit(inputs[:60], noisy) for model in (BPRegressor(12), LinearRegression()))
        errors.append([np.std(model.predict(inputs[60:]) - scores[60:]) for model in models])
    network, linear = np.mean(errors, axis=0)
    assert network < 0.85 * linear


def test_training_ends_when_the_error_stops_falling():
    network = BPRegressor(4).fit(*generate_marks(100, 3, np.random.default_rng(0)))
    assert network.n_iter_ < network.epochs / 2
    assert network.loss_curve_[-10] == pytest.approx(network.loss_curve_[-1], rel=1e-3)
