"""The swarm and the `bayesian` trainer beside their peers, and the memory of a large run."""

import sys
import warnings
from collections.abc import Iterator
from functools import partial
from statistics import median

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import root_mean_squared_error
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from numerics import BPRegressor
from numerics.learning import Recipe
from numerics.networks.fitting import fit_network
from tools.benchmarks.context import BenchmarkContext
from tools.benchmarks.network_data import generate_indicators, generate_marks
from tools.benchmarks.network_peers import SwarmTask, run_pyrenn, run_pyswarms, run_scikit_opt
from tools.benchmarks.timing import Timing, measure_seconds, time_call

_MAX_ERROR_RATIO = 1.3
"""The maximum ratio of our swarm's final error to pyswarms'."""
_MAX_MEGABYTES = 500
_TEST_ROWS = 2000
_REPEATS = 3

SWARM_CASES = (
    # data, rows, inputs, hidden, particles, iterations, times quicker
    (generate_marks, 300, 3, 4, 200, 500, 8),
    (generate_indicators, 20, 36, 12, 40, 500, 4),
    (generate_marks, 2_000, 10, 12, 40, 500, 4),
    (generate_marks, 20_000, 3, 4, 200, 40, 4),
)


def run_suite(context: BenchmarkContext) -> Iterator[Timing]:
    rng = np.random.default_rng(context.seed)
    cases = SWARM_CASES[2:] if context.is_large else SWARM_CASES[:2]
    for generate, rows, width, hidden, particles, iterations, target in cases:
        task = SwarmTask(*generate(rows, width, rng), hidden, particles, iterations)
        yield _time_swarm(task, target, context.seed)
    yield _time_estimator(20_000 if context.is_large else 200, context.seed)
    yield _time_large_run(context) if context.is_large else _time_bayesian_epoch(context.seed)


def _time_swarm(task: SwarmTask, target: float, seed: int) -> Timing:
    solvers = {"ours": _run_swarm, "pyswarms": run_pyswarms, "scikit-opt": run_scikit_opt}
    errors, times = {}, {name: list[float]() for name in solvers}
    for name in [*solvers] * _REPEATS:
        errors[name], seconds = time_call(partial(solvers[name], task, seed))
        times[name].append(seconds)
    our_times = times.pop("ours")
    peer = min(times, key=lambda name: median(times[name]))
    pairs = sorted(zip(our_times, times[peer], strict=True), key=lambda pair: pair[1] / pair[0])
    our_seconds, peer_seconds = pairs[_REPEATS // 2]  # the pair with the median ratio
    rows, width = task.inputs.shape
    return Timing(
        f"Swarm, {width}-{task.hidden}-1, {rows:,} rows, "
        f"{task.particles} particles, {task.iterations} iterations",
        our_seconds,
        peer,
        peer_seconds,
        target,
        other_targets={
            f"error {_MAX_ERROR_RATIO}× pyswarms'": errors["ours"]
            <= _MAX_ERROR_RATIO * errors["pyswarms"]
        },
        note="final error: " + ", ".join(f"{name} {error:.2g}" for name, error in errors.items()),
    )


def _run_swarm(task: SwarmTask, seed: int) -> float:
    recipe = Recipe(
        "pso-bp",
        hidden=task.hidden,
        particles=task.particles,
        iterations=task.iterations,
        epochs=0,
        goal=0,
        seed=seed,
    )
    return fit_network(task.inputs, task.targets[:, None], recipe).curve[-1]


def _time_bayesian_epoch(seed: int) -> Timing:
    inputs, targets = generate_marks(300, 5, np.random.default_rng(seed))
    recipe = Recipe(hidden=10, epochs=30, goal=0, seed=seed)

    def our_epochs() -> int:
        return len(fit_network(inputs, targets[:, None], recipe).curve)

    their_epochs = partial(run_pyrenn, inputs, targets, 10, recipe.epochs, seed)
    our_seconds, peer_seconds = (
        measure_seconds(function, repeats=2) / function() for function in (our_epochs, their_epochs)
    )
    return Timing("One bayesian epoch, 5-10-1, 300 rows", our_seconds, "pyrenn", peer_seconds, 25)


def _time_estimator(rows: int, seed: int) -> Timing:
    """Time both regressors at their defaults. scikit-learn's gets scaled inputs and targets."""
    inputs, targets = generate_marks(rows + _TEST_ROWS, 5, np.random.default_rng(seed))
    network = make_pipeline(
        StandardScaler(), MLPRegressor(hidden_layer_sizes=(10,), random_state=seed)
    )
    peer = TransformedTargetRegressor(network, transformer=StandardScaler())
    times, errors = [], []
    for estimator in (BPRegressor(10, random_state=seed), peer):
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            times.append(
                measure_seconds(partial(estimator.fit, inputs[:rows], targets[:rows]), repeats=2)
            )
        errors.append(
            100 * root_mean_squared_error(targets[rows:], estimator.predict(inputs[rows:]))
        )
    note = "RMSE on unseen rows {:.2f}, against {:.2f}".format(*errors)
    function = f"`BPRegressor.fit`, 5-10-1, {rows:,} rows"
    return Timing(function, times[0], "`MLPRegressor`", times[1], note=note)


def _time_large_run(context: BenchmarkContext) -> Timing:
    """Time training in a new process, so that other benchmarks do not affect its memory."""
    script = [sys.executable, "-m", "tools.benchmarks.scripts.train", str(context.seed)]
    result = context.create_installation().time_process(script)
    function = "Train and assess at the defaults, 100,000 rows of 36 inputs"
    small_enough = {f"{_MAX_MEGABYTES} MB": result.megabytes <= _MAX_MEGABYTES}
    return Timing(
        function, result.seconds, other_targets=small_enough, note=f"{result.megabytes:.0f} MB"
    )
