"""Feature encoding: from marks with missing values to a model's inputs."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from numerics.arrays import Floats, Indexes, Mask
from numerics.forecasting.history import DECIMALS, History
from numerics.learning.imputation import Imputer
from numerics.networks.network import arrays_to_lists, lists_to_arrays

VIEW_COUNT = 2
"""Marks are encoded as z-scores, and as ranks, which are robust to outliers and skew."""
KNOT_COUNT = 21  # every twentieth quantile follows a distribution closely enough
EXTRAPOLATION_LIMIT = 2.0
"""How many standard deviations beyond the historical range a mark is extrapolated.

Without it, one absence where all past marks were 99 or 100 would dominate the forecast.
"""


@dataclass(frozen=True)
class FeatureEncoder:
    order: Indexes
    imputer: Imputer
    knots: Floats
    """Per input: quantiles of the marks, and their standardised ranks."""
    missing_work_std: float

    @classmethod
    def fit(cls, history: History) -> Self:
        order = history.compute_column_order()
        marks, missing_counts = (
            history.marks[:, order],
            _count_missing_work(history.marks, history.excused),
        )
        knots = np.array([_compute_rank_knots(column) for column in marks.T])
        # Where work is seldom missed, one piece would be many standard deviations.
        return cls(order, Imputer.fit(marks), knots, max(float(missing_counts.std()), 1.0))

    def encode_views(self, marks: Floats, excused: Mask) -> Floats:
        """Return features of shape (views, students, inputs + 1). The last counts missing work."""
        filled = self.imputer.impute(self._clip_extrapolation(marks[:, self.order].round(DECIMALS)))
        spreads = self.imputer.spreads
        scores = ((filled - self.imputer.means) / np.where(spreads > 0, spreads, np.inf)).T
        ranks = [
            np.interp(column, *knots) for column, knots in zip(filled.T, self.knots, strict=True)
        ]
        completion = -_count_missing_work(marks, excused) / self.missing_work_std
        return np.array([np.column_stack([*view, completion]) for view in (scores, ranks)])

    @property
    def input_means(self) -> Floats:
        """Each input's historical mean, in the caller's column order."""
        return self.imputer.means[self.order.argsort()]

    def to_dict(self) -> dict[str, Any]:
        return {
            "order": self.order.tolist(),
            "gaps": arrays_to_lists(self.imputer),
            "knots": self.knots.tolist(),
            "not_done_spread": self.missing_work_std,
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        imputer = Imputer(**lists_to_arrays(stored["gaps"]))
        order, knots = np.array(stored["order"]), np.array(stored["knots"])
        return cls(order, imputer, knots, stored["not_done_spread"])

    def _clip_extrapolation(self, marks: Floats) -> Floats:
        past, margin = self.knots[:, 0], EXTRAPOLATION_LIMIT * self.imputer.spreads
        return marks.clip(past[:, 0] - margin, past[:, -1] + margin)


def _count_missing_work(marks: Floats, excused: Mask) -> Floats:
    return np.asarray((np.isnan(marks) & ~excused).sum(axis=1), dtype=float)


def _compute_rank_knots(marks: Floats) -> Floats:
    known = np.sort(marks[~np.isnan(marks)])
    if not len(known):
        return np.zeros((2, KNOT_COUNT))
    knots = np.quantile(known, np.linspace(0, 1, KNOT_COUNT), method="nearest")
    mid_ranks = (known.searchsorted(knots) + known.searchsorted(knots, "right")) / (2 * len(known))
    return np.array([knots, (mid_ranks - 0.5) * np.sqrt(12)])  # unit variance, like the scores
