import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_info, threadpool_limits

import numerics
from numerics import AlgebraicRegressor, BPRegressor, PSOBPRegressor
from numerics.exceptions import Unlearnable
from tools.benchmarks.network_data import generate_marks

ESTIMATORS = [BPRegressor, PSOBPRegressor, AlgebraicRegressor]
INPUTS, TARGETS = generate_marks(60, 3, np.random.default_rng(0))


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_scikit_learn_check_passes(estimator, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    results = check_estimator(estimator(), on_fail=None)
    assert [result for result in results if result["status"] != "passed"] == []


def test_scikit_learn_is_imported_only_for_an_estimator():
    script = (
        "import sys, numerics, numerics.learning; print('sklearn' in sys.modules);"
        "numerics.BPRegressor; print('sklearn' in sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == ["False", "True"]


def test_an_unknown_name_is_an_attribute_error():
    assert not hasattr(numerics, "ForestRegressor")


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_seed_decides_the_model(estimator):
    first, again, other = (
        estimator(3, random_state=seed).fit(INPUTS, TARGETS).predict(INPUTS).tolist()
        for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.parametrize("trainer", ["gradient", "momentum", "bayesian"])
@pytest.mark.parametrize("activation", ["tanh", "logistic"])
@pytest.mark.parametrize("output", ["linear", "logistic"])
def test_every_trainer_stops_as_soon_as_it_reaches_its_goal(trainer, activation, output):
    network = BPRegressor(
        4, trainer=trainer, activation=activation, output=output, goal=0.02, epochs=9000, rate=0.8
    )
    *earlier, last = network.fit(INPUTS, TARGETS).loss_curve_
    error = np.mean(((network.predict(INPUTS) - TARGETS) / np.ptp(TARGETS)) ** 2)
    assert min(earlier) > 0.02 >= last == pytest.approx(error)


@pytest.mark.parametrize("trainer", ["gradient", "momentum", "bayesian"])
def test_every_trainer_stops_at_its_epoch_limit(trainer):
    assert BPRegressor(trainer=trainer, epochs=4).fit(INPUTS, TARGETS).n_iter_ == 4


def test_a_run_that_ends_worse_than_it_began_is_refused():
    with pytest.raises(Unlearnable, match="rate below 20"):
        BPRegressor(trainer="gradient", rate=20, epochs=1).fit(INPUTS, TARGETS)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_several_outputs_are_learnt_on_their_own_scales(estimator):
    targets = np.column_stack([100 * TARGETS, INPUTS[:, 0] / 100, np.full(60, 7)])
    predicted = estimator().fit(INPUTS * [1, 1e6, 1e-6], targets).predict(INPUTS * [1, 1e6, 1e-6])
    assert (np.abs(predicted - targets).mean(axis=0) <= [4, 5e-4, 0]).all()


def test_no_hidden_size_means_a_search():
    stages = []
    network = BPRegressor(None, epochs=5).fit(
        INPUTS, TARGETS, lambda progress: stages.append(progress.stage)
    )
    assert network.hidden_ in range(3, 13)
    assert list(dict.fromkeys(stages)) == ["search", "gradient"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"trainer": "adam"}, "trainer must be one of bayesian, momentum, gradient, not 'adam'"),
        ({"hidden": 0}, "hidden must be a whole number of at least 1, not 0"),
        ({"hidden": 2.5}, "hidden must be a whole number"),
        ({"goal": float("nan")}, "goal must be a number from 0"),
        ({"variance": 85}, "variance must be a number from 0.01 to 1, not 85"),
        ({"epochs": 0}, "epochs must be at least 1 where there is no swarm"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        BPRegressor(**settings).fit(INPUTS, TARGETS)


def test_blas_has_one_thread_during_a_fit():
    counts = set()

    def count_threads(_):
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        counts.update(pool["num_threads"] for pool in pools)

    with threadpool_limits(2):
        BPRegressor(epochs=1).fit(INPUTS, TARGETS, count_threads)
    assert counts == {1}


@pytest.mark.parametrize(
    "network",
    [PSOBPRegressor(iterations=2, epochs=8), AlgebraicRegressor(100)],
    ids=["pso-bp", "algebraic"],
)
def test_memory_stays_under_a_number_for_each_row_and_each_of_100_weights(network):
    inputs, targets = generate_marks(20_000, 8, np.random.default_rng(0))
    tracemalloc.start()
    network.fit(inputs, targets).predict(inputs)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20_000 * 100 * 8
