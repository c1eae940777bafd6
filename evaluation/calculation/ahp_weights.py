"""AHP weights from pairwise judgments, for the editor, the importer and `xuejian weights`."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from evaluation.calculation.tree import IndicatorNode, compute_global_weight
from numerics import ahp
from numerics.arrays import Floats

type Judgments = list[list[Any]]
"""A stored matrix: [row key, column key, value] per judged pair. Node keys are stable, so it stays
valid after renaming and reordering, and an indicator added later has no judgments."""


class AhpMethod(NamedTuple):
    name: str = "eigen"
    random_index: str = "saaty-1980"


@dataclass(frozen=True, eq=False)
class WeightDerivation:
    items: Sequence[str]
    matrix: Floats
    method: AhpMethod
    priorities: ahp.Priorities

    @property
    def weights(self) -> list[tuple[str, float]]:
        return list(zip(self.items, self.priorities.weights.tolist(), strict=True))

    @property
    def has_cr(self) -> bool:
        return _can_compute_cr(
            len(self.items), math.comb(len(self.items), 2) - self.missing_pair_count
        )

    @property
    def cr(self) -> str:
        return format_cr(self.priorities.cr) if self.has_cr else "—"

    @property
    def missing_pair_count(self) -> int:
        return int(np.isnan(self.matrix).sum()) // 2

    @property
    def hints(self) -> list[ahp.ConsistencyHint]:
        return ahp.suggest_changes(self.matrix, *self.method)

    def describe_hint(self, hint: ahp.ConsistencyHint) -> TranslatableText:
        text = N_("“%(one)s” against “%(other)s” is %(given)s. At %(fit)s, CR would be %(cr)s.")
        pair = {"one": self.items[hint.row], "other": self.items[hint.column]}
        values = {"given": format_judgment(hint.given), "fit": format_judgment(hint.suggested)}
        return TranslatableText(text, pair | values | {"cr": format_cr(hint.cr)})

    @property
    def inconsistency_message(self) -> TranslatableText:
        text = N_("CR is %(cr)s. Weights can be adopted only when it is under 0.10.")
        return TranslatableText(text, {"cr": self.cr})


def derive_weights(items: Sequence[str], matrix: Floats, method: AhpMethod) -> WeightDerivation:
    """Return the weights of `items`. Raise `InputError` if the judged pairs do not connect them."""
    try:
        return WeightDerivation(items, matrix, method, ahp.compute_priorities(matrix, *method))
    except ahp.DisconnectedMatrixError as error:
        first, second, *_ = (items[group[0]] for group in error.groups)
        text = N_("Judge more pairs: nothing links “%(one)s” to “%(other)s” yet.")
        raise InputError(
            [Problem(TranslatableText(text, {"one": first, "other": second}))]
        ) from None


def format_judgment(judgment: float) -> str:
    """Format `judgment` as "3" or "1/3", and NaN as an empty string."""
    if math.isnan(judgment):
        return ""
    return f"{judgment:.4g}" if round(judgment, 4) >= 1 else f"1/{1 / judgment:.4g}"


def format_cr(cr: float) -> str:
    """Format `cr` to three decimals, never rounding a passing value up to the limit."""
    return f"{min(cr, ahp.CR_LIMIT - 0.001) if cr < ahp.CR_LIMIT else cr:.3f}"


def supports_matrix(group: IndicatorNode) -> bool:
    return 2 <= len(group.children) <= ahp.MAX_ITEMS


def get_matrix_groups(root: IndicatorNode) -> dict[str, IndicatorNode]:
    """Return, by key, the nodes whose children a judgment matrix can compare."""
    return {key: node for key, node in root.nodes.items() if supports_matrix(node)}


def to_judgments(group: IndicatorNode, matrix: Floats) -> Judgments:
    return [
        [row_node.key, column_node.key, float(matrix[row, column])]
        for (row, row_node), (column, column_node) in combinations(enumerate(group.children), 2)
        if not math.isnan(matrix[row, column])
    ]


def to_matrix(group: IndicatorNode, judgments: Judgments) -> Floats:
    indexes = {child.key: index for index, child in enumerate(group.children)}
    matrix = np.where(np.eye(len(indexes)), 1.0, math.nan)
    for row_key, column_key, value in judgments:
        if row_key in indexes and column_key in indexes:
            row, column = indexes[row_key], indexes[column_key]
            matrix[row, column], matrix[column, row] = value, 1 / value
    return matrix


def apply_weights(
    group: IndicatorNode, derivation: WeightDerivation, expert_count: int = 0
) -> IndicatorNode:
    """Return `group` with the derived weights, and their judgments and method as its `basis`."""
    statistics = dict(vars(derivation.priorities))
    weights = statistics.pop("weights").tolist()
    basis = {
        "judgments": to_judgments(group, derivation.matrix),
        "method": list(derivation.method),
        "figures": statistics,
        "experts": expert_count,
    }
    children = tuple(
        replace(child, weight=weight) for child, weight in zip(group.children, weights, strict=True)
    )
    return replace(group, children=children, basis=basis)


def get_method(group: IndicatorNode) -> AhpMethod:
    return AhpMethod(*group.basis["method"]) if group.basis else AhpMethod()


def get_priorities(group: IndicatorNode) -> ahp.Priorities | None:
    """Return the stored AHP result of `group`, or None if its weights were entered directly."""
    weights = np.array([child.weight for child in group.children])
    return ahp.Priorities(weights, **group.basis["figures"]) if group.basis else None


def has_cr(group: IndicatorNode) -> bool:
    """Return whether the weights of `group` come from a matrix whose consistency was checked."""
    if not group.basis:
        return False
    return _can_compute_cr(len(group.children), len(group.basis["judgments"]))


def compute_level_crs(root: IndicatorNode) -> Iterator[tuple[int, float]]:
    """Yield (level, combined CR) for each level that has a matrix with a CR."""
    levels = defaultdict(list)
    for path in root.paths.values():
        group = path[-1] if path else root
        if has_cr(group) and (priorities := get_priorities(group)):
            levels[len(path) + 1].append((compute_global_weight(path), priorities))
    for level, matrices in sorted(levels.items()):
        weights, level_priorities = zip(*matrices, strict=True)
        yield level, ahp.compute_hierarchy_cr(weights, level_priorities)


def _can_compute_cr(item_count: int, pair_count: int) -> bool:
    # n - 1 connected pairs form a tree. With no cycle, any judgments at all would give CR = 0.
    return item_count == 2 or pair_count >= item_count
