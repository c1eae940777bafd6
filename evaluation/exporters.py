"""A scheme's tree as rows, for its workbook and for the outline on its page."""

from dataclasses import dataclass
from math import comb

from django.utils.translation import gettext as _

from evaluation.calculation import ahp_weights
from evaluation.calculation.tree import IndicatorNode, compute_global_weight
from evaluation.models.labels import METHOD_LABELS, format_node_path, get_node_name
from evaluation.parsers.schemes import MAX_LEVELS

_LEVEL_HEADERS = ("一级指标", "二级指标", "三级指标", "四级指标")


@dataclass(frozen=True)
class OutlineRow:
    node: IndicatorNode
    name: str
    level: int
    global_weight: float

    @property
    def can_subdivide(self) -> bool:
        return self.level < MAX_LEVELS

    @property
    def supports_matrix(self) -> bool:
        return ahp_weights.supports_matrix(self.node)

    @property
    def weight_source(self) -> str:
        """A description of how the weights of the node's children were obtained."""
        if not (self.node.basis and (priorities := ahp_weights.get_priorities(self.node))):
            return _("Weights entered directly") if len(self.node.children) > 1 else ""
        cr = ahp_weights.format_cr(priorities.cr) if ahp_weights.has_cr(self.node) else "—"
        parts = [f"CR {cr}", str(METHOD_LABELS[priorities.method]), f"RI {priorities.random_index}"]
        if missing_count := comb(len(self.node.children), 2) - len(self.node.basis["judgments"]):
            parts.append(_("Pairs not judged: %(count)s") % {"count": missing_count})
        if expert_count := self.node.basis["experts"]:
            parts.append(_("Experts: %(count)s") % {"count": expert_count})
        return " · ".join(parts)


def build_outline(root: IndicatorNode) -> list[OutlineRow]:
    descendants = (
        OutlineRow(path[-1], get_node_name(path[-1]), len(path), compute_global_weight(path))
        for path in root.iter_paths()
    )
    return [OutlineRow(root, _("Top level"), 0, 1), *descendants]


def build_scheme_table(root: IndicatorNode) -> tuple[list[str], list[list[object]]]:
    """Return the header and rows of a scheme file, with the untranslated indicator names."""
    depth = root.depth
    return [*_LEVEL_HEADERS[:depth], "权重", "满分"], [
        [*leaf.path, *[None] * (depth - len(leaf.path)), leaf.weight, leaf.full_marks]
        for leaf in root.indicators
    ]


def describe_weight_sources(root: IndicatorNode) -> list[tuple[str, str]]:
    return [
        (format_node_path(root, row.node.key), row.weight_source)
        for row in build_outline(root)
        if row.weight_source
    ]
