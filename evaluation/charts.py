"""The chart of a scheme."""

from core.ui import charts
from evaluation.calculation.tree import IndicatorNode, compute_global_weight
from evaluation.models.labels import get_node_name

_LABEL_HEIGHT = 20  # pixels that a label needs
_MIN_HEIGHT, _MAX_HEIGHT = 240, 1400


def build_weight_chart(root: IndicatorNode) -> charts.Figure:
    """Return an icicle chart in which each box's height is its node's global weight."""
    weights = {key: compute_global_weight(path) for key, path in root.paths.items()}
    colours = {root.key: charts.GREY} | {
        key: charts.PALETTE[index % len(charts.PALETTE)]
        for index, branch in enumerate(root.children)
        for key in branch.nodes
    }

    def build_node(node: IndicatorNode, parent_weight: float) -> charts.IcicleNode:
        weight = weights[node.key]
        children = [build_node(child, weight) for child in node.children if weights[child.key]]
        label = f"{get_node_name(node)} {weight:.1%}"
        return charts.IcicleNode(label, weight / parent_weight, colours[node.key], children)

    required_height = _LABEL_HEIGHT / min(filter(None, weights.values()))
    return charts.IcicleChart(
        build_node(root, 1),
        height=round(min(max(required_height, _MIN_HEIGHT), _MAX_HEIGHT)),
        level_count=1 + max(map(len, root.paths.values())),
    )
