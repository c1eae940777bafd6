"""A fitted forecast model, with its held-out accuracy."""

from dataclasses import asdict, dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from numerics.arrays import Floats, Mask
from numerics.forecasting import scale_check
from numerics.forecasting.ensemble import Ensemble
from numerics.forecasting.intervals import ResidualDistribution


class Forecasts(NamedTuple):
    """Percentages, one per student. `low` and `high` bound an 80% prediction interval."""

    predicted: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True)
class HeldOutAccuracy:
    """Root mean squared errors, in points, on students not used for training."""

    rmse: float
    least_squares_rmse: float
    mean_rmse: float
    """The error of predicting the historical mean for everyone."""
    on_later_term: bool
    """True if measured on the latest terms, and False if by cross-validation."""
    actual: list[float]
    predicted: list[float]


@dataclass(frozen=True)
class Forecaster:
    input_names: list[str]
    student_count: int
    """The number of students in the training data."""
    accuracy: HeldOutAccuracy
    importance: list[float]
    """Permutation importance: per input, the increase in error when it is shuffled."""
    ensemble: Ensemble
    residuals: ResidualDistribution
    column_summaries: Floats

    @property
    def weights(self) -> dict[str, float]:
        """Each model's weight in the ensemble, largest first."""
        weights: dict[str, float] = {}
        for member in self.ensemble.members:
            weights[member.model] = weights.get(member.model, 0) + member.weight
        return dict(sorted(weights.items(), key=lambda item: -item[1]))

    def forecast(self, marks: ArrayLike, excused: ArrayLike) -> Forecasts:
        predicted = self.ensemble.predict(*self._validate_inputs(marks, excused))
        return Forecasts(predicted, *self.residuals.compute_interval(predicted))

    def chance_below(self, predicted: ArrayLike, threshold: ArrayLike) -> Floats:
        """Return the probability of a result below `threshold`, which may be per student."""
        return self.residuals.compute_probability_below(predicted, threshold)

    def compute_gains(self, marks: ArrayLike, excused: ArrayLike) -> Floats:
        """Return, by student and input, the forecast's increase if that mark were average."""
        return compute_gains(self.ensemble, *self._validate_inputs(marks, excused))

    def find_rescaled_columns(self, marks: ArrayLike) -> list[int]:
        """Return the indexes of inputs whose scale appears to differ from the training data's."""
        return scale_check.find_scale_mismatches(
            self.column_summaries, scale_check.summarize_columns(np.asarray(marks, dtype=float))
        )

    def to_json(self) -> dict[str, Any]:
        """Return the model as JSON values. The keys are stored, so they must not change."""
        return {
            "input_names": self.input_names,
            "students": self.student_count,
            "accuracy": asdict(self.accuracy),
            "importance": self.importance,
            "blend": self.ensemble.to_dict(),
            "doubt": {
                "misses": self.residuals.grid.tolist(),
                "chances": self.residuals.cdf.tolist(),
            },
            "landmarks": self.column_summaries.tolist(),
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            input_names=stored["input_names"],
            student_count=stored["students"],
            accuracy=HeldOutAccuracy(**stored["accuracy"]),
            importance=stored["importance"],
            ensemble=Ensemble.from_dict(stored["blend"]),
            residuals=ResidualDistribution(
                np.array(stored["doubt"]["misses"]), np.array(stored["doubt"]["chances"])
            ),
            column_summaries=np.array(stored["landmarks"]),
        )

    def _validate_inputs(self, marks: ArrayLike, excused: ArrayLike) -> tuple[Floats, Mask]:
        values, excused_mask = np.asarray(marks, dtype=float), np.asarray(excused, dtype=bool)
        if values.shape != excused_mask.shape or values.shape[1:] != (len(self.input_names),):
            raise ValueError(f"marks and excused must have a column for each of {self.input_names}")
        return values, excused_mask


def compute_gains(ensemble: Ensemble, marks: Floats, excused: Mask) -> Floats:
    """Return the forecast's increase by student and input. It is zero for an excused mark."""
    student_count, inputs = marks.shape
    # One call predicts the original marks and each variant, which is far faster than many.
    changed = np.eye(inputs + 1, inputs, k=-1, dtype=bool)[:, None]
    variants = np.where(changed, ensemble.encoding.input_means, marks).reshape(-1, inputs)
    predicted = ensemble.predict(variants, np.tile(excused, (inputs + 1, 1))).reshape(
        inputs + 1, student_count
    )
    gains = (predicted[1:] - predicted[0]).T
    return np.where(excused & np.isnan(marks), 0, gains)
