"""Charts that the server renders as SVG and HTML with `{% chart figure description %}`.

Positions are percentages, so a chart fits any width while its text keeps its size.
"""

from core.ui.charts.cartesian import (
    CartesianChart,
    build_column_chart,
    build_grouped_column_chart,
    build_line_chart,
    build_parity_plot,
    build_range_chart,
    build_trend_chart,
)
from core.ui.charts.palette import GREY, PALETTE, OptionalNumbers
from core.ui.charts.radar import RadarChart, build_radar_chart
from core.ui.charts.tabular import (
    BarChart,
    Heatmap,
    IcicleChart,
    IcicleNode,
    build_bar_chart,
    build_heatmap,
)

type Figure = BarChart | CartesianChart | Heatmap | IcicleChart | RadarChart

__all__ = [
    "GREY",
    "PALETTE",
    "Figure",
    "IcicleChart",
    "IcicleNode",
    "OptionalNumbers",
    "build_bar_chart",
    "build_column_chart",
    "build_grouped_column_chart",
    "build_heatmap",
    "build_line_chart",
    "build_parity_plot",
    "build_radar_chart",
    "build_range_chart",
    "build_trend_chart",
]
