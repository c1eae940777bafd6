"""Training data and its validation."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from numerics.arrays import Floats, Indexes, Mask
from numerics.exceptions import Unlearnable, UnlearnableReason

MIN_ROWS = 10
"""Fewer would leave under two rows for assessment."""
MIN_GROUPS = 5
"""One to hold out, and enough left for every fold of the hidden-size search."""


@dataclass(frozen=True)
class Dataset:
    inputs: ArrayLike
    """An array of shape (rows, len(input_names)). NaN is a missing value."""
    targets: ArrayLike
    """A score for each row or, where there are `grades`, an index into them."""
    input_names: Sequence[str]
    groups: Sequence[Hashable] | None = None
    """Rows with the same label, such as one teacher's classes, stay on one side of any split."""
    grades: Sequence[str] | None = None
    """The grade names, best first."""


@dataclass(frozen=True)
class ValidatedDataset:
    """A validated dataset, sorted so that results do not depend on the input order."""

    inputs: Floats
    targets: Floats
    groups: Indexes
    input_names: tuple[str, ...]
    grades: tuple[str, ...] | None

    @classmethod
    def from_dataset(cls, dataset: Dataset) -> Self:
        inputs = np.asarray(dataset.inputs, dtype=float)
        targets = np.asarray(dataset.targets, dtype=float)
        _check_minimum(UnlearnableReason.TOO_FEW_ROWS, "rows", len(targets), MIN_ROWS)
        _check_shapes(dataset, inputs, targets)
        labels = np.zeros(len(targets), np.intp)
        if dataset.groups is not None:
            labels = np.unique([str(label) for label in dataset.groups], return_inverse=True)[1]
        order = np.lexsort((labels, targets, *inputs.T))
        groups = np.arange(len(order)) if dataset.groups is None else labels[order]
        _check_minimum(
            UnlearnableReason.TOO_FEW_GROUPS, "groups", int(groups.max()) + 1, MIN_GROUPS
        )
        _check_variance(inputs, targets)
        grades = None if dataset.grades is None else tuple(dataset.grades)
        return cls(inputs[order], targets[order], groups, tuple(dataset.input_names), grades)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, selection: Mask | Indexes) -> ValidatedDataset:
        parts = self.inputs[selection], self.targets[selection], self.groups[selection]
        return ValidatedDataset(*parts, self.input_names, self.grades)


def check_inputs(inputs: Floats, names: Sequence[str]) -> None:
    if inputs.ndim != 2 or inputs.shape[1] != len(names):
        raise ValueError(f"Expected rows of {len(names)} inputs, not the shape {inputs.shape}.")
    if np.isinf(inputs).any():
        raise ValueError("inputs contains an infinite value. Use NaN for a missing value.")


def _check_shapes(dataset: Dataset, inputs: Floats, targets: Floats) -> None:
    check_inputs(inputs, dataset.input_names)
    if targets.shape != (len(inputs),) or not np.isfinite(targets).all():
        raise ValueError("targets must hold one finite target for each row of inputs.")
    if dataset.groups is not None and len(dataset.groups) != len(inputs):
        raise ValueError("groups must hold one group label for each row of inputs.")
    if dataset.grades is not None and not np.isin(targets, range(len(dataset.grades))).all():
        raise ValueError("Each of targets must be an index into the grades.")


def _check_minimum(reason: UnlearnableReason, name: str, count: int, minimum: int) -> None:
    if count < minimum:
        raise Unlearnable(reason, {name: count, "needed": minimum})


def _check_variance(inputs: Floats, targets: Floats) -> None:
    if np.ptp(targets) == 0:
        raise Unlearnable(UnlearnableReason.CONSTANT_TARGET)
    if not (np.fmax.reduce(inputs) > np.fmin.reduce(inputs)).any():
        raise Unlearnable(UnlearnableReason.CONSTANT_INPUTS)
