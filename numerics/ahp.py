"""The analytic hierarchy process: weights from pairwise judgments.

Cell [i, j] of a matrix says how far item i outweighs item j. NaN is a judgment not given.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from numerics.arrays import Floats, Mask

METHODS = ("eigen", "geometric", "column")
INCOMPLETE_METHOD = "log-least-squares"
"""The method used for any matrix with a missing judgment, whichever was requested."""

# fmt: off
RANDOM_INDEX = {
    "saaty-1980": (
        0, 0, 0.58, 0.90, 1.12, 1.24, 1.32, 1.41, 1.45, 1.49, 1.51, 1.48, 1.56, 1.57, 1.59,
    ),
    "saaty-2005": (
        0, 0, 0.52, 0.89, 1.11, 1.25, 1.35, 1.40, 1.45, 1.49, 1.52, 1.54, 1.56, 1.58, 1.59,
    ),
    "donegan-dodd": (
        0, 0, 0.4914, 0.8286, 1.0591, 1.1797, 1.2519, 1.3171,
        1.3733, 1.4055, 1.4213, 1.4497, 1.4643, 1.4822, 1.4969,
    ),
}
"""The mean CI of random matrices of 1, 2, 3, ... items, by the table's authors."""
# fmt: on

MAX_ITEMS = 15  # where the tables of the random index end
SCALE = (*(1 / k for k in range(9, 1, -1)), *map(float, range(1, 10)))
CR_LIMIT = 0.10  # Saaty's convention: a tenth of the inconsistency of random judgments
MAX_HINTS = 3  # an expert seldom reconsiders more judgments at once
RECIPROCAL_TOLERANCE = 0.01  # the maximum error of a reciprocal truncated to two decimals

# 1/2 ... 1/9, truncated or rounded to two or more decimals.
_TYPED_FRACTIONS = {
    math.floor(10**decimals / k + rounding_offset) / 10**decimals: 1 / k
    for k in range(2, 10)
    for decimals in range(2, 16)
    for rounding_offset in (0, 0.5)
}


class MatrixError(ValueError):
    """The matrix cannot yield weights. Subclasses give the cause."""


class MatrixSizeError(MatrixError):
    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(f"matrix must be square with 1 to {MAX_ITEMS} items, got shape {shape}")
        self.shape = shape


class OffScaleJudgmentError(MatrixError):
    def __init__(self, cells: list[tuple[int, int]]) -> None:
        super().__init__(f"cells {cells} are not between 1/9 and 9")
        self.cells = cells


class ReciprocityError(MatrixError):
    """Cells (i, j) and (j, i) are not reciprocal. A pair (i, i) is a diagonal cell that isn't 1."""

    def __init__(self, pairs: list[tuple[int, int]]) -> None:
        super().__init__(f"cells {pairs} are not reciprocals of their opposite cells")
        self.pairs = pairs


class DisconnectedMatrixError(MatrixError):
    """No chain of judgments leads from one of `groups` to another."""

    def __init__(self, groups: list[list[int]]) -> None:
        super().__init__(f"no judgment connects the item groups {groups}")
        self.groups = groups


class NoConsistentMatrixError(ValueError):
    """No expert's matrix is consistent, so none can be combined."""


@dataclass(frozen=True)
class Priorities:
    weights: Floats
    lambda_max: float
    ci: float
    cr: float
    consistent: bool
    method: str
    random_index: str


@dataclass(frozen=True)
class ConsistencyHint:
    """Changing one judgment from `given` to `suggested` would bring the matrix to `cr`."""

    row: int
    column: int
    given: float
    suggested: float
    cr: float


@dataclass(frozen=True)
class Consensus:
    matrix: Floats
    included: list[int]
    """Indexes of the consistent matrices, which are the ones combined."""
    agreement: float | None
    """The mean of Σ min(w, w′) over all pairs of experts. None for one expert."""


def complete_reciprocals(entered: ArrayLike) -> Floats:
    """Return the reciprocal matrix, with blanks filled from opposite cells and 0.33 read as 1/3."""
    cells = np.vectorize(lambda cell: _TYPED_FRACTIONS.get(cell, cell))(_to_square_matrix(entered))
    if off_scale := _find_cells((cells < SCALE[0]) | (cells > SCALE[-1])):
        raise OffScaleJudgmentError(off_scale)
    larger, smaller = np.maximum(cells, cells.T), np.minimum(cells, cells.T)
    if pairs := _find_cells(np.triu(np.abs(smaller - 1 / larger) >= RECIPROCAL_TOLERANCE)):
        raise ReciprocityError(pairs)
    # Of two opposite cells the larger has lost less to rounding.
    matrix: Floats = np.where(np.isnan(cells) | (cells < cells.T), 1 / cells.T, cells)
    matrix[cells == cells.T] = 1
    np.fill_diagonal(matrix, 1)
    return matrix


def compute_priorities(
    matrix: ArrayLike, method: str = "eigen", random_index: str = "saaty-1980"
) -> Priorities:
    """Return the weights and consistency ratio of a reciprocal matrix."""
    if method not in METHODS:
        raise ValueError(f"method must be one of {METHODS}, got {method!r}")
    judgments = _validate_matrix(matrix)
    size = len(judgments)
    if np.isnan(judgments).any():
        method, weights = INCOMPLETE_METHOD, _solve_log_least_squares(judgments)
        judgments = np.where(np.isnan(judgments), np.outer(weights, 1 / weights), judgments)
    else:
        weights = _compute_weights(judgments, method)
    weights = weights / weights.sum()
    # For the principal eigenvector this mean is its eigenvalue. Only rounding takes it below n.
    lambda_max = max(float(np.mean(judgments @ weights / weights)), float(size))
    ci = (lambda_max - size) / (size - 1) if size > 2 else 0.0
    cr = ci / RANDOM_INDEX[random_index][size - 1] if size > 2 else 0.0
    return Priorities(weights, lambda_max, ci, cr, cr < CR_LIMIT, method, random_index)


def suggest_changes(
    matrix: ArrayLike, method: str = "eigen", random_index: str = "saaty-1980"
) -> list[ConsistencyHint]:
    """Return the single-judgment changes that lower an inconsistent matrix's CR most."""
    judgments = _validate_matrix(matrix)
    current = compute_priorities(judgments, method, random_index)
    if current.consistent:
        return []
    hints = []
    for row, column in _find_cells(np.triu(~np.isnan(judgments), 1)):
        given = float(judgments[row, column])
        try:
            suggested = _infer_judgment(judgments, row, column)
        except DisconnectedMatrixError:
            continue  # the only judgment linking two groups cannot be inconsistent
        cr = compute_priorities(
            _replace_judgment(judgments, row, column, suggested), method, random_index
        ).cr
        if cr < current.cr and not math.isclose(suggested, given):
            hints.append(ConsistencyHint(row, column, given, suggested, cr))
    return sorted(hints, key=lambda hint: hint.cr)[:MAX_HINTS]


def combine_matrices(
    matrices: Sequence[ArrayLike], method: str = "eigen", random_index: str = "saaty-1980"
) -> Consensus:
    """Return the element-wise geometric mean of the consistent matrices."""
    experts = [compute_priorities(matrix, method, random_index) for matrix in matrices]
    included = [index for index, expert in enumerate(experts) if expert.consistent]
    if not included:
        raise NoConsistentMatrixError("none of the matrices is consistent")
    logs = np.log([_to_square_matrix(matrices[index]) for index in included])
    with np.errstate(invalid="ignore"):  # a judgment that nobody gave stays missing
        matrix = np.exp(np.nansum(logs, axis=0) / (~np.isnan(logs)).sum(axis=0))
    overlaps = [
        np.minimum(experts[first].weights, experts[second].weights).sum()
        for first, second in combinations(included, 2)
    ]
    return Consensus(matrix, included, float(np.mean(overlaps)) if overlaps else None)


def compute_hierarchy_cr(weights: ArrayLike, level: Sequence[Priorities]) -> float:
    """Return the CR of one level's matrices, each weighted by its parent's global weight."""
    parents = np.asarray(weights, dtype=float)
    expected_ci = parents @ [
        RANDOM_INDEX[node.random_index][len(node.weights) - 1] for node in level
    ]
    return float(parents @ [node.ci for node in level] / expected_ci) if expected_ci else 0.0


def _to_square_matrix(matrix: ArrayLike) -> Floats:
    cells = np.asarray(matrix, dtype=float)
    if cells.ndim != 2 or not 1 <= cells.shape[0] == cells.shape[1] <= MAX_ITEMS:
        raise MatrixSizeError(cells.shape)
    return cells


def _validate_matrix(matrix: ArrayLike) -> Floats:
    cells = _to_square_matrix(matrix)
    if impossible := _find_cells((cells <= 0) | np.isinf(cells)):
        raise OffScaleJudgmentError(impossible)
    unmatched = ~np.isclose(cells, 1 / cells.T, equal_nan=True)
    if pairs := _find_cells(np.triu(unmatched)):
        raise ReciprocityError(pairs)
    return cells


def _find_cells(mask: Mask) -> list[tuple[int, int]]:
    return [(row, column) for row, column in np.argwhere(mask).tolist()]


def _compute_weights(matrix: Floats, method: str) -> Floats:
    if method == "geometric":
        return np.asarray(np.exp(np.log(matrix).mean(axis=1)))
    if method == "column":
        return np.asarray((matrix / matrix.sum(axis=0)).mean(axis=1))
    values, vectors = np.linalg.eig(matrix)
    return np.asarray(np.abs(vectors[:, values.real.argmax()]))


def _solve_log_least_squares(matrix: Floats) -> Floats:
    """Minimise the sum of (log a_ij - log w_i + log w_j)² over the judgments given."""
    given = ~np.isnan(matrix)
    if len(groups := _find_components(given)) > 1:
        raise DisconnectedMatrixError(groups)
    laplacian = np.diag(given.sum(axis=1)) - given
    # Adding 1 everywhere pins the logarithms' sum to zero, which makes the system regular.
    return np.asarray(np.exp(np.linalg.solve(laplacian + 1, np.nansum(np.log(matrix), axis=1))))


def _find_components(given: Mask) -> list[list[int]]:
    size = len(given)
    reachable = np.linalg.matrix_power(given | np.eye(size, dtype=bool), size)
    return [
        list(group) for group in sorted({tuple(np.flatnonzero(row).tolist()) for row in reachable})
    ]


def _replace_judgment(matrix: Floats, row: int, column: int, judgment: float) -> Floats:
    changed = matrix.copy()
    changed[row, column], changed[column, row] = judgment, 1 / judgment
    return changed


def _infer_judgment(matrix: Floats, row: int, column: int) -> float:
    weights = _solve_log_least_squares(_replace_judgment(matrix, row, column, math.nan))
    return min(SCALE, key=lambda value: abs(math.log(value * weights[column] / weights[row])))
