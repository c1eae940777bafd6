"""The peer libraries of the network benchmarks, each used as its documentation shows."""

import contextlib
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from unittest import mock

import numpy as np

# Each is first used, and so imported, inside `isolate_peer`.
lazy import pyrenn
lazy from pyswarms.single import GlobalBestPSO
lazy from sko.PSO import PSO

from numerics.arrays import Floats
from numerics.networks.layers import NetworkShape
from numerics.networks.recipe import Recipe
from numerics.networks.swarm import MAX_VELOCITY_RATIO

MAX_WEIGHT = Recipe.bound or 0
MAX_VELOCITY = MAX_VELOCITY_RATIO * MAX_WEIGHT


@dataclass(frozen=True)
class SwarmTask:
    inputs: Floats
    targets: Floats
    hidden: int
    particles: int
    iterations: int

    @property
    def weight_count(self) -> int:
        return NetworkShape(self.inputs.shape[1], self.hidden, 1).weight_count

    def build_loss(self) -> Callable[[Floats], float]:
        """Return one particle's mean squared error function, on inputs of ±1 and targets of 0…1."""
        inputs = 2 * (self.inputs - self.inputs.min(axis=0)) / np.ptp(self.inputs, axis=0) - 1
        targets = (self.targets - self.targets.min()) / np.ptp(self.targets)
        hidden, cut = self.hidden, self.hidden * inputs.shape[1]

        def compute_error(weights: Floats) -> float:
            totals = inputs @ weights[:cut].reshape(-1, hidden) + weights[cut : cut + hidden]
            outputs = np.tanh(totals) @ weights[cut + hidden : -1] + weights[-1]
            return float(np.mean((outputs - targets) ** 2))

        return compute_error


@contextlib.contextmanager
def isolate_peer(seed: int) -> Iterator[None]:
    """Seed a peer and keep it from changing the process.

    All three draw from numpy's global generator. pyrenn prints, pyswarms takes over logging to
    write a report.log, and scikit-opt sets how every later child process starts.
    """
    np.random.seed(seed)  # noqa: NPY002
    with (
        contextlib.redirect_stdout(io.StringIO()),
        mock.patch("logging.config.dictConfig"),
        mock.patch("multiprocessing.set_start_method"),
    ):
        yield


def run_pyswarms(task: SwarmTask, seed: int) -> float:
    """Return pyswarms' final error, given our bounds, acceleration and inertia schedule."""
    loss, bound = task.build_loss(), np.full(task.weight_count, MAX_WEIGHT)
    with isolate_peer(seed):
        swarm = GlobalBestPSO(
            task.particles,
            task.weight_count,
            {"c1": Recipe.pull, "c2": Recipe.pull, "w": Recipe.inertia_start},
            bounds=(-bound, bound),
            oh_strategy={"w": "lin_variation"},
            velocity_clamp=(-MAX_VELOCITY, MAX_VELOCITY),
        )
        error, _ = swarm.optimize(
            lambda positions: np.array([loss(position) for position in positions]),
            task.iterations,
            verbose=False,
        )
    return float(error)


def run_scikit_opt(task: SwarmTask, seed: int) -> float:
    """Return scikit-opt's final error. Its inertia is fixed, at the mean of our schedule."""
    with isolate_peer(seed):
        swarm = PSO(
            task.build_loss(),
            task.weight_count,
            pop=task.particles,
            max_iter=task.iterations,
            lb=-MAX_WEIGHT,
            ub=MAX_WEIGHT,
            w=(Recipe.inertia_start + Recipe.inertia_end) / 2,
            c1=Recipe.pull,
            c2=Recipe.pull,
        )
        return float(swarm.run()[1].item())


def run_pyrenn(inputs: Floats, targets: Floats, hidden: int, epochs: int, seed: int) -> int:
    """Train by pyrenn's Levenberg-Marquardt, and return how many epochs it ran."""
    with isolate_peer(seed):
        network = pyrenn.CreateNN([inputs.shape[1], hidden, 1])
        return len(pyrenn.train_LM(inputs.T, targets, network, k_max=epochs)["ErrorHistory"])
