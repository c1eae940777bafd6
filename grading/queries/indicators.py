"""A teacher's indicator means under one scheme, beside those of a comparison group."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from evaluation.calculation.tree import IndicatorNode, compute_global_weight
from evaluation.models.labels import get_node_name
from grading.queries.comparison import ComparisonGroup

MAX_EXTREMES = 3


@dataclass(frozen=True)
class IndicatorRow:
    path: tuple[str, ...]
    weight: float
    own_mean: float | None
    group_mean: float | None
    counts: Sequence[int]
    """The number of answers at each level, from best to worst."""

    @property
    def name(self) -> str:
        return self.path[-1]


class IndicatorSummary:
    def __init__(
        self, tree: IndicatorNode, rating_set: Mapping[str, Any], group: ComparisonGroup | None
    ) -> None:
        own_means = rating_set["means"]
        group_means: list[float | None] = [None] * len(own_means)
        if group:
            group_means = group.get_indicator_means(rating_set["assignment"], own_means)
        paths = [path for path in tree.iter_paths() if not path[-1].children]
        self.scheme_name = get_node_name(tree)
        self.group_name = group.name if group and set(group_means) != {None} else ""
        self.rows = [
            IndicatorRow(
                tuple(map(get_node_name, path)),
                compute_global_weight(path),
                own_mean,
                group_mean,
                counts,
            )
            for path, own_mean, group_mean, counts in zip(
                paths, own_means, group_means, rating_set["counts"], strict=True
            )
        ]

    @cached_property
    def has_answers(self) -> bool:
        return any(any(row.counts) for row in self.rows)

    @property
    def strongest(self) -> list[IndicatorRow]:
        return self._ranked_rows[: self._extreme_count]

    @property
    def weakest(self) -> list[IndicatorRow]:
        return self._ranked_rows[::-1][: self._extreme_count]

    @cached_property
    def _ranked_rows(self) -> list[IndicatorRow]:
        rated = [row for row in self.rows if row.own_mean is not None]
        return sorted(rated, key=lambda row: -(row.own_mean or 0))

    @property
    def _extreme_count(self) -> int:
        if len({row.own_mean for row in self._ranked_rows}) < 2:
            return 0
        return min(MAX_EXTREMES, len(self._ranked_rows) // 2)
