"""The radar chart. Coordinates are percentages of the square around its outer ring."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from core.ui.charts.palette import OptionalNumbers, assign_colours

_AXIS_MAXIMUM = 100
_RING_STEP = 20
_LABEL_RADIUS = 1.05
_LABEL_ANCHOR_GAIN = 3  # a label leaves its centred position quickly, so that it clears the ring


class RadarSpoke(NamedTuple):
    label: str
    end: str
    """The spoke's outer end, as SVG coordinates."""
    label_style: str
    """The CSS that positions the label."""


@dataclass(frozen=True)
class RadarChart:
    template_name: ClassVar[str] = "ui/charts/radar.html"

    spokes: Sequence[RadarSpoke]
    rings: Sequence[tuple[int, float, float]]
    """Each ring's value, its radius, and the y coordinate of its top."""
    polygons: Sequence[tuple[str, str]]
    """Each series' points and colour."""
    legend: Mapping[str, str]


def build_radar_chart(
    labels: Sequence[str], series: Mapping[str, OptionalNumbers], *, axis_minimum: float
) -> RadarChart:
    """Return a radar chart up to 100. The first series is filled, and the others are dashed."""
    angles = [2 * math.pi * index / len(labels) for index in range(len(labels))]
    directions = [(math.sin(angle), -math.cos(angle)) for angle in angles]

    def scale(value: float) -> float:
        return (value - axis_minimum) / (_AXIS_MAXIMUM - axis_minimum)

    spokes = [
        RadarSpoke(label, _format_points([_locate(direction, 1)]), _format_label_style(direction))
        for label, direction in zip(labels, directions, strict=True)
    ]
    rings = [
        (value, round(50 * scale(value), 1), round(50 - 50 * scale(value), 1))
        for value in range(_AXIS_MAXIMUM, int(axis_minimum), -_RING_STEP)
    ]
    legend = assign_colours(series)
    polygons = [
        (
            _format_points(
                _locate(direction, scale(value))
                for direction, value in zip(directions, values, strict=True)
                if value is not None
            ),
            legend[name],
        )
        for name, values in series.items()
    ]
    return RadarChart(spokes, rings, polygons, legend)


def _locate(direction: tuple[float, float], radius: float) -> tuple[float, float]:
    return round(50 + 50 * radius * direction[0], 1), round(50 + 50 * radius * direction[1], 1)


def _format_label_style(direction: tuple[float, float]) -> str:
    """Return CSS that anchors a label beyond its spoke, and shifts it outwards by its own size."""
    left, top = _locate(direction, _LABEL_RADIUS)
    shift_x = round(50 * max(-1, min(1, _LABEL_ANCHOR_GAIN * direction[0])) - 50)
    shift_y = round(50 * direction[1] - 50)
    return f"left: {left}%; top: {top}%; translate: {shift_x}% {shift_y}%"


def _format_points(points: Iterable[tuple[float, float]]) -> str:
    return " ".join(f"{x:g},{y:g}" for x, y in points)
