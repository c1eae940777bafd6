"""The charts of the results page and of a teacher's report."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Count, QuerySet
from django.utils.translation import gettext as _

from core.campus.models import College, User
from core.ui import charts
from evaluation.models.labels import get_grade_badge_style, get_node_name
from grading.calculation.breakdown import UNIVERSITY
from grading.models import Result, ResultVersion
from grading.models.labels import get_grade_label
from grading.queries.comparison import MIN_OTHER_TEACHERS
from grading.queries.indicators import IndicatorRow, IndicatorSummary
from grading.queries.reports import TeacherReport

RADAR_AXIS_COUNTS = range(3, 13)  # fewer axes make no polygon, and more leave no room for labels
COLORS_BY_BADGE_STYLE = {
    "good": "#2f7d5b",
    "info": "#1d5c8f",
    "plain": "#6b7580",
    "warn": "#b7801a",
    "bad": "#b3352f",
}


def build_distribution_chart(results: QuerySet[Result], version: ResultVersion) -> charts.Figure:
    counts = dict(results.values_list("grade").annotate(Count("pk")))
    grades = list(dict.fromkeys([*version.rule.grades, *sorted(counts)]))
    return charts.build_column_chart(
        [get_grade_label(grade) for grade in grades],
        [counts.get(grade, 0) for grade in grades],
        y=_("Teachers"),
        colours=[COLORS_BY_BADGE_STYLE[get_grade_badge_style(grade)] for grade in grades],
    )


def build_heat_maps(
    version: ResultVersion, colleges: QuerySet[College], user: User
) -> list[tuple[str, charts.Figure]]:
    """Return each scheme's name and its indicator means in the university and in `colleges`."""
    names = {str(college.pk): college.name for college in colleges}
    # The difference between two states of the university's means isolates the teachers who
    # changed, so college staff see only one state: that of the first publication.
    if user.is_office or (names and version.is_public and not version.is_correction):
        names = {UNIVERSITY: _("University")} | names
    own_result = None if version.is_public else version.results.filter(teacher=user).first()
    heat_maps: list[tuple[str, charts.Figure]] = []
    for assignment_id in sorted(version.trees, key=int):
        tree = version.get_tree(assignment_id)
        statistics = {
            name: _get_statistics_without(own_result, version, group_key, assignment_id)
            for group_key, name in names.items()
            if group_key in version.group_statistics
        }
        if (
            names.get(UNIVERSITY) in statistics
            and not user.is_office
            and _allows_differencing(*statistics.values())
        ):
            del statistics[names[UNIVERSITY]]
        if means := {name: group["means"] for name, group in statistics.items()}:
            figure = charts.build_heatmap([get_node_name(leaf) for leaf in tree.leaves], means)
            heat_maps.append((get_node_name(tree), figure))
    return heat_maps


def build_indicator_chart(summary: IndicatorSummary) -> charts.Figure | None:
    """Return a radar chart of the deepest level of the tree that has a suitable number of nodes."""
    for depth in range(max(len(row.path) for row in summary.rows), 0, -1):
        axes: dict[tuple[str, ...], list[IndicatorRow]] = {}
        for row in summary.rows:
            axes.setdefault(row.path[:depth], []).append(row)
        if len(axes) in RADAR_AXIS_COUNTS:
            break
    else:
        return None
    series = {
        _("This teacher"): [
            _compute_weighted_mean((row.own_mean, row.weight) for row in rows)
            for rows in axes.values()
        ]
    }
    if summary.group_name:
        series[summary.group_name] = [
            _compute_weighted_mean((row.group_mean, row.weight) for row in rows)
            for rows in axes.values()
        ]
    values = [value for means in series.values() for value in means if value is not None]
    axis_minimum = max(0, min(values, default=0) // 10 * 10 - 20)
    return charts.build_radar_chart([path[-1] for path in axes], series, axis_minimum=axis_minimum)


def build_history_chart(report: TeacherReport) -> charts.Figure | None:
    """Return the teacher's scores up to this report, which may itself be unpublished."""
    round_ = report.result.version.round
    points: dict[str, float | None] = {
        f"{row.term_code} {row.round_name}".strip(): row.score
        for row in report.history
        if row.term_code <= round_.term.code and row.round_id != round_.pk and row.score is not None
    }
    if not points or report.result.score is None:
        return None
    points[f"{round_.term} {round_.name}".strip()] = report.result.score
    return charts.build_trend_chart(points, y=_("Score"))


def _get_statistics_without(
    result: Result | None, version: ResultVersion, group_key: str, assignment_id: str
) -> dict[str, Any]:
    """Return a group's indicator `means` and `sizes`, less the contribution of `result`."""
    statistics: dict[str, Any] = version.group_statistics[group_key]["rating_sets"][assignment_id]
    if not result or result.score is None or group_key not in {UNIVERSITY, str(result.college_id)}:
        return statistics
    means, sizes = list(statistics["means"]), list(statistics["sizes"])
    own_means = {str(item["assignment"]): item["means"] for item in result.breakdown["rating_sets"]}
    for index, own_mean in enumerate(own_means.get(assignment_id, ())):
        if own_mean is not None:
            total = means[index] * sizes[index] - own_mean
            sizes[index] -= 1
            means[index] = round(total / sizes[index], 4) if sizes[index] else None
    return {"means": means, "sizes": sizes}


def _allows_differencing(university: dict[str, Any], *colleges: dict[str, Any]) -> bool:
    """Return whether subtracting `colleges` from `university` would isolate a few teachers."""
    sizes = zip(university["sizes"], *(college["sizes"] for college in colleges), strict=True)
    return any(0 < total - sum(known) < MIN_OTHER_TEACHERS for total, *known in sizes)


def _compute_weighted_mean(pairs: Iterable[tuple[float | None, float]]) -> float | None:
    known = [(value, weight) for value, weight in pairs if value is not None]
    total = sum(weight for _value, weight in known)
    return round(sum(value * weight for value, weight in known) / total, 2) if total else None
