from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from numerics import PSOBPRegressor
from numerics.learning import PRESETS
from numerics.networks.fitting import fit_network
from numerics.networks.layers import NetworkShape
from numerics.networks.objective import Objective
from numerics.networks.recipe import Recipe
from numerics.networks.swarm import Swarm, compute_inertia, compute_mutation_probability
from numerics.networks.swarm_evaluation import SwarmEvaluator
from tools.benchmarks.network_data import generate_indicators, generate_marks


def create_random_objective(layers, rows, rng):
    inputs, targets = rng.normal(size=(rows, layers.inputs)), rng.random((rows, layers.outputs))
    return Objective.from_rows(layers, inputs, targets)


@given(
    st.sampled_from(["tanh", "logistic"]),
    st.sampled_from(["linear", "logistic"]),
    st.integers(1, 3),
    st.sampled_from([1, 20, 301, 5000]),
)
def test_exactly_the_particles_under_their_limit_are_reported(activation, output, outputs, rows):
    rng, layers = np.random.default_rng(rows), NetworkShape(3, 12, outputs, activation, output)
    objective = create_random_objective(layers, rows, rng)
    positions = rng.uniform(-3, 3, (24, layers.weight_count)).astype(np.float32)
    exact = np.array(
        [objective.run_forward(position.astype(float)).error for position in positions]
    )
    limits = (exact * np.tile([1.01, 0.99, 0.1], 8)).astype(np.float32)

    evaluator = SwarmEvaluator(objective)
    evaluator.sort_rows_by_error(positions[0])
    improved, errors = evaluator.find_improved(positions, limits)

    assert improved.tolist() == list(range(0, 24, 3))
    assert errors == pytest.approx(exact[improved], rel=1e-3)


def test_a_saturated_unit_has_the_right_value():
    objective = Objective.from_rows(
        NetworkShape(1, 1, 1), np.array([[1e3], [-1e3]]), np.array([[1.0], [-1.0]])
    )
    _, errors = SwarmEvaluator(objective).find_improved(np.float32([[1, 0, 1, 0]]), np.float32([1]))
    assert errors.tolist() == [0]


def test_an_unstable_swarm_stays_within_bounds_and_keeps_its_best_positions():
    rng = np.random.default_rng(0)
    swarm = Swarm(create_random_objective(NetworkShape(3, 4, 1), 20, rng), 15, 3, rng)
    for _ in range(50):
        before = swarm.best_errors.copy()
        swarm.move_particles(inertia=1.2, pull=3)
        swarm.mutate_particles(1)
        swarm.update_bests()
        assert (swarm.best_errors <= before).all()
    assert (np.abs(swarm.positions).max(), np.abs(swarm.velocities).max()) == (3, 1)


def test_mutation_changes_one_weight_with_the_given_probability():
    rng = np.random.default_rng(0)
    swarm = Swarm(create_random_objective(NetworkShape(3, 4, 1), 5, rng), 1000, 3, rng)
    swarm.mutate_particles(0.3)
    mutated = (swarm.positions != swarm.best_positions).sum(axis=1)
    assert set(mutated) == {0, 1}
    assert mutated.mean() == pytest.approx(0.3, abs=0.04)


def test_inertia_falls_in_a_line_and_mutation_rises_along_a_cosine():
    recipe = Recipe(inertia_start=0.8, inertia_end=0.2, mutation_start=0.1, mutation_end=0.5)
    times = [0, 1 / 3, 1]
    assert [compute_inertia(recipe, time) for time in times] == pytest.approx([0.8, 0.6, 0.2])
    assert [compute_mutation_probability(recipe, time) for time in times] == pytest.approx(
        [0.1, 0.2, 0.5]
    )


def test_the_swarm_alone_fits_and_its_curve_ends_at_the_networks_true_error():
    inputs, targets = generate_marks(100, 3, np.random.default_rng(0))
    network = PSOBPRegressor(4, particles=50, iterations=150, epochs=0).fit(inputs, targets)
    error = np.mean(((network.predict(inputs) - targets) / np.ptp(targets)) ** 2)
    assert network.score(inputs, targets) > 0.95
    assert network.loss_curve_ == sorted(network.loss_curve_, reverse=True)
    assert (network.n_iter_, network.loss_curve_[-1]) == (150, pytest.approx(error, rel=1e-4))


def test_the_swarm_of_the_ahp_score_preset_lowers_the_error_from_twenty_rows():
    rng, errors = np.random.default_rng(3), {"pso-bp": [], "bp": []}
    for _ in range(3):
        inputs, targets = generate_indicators(220, 36, rng)
        for model, model_errors in errors.items():
            recipe = replace(PRESETS["ahp-score"], model=model)
            network = fit_network(inputs[:20], targets[:20, None], recipe).network
            model_errors.append(np.abs(network.predict(inputs[20:])[:, 0] - targets[20:]).mean())
    assert np.mean(errors["pso-bp"]) < np.mean(errors["bp"])


def test_the_trainer_starts_from_the_best_particle():
    inputs, targets = generate_marks(100, 3, np.random.default_rng(0))
    network = PSOBPRegressor(4, iterations=30, trainer="gradient", epochs=1, rate=1e-6)
    curve = network.fit(inputs, targets).loss_curve_
    assert curve[30] == pytest.approx(curve[29], rel=1e-3)


def test_rescaling_gives_the_least_squares_output_scale_and_bias():
    rng = np.random.default_rng(5)
    objective = create_random_objective(NetworkShape(3, 4, 2), 60, rng)
    swarm = Swarm(objective, 10, 3, rng)
    swarm.positions[:] = rng.uniform(-2, 2, swarm.positions.shape)
    swarm.rescale_output_layer()
    for weights in swarm.positions:
        forward_pass = objective.run_forward(weights.astype(float))
        assert forward_pass.residuals.mean(axis=1) == pytest.approx([0, 0], abs=1e-5)
        assert np.vecdot(forward_pass.residuals, forward_pass.outputs) == pytest.approx(
            [0, 0], abs=1e-3
        )


@pytest.mark.parametrize("seed", range(5))
def test_a_short_swarm_fits_a_non_linear_target_better_than_least_squares(seed):
    inputs = np.random.default_rng(seed).random((400, 2))
    targets = np.tanh(5 * (inputs[:, 0] - inputs[:, 1]))
    linear_score = LinearRegression().fit(inputs, targets).score(inputs, targets)
    network = PSOBPRegressor(3, particles=100, iterations=30, epochs=0, random_state=seed)
    assert 1 - network.fit(inputs, targets).score(inputs, targets) < (1 - linear_score) / 5
