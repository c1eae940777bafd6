"""Display names of indicators, sources and AHP methods, and grade badge styles."""

from django.utils.translation import get_language, gettext
from django.utils.translation import gettext_lazy as _

from evaluation.calculation.sources import describe_source
from evaluation.calculation.tree import IndicatorNode
from evaluation.parsers.grades import get_standard_grade
from numerics import ahp

METHOD_LABELS = {
    "eigen": _("Principal eigenvector"),
    "geometric": _("Geometric means of the rows"),
    "column": _("Means of the normalised columns"),
    ahp.INCOMPLETE_METHOD: _("Logarithmic least squares"),
}
_BADGE_STYLES = {
    **dict.fromkeys(["excellent", "A"], "good"),
    **dict.fromkeys(["good", "B"], "info"),
    **dict.fromkeys(["pass", "E"], "warn"),
    "fail": "bad",
}


def get_grade_badge_style(grade: str) -> str:
    return _BADGE_STYLES.get(get_standard_grade(grade), "plain")


def get_source_label(source: str) -> str:
    return describe_source(source).render(gettext)


def get_node_name(node: IndicatorNode) -> str:
    return node.get_label(get_language() or "")


def get_child_names(group: IndicatorNode) -> list[str]:
    return [get_node_name(child) for child in group.children]


def format_node_path(root: IndicatorNode, key: str) -> str:
    """Return the names from the top level down to the node `key`, joined by an arrow."""
    return " › ".join(map(get_node_name, root.paths[key])) or gettext("Top level")
