"""Charts with an x and a y axis. Coordinates are percentages from the plot's top left corner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from core.ui.charts.axes import NumericAxis, choose_step, fit_axis, fit_logarithmic_axis
from core.ui.charts.palette import GREY, PALETTE, OptionalNumbers, assign_colours, format_value

_COLUMN_WIDTH = 0.7  # of a category's width
_MAX_CATEGORY_WIDTH = 25  # percent, so that a lone column does not fill the plot
_MAX_UNSCROLLED_CATEGORIES = 8
_CATEGORY_PIXELS = 52
_COMPARISON_COLOUR = "#b9c2cb"


class ChartColumn(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str
    value: str


class ChartPath(NamedTuple):
    commands: str
    colour: str
    style: Literal["line", "dotted", "markers", "scatter"]


class ChartLabel(NamedTuple):
    x: float
    y: float
    text: str


@dataclass(frozen=True)
class CartesianChart:
    """A plot over either `x_axis` or equally wide `categories`."""

    template_name: ClassVar[str] = "ui/charts/cartesian.html"

    y_axis: NumericAxis
    x_axis: NumericAxis | None = None
    categories: Sequence[str] = ()
    columns: Sequence[ChartColumn] = ()
    paths: Sequence[ChartPath] = ()
    labels: Sequence[ChartLabel] = ()
    legend: Mapping[str, str] = field(default_factory=dict)
    """The colour of each series, by its name."""
    height: int = 200

    @property
    def y_ticks(self) -> list[tuple[float, str]]:
        return [(round(100 - position, 2), label) for position, label in self.y_axis.ticks]

    @property
    def min_width(self) -> int:
        """The width in pixels below which the chart scrolls, so that categories stay legible."""
        count = len(self.categories)
        return _CATEGORY_PIXELS * count if count > _MAX_UNSCROLLED_CATEGORIES else 0


def build_column_chart(
    labels: Sequence[str], values: OptionalNumbers, *, y: str, colours: Sequence[str] | None = None
) -> CartesianChart:
    is_count = all(isinstance(value, int | None) for value in values)
    axis = fit_axis(y, [0, *values], min_step=1 if is_count else 0)
    colours = colours or [PALETTE[0]] * len(labels)
    width = _get_column_width(len(labels))
    columns = [
        _build_column(x - width / 2, width, value, axis, colour)
        for x, value, colour in zip(_locate_categories(len(labels)), values, colours, strict=True)
        if value is not None
    ]
    value_labels = [
        ChartLabel(round(column.x + width / 2, 2), column.y, column.value) for column in columns
    ]
    return CartesianChart(axis, categories=labels, columns=columns, labels=value_labels)


def build_grouped_column_chart(
    labels: Sequence[str], series: Mapping[str, OptionalNumbers], *, y: str
) -> CartesianChart:
    """Return the columns of the first series beside those of the others, which are grey."""
    axis = fit_axis(y, [0, 100, *(value for values in series.values() for value in values)])
    legend = {
        name: _COMPARISON_COLOUR if index else PALETTE[0] for index, name in enumerate(series)
    }
    width = _get_column_width(len(labels)) / len(series)
    columns = [
        _build_column(x + (index - len(series) / 2) * width, width, value, axis, legend[name])
        for index, (name, values) in enumerate(series.items())
        for x, value in zip(_locate_categories(len(labels)), values, strict=True)
        if value is not None
    ]
    return CartesianChart(axis, categories=labels, columns=columns, legend=legend)


def build_line_chart(
    series: Mapping[str, tuple[Sequence[float], OptionalNumbers]],
    *,
    x: str,
    y: str,
    log: bool = False,
) -> CartesianChart:
    x_axis = fit_axis(x, (value for values, _y in series.values() for value in values))
    all_y_values = (value for _x, values in series.values() for value in values)
    y_axis = (fit_logarithmic_axis if log else fit_axis)(y, all_y_values)
    legend = assign_colours(series)
    paths = [
        _build_path(map(x_axis.locate, x_values), y_values, y_axis, legend[name], "line")
        for name, (x_values, y_values) in series.items()
    ]
    return CartesianChart(y_axis, x_axis, paths=paths, legend=legend, height=240)


def build_parity_plot(
    x_values: Sequence[float], y_values: Sequence[float], *, x: str, y: str
) -> CartesianChart:
    """Return a scatter plot with the line y = x, on which equal measures lie."""
    x_axis, y_axis = (fit_axis(title, [*x_values, *y_values]) for title in (x, y))
    paths = [
        ChartPath("M0 100L100 0", GREY, "dotted"),
        _build_path(map(x_axis.locate, x_values), y_values, y_axis, PALETTE[0], "scatter"),
    ]
    return CartesianChart(y_axis, x_axis, paths=paths, height=240)


def build_trend_chart(points: Mapping[str, float | None], *, y: str) -> CartesianChart:
    """Return a labelled line. Its y axis spans at least 10, so that noise does not look steep."""
    values = list(points.values())
    known = [value for value in values if value is not None]
    low, high = min(known, default=0) - 5, max(known, default=0) + 5
    axis = NumericAxis(y, low, high, choose_step(high - low))
    return _build_labelled_line(list(points), values, axis, [], height=150)


def build_range_chart(
    labels: Sequence[str], ranges: Sequence[Sequence[float]], *, y: str, top: float
) -> CartesianChart:
    """Return a labelled line through each range's value. A range is (value, low, high)."""
    axis = NumericAxis(y, 0, top, choose_step(top))
    commands = "".join(
        f"M{x} {axis.locate_from_top(low)}V{axis.locate_from_top(high)}"
        for x, (_value, low, high) in zip(_locate_categories(len(labels)), ranges, strict=True)
    )
    bars = [ChartPath(commands, _COMPARISON_COLOUR, "markers")]
    return _build_labelled_line(labels, [row[0] for row in ranges], axis, bars, height=200)


def _build_labelled_line(
    categories: Sequence[str],
    values: OptionalNumbers,
    axis: NumericAxis,
    background: Sequence[ChartPath],
    height: int,
) -> CartesianChart:
    positions = _locate_categories(len(categories))
    paths = [
        *background,
        _build_path(positions, values, axis, PALETTE[0], "line"),
        _build_path(positions, values, axis, PALETTE[0], "markers"),
    ]
    labels = [
        ChartLabel(x, axis.locate_from_top(value), format_value(value))
        for x, value in zip(positions, values, strict=True)
        if value is not None
    ]
    return CartesianChart(axis, categories=categories, paths=paths, labels=labels, height=height)


def _locate_categories(count: int) -> list[float]:
    return [round(100 * (index + 0.5) / count, 2) for index in range(count)]


def _get_column_width(category_count: int) -> float:
    return _COLUMN_WIDTH * min(100 / max(category_count, 1), _MAX_CATEGORY_WIDTH)


def _build_column(
    x: float, width: float, value: float, axis: NumericAxis, colour: str
) -> ChartColumn:
    top, bottom = sorted([axis.locate_from_top(value), axis.locate_from_top(0)])
    height = round(bottom - top, 2)
    return ChartColumn(round(x, 2), top, round(width, 2), height, colour, format_value(value))


def _build_path(
    positions: Iterable[float],
    values: OptionalNumbers,
    axis: NumericAxis,
    colour: str,
    style: Literal["line", "markers", "scatter"],
) -> ChartPath:
    points = [
        f"{x:g} {axis.locate_from_top(value):g}"
        for x, value in zip(positions, values, strict=True)
        if value is not None
    ]
    if style == "line":
        return ChartPath(f"M{'L'.join(points)}" if points else "", colour, style)
    # A marker is a very short segment with round caps, which stays round at any plot width.
    return ChartPath("".join(f"M{point}h.01" for point in points), colour, style)
