"""The hyperparameters of a network, as plain values."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

MODELS = ("bp", "pso-bp", "algebraic", "least-squares")
TRAINERS = ("bayesian", "momentum", "gradient")

CHOICES = {
    "model": MODELS,
    "trainer": TRAINERS,
    "activation": ("tanh", "logistic"),
    "output": ("linear", "logistic"),
    "scaling": ("common", "range"),
    "coding": ("order", "binary"),
}
MIN_VALUES = {"hidden": 1, "epochs": 0, "particles": 2, "iterations": 1, "seed": 0}
RANGES = {
    "goal": (0, math.inf),
    "rate": (1e-9, math.inf),
    "ridge": (0, math.inf),
    "variance": (0.01, 1),
    "pull": (0, 4),
    "inertia_start": (0, 1.5),
    "inertia_end": (0, 1.5),
    "mutation_start": (0, 1),
    "mutation_end": (0, 1),
    "held_out": (0.05, 0.5),
    "bound": (1e-6, 100),
}
CHOSEN_FROM_DATA = ("hidden", "ridge", "bound")


@dataclass(frozen=True)
class Recipe:
    """What to fit and how. It round-trips through `dataclasses.asdict`."""

    model: str = "bp"
    pca: bool = False
    hidden: int | None = None
    """None searches for the size, or gives an algebraic network a unit for each row."""
    trainer: str = "bayesian"
    epochs: int = 300
    goal: float = 1e-6
    """Stop at this mean squared error on targets scaled to 0…1; 1e-6 is 0.1% of their range."""
    particles: int = 40
    iterations: int = 100
    seed: int = 0

    activation: str = "tanh"
    output: str = "linear"
    scaling: str = "common"
    coding: str = "order"
    """How grades are encoded: by index (`order`), or for three grades, as `binary` codes."""
    variance: float = 0.85
    """The share of the variance that PCA keeps."""
    rate: float = 0.15
    """The fixed rate of `gradient`, and the first rate of `momentum`."""
    ridge: float | None = None
    """The algebraic network's penalty. None selects it by leave-one-out error."""
    pull: float = 1.5
    """The swarm's acceleration coefficients c₁ and c₂."""
    inertia_start: float = 0.9
    inertia_end: float = 0.4
    mutation_start: float = 0.0
    mutation_end: float = 0.0
    held_out: float = 0.2
    """The share of the groups that is set aside to assess the model."""
    bound: float | None = 3.0
    """The largest magnitude of a weight in the swarm. None is 1 / the number of inputs."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is None and name in CHOSEN_FROM_DATA:
                continue
            if requirement := _find_unmet_requirement(name, value):
                raise ValueError(f"{name} must be {requirement}, not {value!r}.")
        if self.model == "bp" and self.epochs == 0:
            raise ValueError("epochs must be at least 1 where there is no swarm.")

    @property
    def is_iterative(self) -> bool:
        return self.model in ("bp", "pso-bp")


def _find_unmet_requirement(name: str, value: object) -> str | None:
    """Return the requirement for setting `name` if `value` violates it, or else None."""
    if name in CHOICES and value not in CHOICES[name]:
        return "one of " + ", ".join(CHOICES[name])
    if name in MIN_VALUES:
        minimum = MIN_VALUES[name]
        if not (isinstance(value, Integral) and int(value) >= minimum):
            return f"a whole number of at least {minimum}"
    if name in RANGES:
        low, high = RANGES[name]
        if not (isinstance(value, Real) and low <= float(value) <= high):
            return f"a number from {low} to {high}"
    return None
