"""The colours and the number format that all charts share."""

from collections.abc import Iterable, Sequence
from itertools import cycle

type OptionalNumbers = Sequence[float | None]

PALETTE = ["#1d5c8f", "#b0561a", "#2f7d5b", "#7a5aa6", "#6b7580", "#b3352f"]
GREY = PALETTE[4]


def assign_colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(names, cycle(PALETTE)))


def format_value(value: float | None) -> str:
    """Return `value` with at most two decimals, or two significant digits if it is below 1."""
    if value is None:
        return ""
    return f"{value:.2g}" if abs(value) < 1 else f"{value:.2f}".rstrip("0").rstrip(".")
