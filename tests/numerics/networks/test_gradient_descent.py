from itertools import islice, pairwise

import numpy as np
import pytest

from numerics.exceptions import Unlearnable, UnlearnableReason
from numerics.networks import gradient_descent
from numerics.networks.layers import NetworkShape
from numerics.networks.objective import Objective


@pytest.fixture
def start():
    rng, layers = np.random.default_rng(0), NetworkShape(2, 3, 1)
    inputs = rng.uniform(-1, 1, (30, 2))
    return Objective.from_rows(layers, inputs, inputs[:, :1] ** 2), layers.initialize_weights(rng)


def compute_gradient(objective, weights):
    return objective.compute_gradient(objective.run_forward(weights))


def test_gradient_descent_uses_a_fixed_rate(start):
    objective, weights = start
    for step in islice(gradient_descent.train_fixed_rate(objective, weights, 0.1), 3):
        weights = weights - 0.1 * compute_gradient(objective, weights)
        assert step.weights == pytest.approx(weights)


def test_gradient_descent_reports_divergence(start):
    with pytest.raises(Unlearnable) as caught:
        list(islice(gradient_descent.train_fixed_rate(*start, 50), 100))
    assert (caught.value.reason, caught.value.params) == (
        UnlearnableReason.DIVERGED,
        {"rate": 50},
    )


def test_momentum_raises_the_rate_after_an_improvement(start):
    objective, weights = start
    first, second = islice(gradient_descent.train_with_momentum(objective, weights, 0.15), 2)
    move = 0.75 * (first.weights - weights) - 0.15 * 1.05 * compute_gradient(
        objective, first.weights
    )
    assert second.weights == pytest.approx(first.weights + move)


def test_momentum_rejects_a_bad_step_and_lowers_the_rate(start):
    objective, weights = start
    steps = [
        step.weights
        for step in islice(gradient_descent.train_with_momentum(objective, weights, 50), 30)
    ]
    undone = sum(np.array_equal(step, weights) for step in steps)
    assert undone > 0
    assert steps[undone] == pytest.approx(
        weights - 50 * 0.7**undone * compute_gradient(objective, weights)
    )


def test_momentum_accepts_losses_only_up_to_four_per_cent(start):
    errors = [
        step.error for step in islice(gradient_descent.train_with_momentum(*start, 0.15), 500)
    ]
    assert 1 < max(later / earlier for earlier, later in pairwise(errors)) <= 1.04
    assert errors[-1] < errors[0] / 10
