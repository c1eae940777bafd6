"""Detection of totals by their values, for when the header does not identify one."""

import numpy as np

from core.spreadsheets.book import FloatArray

MIN_ROWS_PER_COLUMN = 3  # with fewer, some weighted sum fits any column
MAX_ROUNDING_ERROR = 0.5  # points; rounding a total to whole points leaves 0.29
MIN_TARGET_RESIDUAL = 1  # points of a column's spread that only the target explains
MIN_SHARE = 0.05  # of a total, for the target and for the other marks together
_RIDGE = 1e-6  # keeps the covariance invertible with a constant column or an exact sum


def find_totals_containing_target(marks: FloatArray, targets: FloatArray) -> list[int]:
    """Return the indexes of the columns that are a weighted mean of the target and other marks."""
    matrix = np.column_stack([marks, targets])[~np.isnan(targets)]
    matrix[:, np.isnan(matrix).all(axis=0)] = 0  # work that was never set
    matrix = matrix[~np.isnan(matrix).any(axis=1)]
    if len(matrix) < MIN_ROWS_PER_COLUMN * matrix.shape[1]:
        return []
    residuals, weights = _regress_each_column(matrix)
    residuals_without_target, _ = _regress_each_column(matrix[:, :-1])
    is_exact = (residuals[:-1] <= MAX_ROUNDING_ERROR) & (
        residuals_without_target >= MIN_TARGET_RESIDUAL
    )
    shares = np.minimum(weights[:-1, -1], weights[:-1, :-1].sum(axis=1))
    return np.flatnonzero(is_exact & (shares >= MIN_SHARE)).tolist()


def _regress_each_column(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Regress each column on the others. Return its residual deviation and its row of weights.

    With P the inverse covariance, the residual is 1/√Pii and the weight of column j is -Pij/Pii.
    """
    identity = np.eye(matrix.shape[1])
    precision = np.linalg.inv(np.cov(matrix, rowvar=False) + _RIDGE * identity)
    diagonal = precision.diagonal()
    return 1 / np.sqrt(diagonal), identity - precision / diagonal[:, None]
