"""Charts with a row of text for each item, laid out in HTML so that long labels wrap."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from core.ui.charts.palette import OptionalNumbers, format_value

_MAX_HEATMAP_OPACITY = 0.5  # keeps a cell's number legible


@dataclass(frozen=True)
class BarChart:
    template_name: ClassVar[str] = "ui/charts/bars.html"

    title: str
    rows: Sequence[tuple[str, float, str]]
    """Each bar's label, its length in percent of the longest, and its value."""


@dataclass(frozen=True)
class Heatmap:
    template_name: ClassVar[str] = "ui/charts/heatmap.html"

    headers: Sequence[str]
    rows: Sequence[tuple[str, Sequence[tuple[str, str]]]]
    """Each row's label, and the text and opacity of its cells."""


class IcicleNode(NamedTuple):
    label: str
    share: float
    """The node's height as a fraction of its parent's."""
    colour: str
    children: Sequence[IcicleNode]


@dataclass(frozen=True)
class IcicleChart:
    template_name: ClassVar[str] = "ui/charts/icicle.html"

    root: IcicleNode
    height: int
    level_count: int


def build_bar_chart(labels: Sequence[str], values: OptionalNumbers, *, x: str) -> BarChart:
    """Return horizontal bars, the first on top. A negative value has a number but no bar."""
    lengths = [max(value or 0, 0) for value in values]
    longest = max(lengths, default=0) or 1
    rows = [
        (label, round(100 * length / longest, 1), format_value(value))
        for label, length, value in zip(labels, lengths, values, strict=True)
    ]
    return BarChart(x, rows)


def build_heatmap(labels: Sequence[str], series: Mapping[str, OptionalNumbers]) -> Heatmap:
    """Return a heatmap with a row per label, a column per series, and the values in its cells."""
    known = [value for values in series.values() for value in values if value is not None]
    low = min(known, default=0)
    span = max(known, default=0) - low or 1

    def build_cell(value: float | None) -> tuple[str, str]:
        if value is None:
            return "", "0"
        return f"{value:.1f}", f"{_MAX_HEATMAP_OPACITY * (value - low) / span:.2f}"

    rows = [
        (label, [build_cell(value) for value in values])
        for label, *values in zip(labels, *series.values(), strict=True)
    ]
    return Heatmap(list(series), rows)
