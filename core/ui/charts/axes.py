"""Numeric axes: their range, their ticks and the position of a value on them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

_MAX_INTERVAL_COUNT = 5


@dataclass(frozen=True)
class NumericAxis:
    """An axis from `low` to `high`, which are powers of ten's exponents if it is logarithmic."""

    title: str
    low: float
    high: float
    step: float
    is_logarithmic: bool = False

    def locate(self, value: float) -> float:
        """Return the distance of `value` from the low end, in percent of the axis."""
        if self.is_logarithmic:
            value = math.log10(value) if value > 0 else self.low
        return round(100 * (value - self.low) / (self.high - self.low), 2)

    def locate_from_top(self, value: float) -> float:
        return round(100 - self.locate(value), 2)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """The position, as `locate` gives it, and the label of each multiple of `step`."""
        first = math.ceil(round(self.low / self.step, 9))
        last = math.floor(round(self.high / self.step, 9))
        values = [index * self.step for index in range(first, last + 1)]
        if self.is_logarithmic:
            values = [10.0**exponent for exponent in values]
        return [(self.locate(value), f"{value:g}") for value in values]


def fit_axis(title: str, values: Iterable[float | None], *, min_step: float = 0) -> NumericAxis:
    """Return the axis that covers `values` and ends on multiples of a round step."""
    known = [value for value in values if value is not None] or [0]
    low, high = min(known), max(known)
    if math.isclose(low, high, abs_tol=1e-12):
        high = low + 1
    step = max(choose_step(high - low), min_step)
    return NumericAxis(title, math.floor(low / step) * step, math.ceil(high / step) * step, step)


def fit_logarithmic_axis(title: str, values: Iterable[float | None]) -> NumericAxis:
    exponents = [math.log10(value) for value in values if value and value > 0]
    axis = fit_axis(title, exponents, min_step=1)
    return NumericAxis(title, axis.low, axis.high, axis.step, is_logarithmic=True)


def choose_step(span: float) -> float:
    """Return the least of 1, 2 or 5 times a power of ten that divides `span` into few intervals."""
    minimum = span / _MAX_INTERVAL_COUNT
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= minimum)
