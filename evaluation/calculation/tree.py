"""A scheme's tree of indicators, as an immutable value. Only its leaves are rated."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

from core.i18n import N_, TextParameter, TranslatableText
from evaluation.parsers.schemes import Indicator

ROOT_KEY = ""  # no imported indicator can have this key


@dataclass(frozen=True)
class IndicatorNode:
    key: str
    """Unchanged by renaming and reweighting, because stored responses refer to leaves by key."""
    name: str
    weight: float = 1.0
    """The local weight. The weights of siblings sum to 1."""
    children: tuple[IndicatorNode, ...] = ()
    full_marks: float | None = None
    english: str = ""
    """The built-in indicators have an English name for English pages."""
    basis: Mapping[str, Any] | None = None
    """The judgments, method and statistics behind the children's weights, if AHP gave them."""

    def get_label(self, language: str) -> str:
        return self.english if self.english and language == "en" else self.name

    def describe_name(self) -> TextParameter:
        """Return the name for a stored message, which shows it in the reader's language."""
        if not self.english:
            return self.name
        # Translators: a precision of 0 omits a name. Show only `name`, which is Chinese.
        # xgettext: no-python-format
        text = N_("%(english)s%(name).0s")
        return TranslatableText(text, {"english": self.english, "name": self.name})

    def iter_paths(
        self, prefix: tuple[IndicatorNode, ...] = ()
    ) -> Iterator[tuple[IndicatorNode, ...]]:
        """Yield the path to each descendant, in pre-order."""
        for child in self.children:
            yield (*prefix, child)
            yield from child.iter_paths((*prefix, child))

    @property
    def leaves(self) -> list[IndicatorNode]:
        return [path[-1] for path in self.iter_paths() if not path[-1].children]

    @cached_property
    def paths(self) -> Mapping[str, tuple[IndicatorNode, ...]]:
        """The path to each node, by key. This node's own path is empty."""
        return {self.key: ()} | {path[-1].key: path for path in self.iter_paths()}

    @cached_property
    def nodes(self) -> Mapping[str, IndicatorNode]:
        """This node and its descendants, by key."""
        return {self.key: self} | {path[-1].key: path[-1] for path in self.iter_paths()}

    @property
    def depth(self) -> int:
        """The number of levels below this node."""
        return max(map(len, self.iter_paths()), default=0)

    @property
    def fingerprint(self) -> str:
        """A hash of this subtree, excluding this node's own weight."""
        return compute_fingerprint(replace(self, weight=1).to_json())

    def replace_node(self, node: IndicatorNode) -> IndicatorNode:
        """Return a copy of this tree with `node` in place of the node that has its key."""
        if node.key == self.key:
            return node
        return replace(self, children=tuple(child.replace_node(node) for child in self.children))

    @property
    def indicators(self) -> list[Indicator]:
        return self.list_indicators("")

    def list_indicators(self, language: str | None) -> list[Indicator]:
        """Return the leaves as indicators that messages and templates name in `language`."""
        return [
            Indicator(
                leaf.key,
                tuple(node.name for node in path),
                compute_global_weight(path),
                leaf.full_marks,
                tuple(node.get_label("en") for node in path) if leaf.english else (),
                language or "",
            )
            for path in self.iter_paths()
            if not (leaf := path[-1]).children
        ]

    def to_json(self) -> dict[str, Any]:
        attributes = asdict(replace(self, children=()))
        return attributes | {"children": [child.to_json() for child in self.children]}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> IndicatorNode:
        return cls(**{**stored, "children": tuple(map(cls.from_json, stored["children"]))})


def compute_fingerprint(value: object) -> str:
    """Return a short hash of a JSON value. Pages post it back to detect concurrent edits."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def compute_global_weight(path: Sequence[IndicatorNode]) -> float:
    return math.prod((node.weight for node in path), start=1.0)


def normalize_weights(siblings: Sequence[IndicatorNode]) -> tuple[IndicatorNode, ...]:
    """Rescale the weights to sum to 1. If all are 0, make them equal."""
    total = sum(node.weight for node in siblings)
    return tuple(
        replace(node, weight=node.weight / total if total else 1 / len(siblings))
        for node in siblings
    )


def build_tree(indicators: Sequence[Indicator]) -> IndicatorNode:
    """Return the tree whose leaves have the paths and global weights of `indicators`."""
    return IndicatorNode(ROOT_KEY, "", children=_build_children(indicators, 0))


def _build_children(indicators: Sequence[Indicator], depth: int) -> tuple[IndicatorNode, ...]:
    groups: dict[tuple[str, bool], list[Indicator]] = {}
    for indicator in indicators:
        is_leaf = len(indicator.path) == depth + 1
        groups.setdefault((indicator.path[depth], is_leaf), []).append(indicator)
    nodes = []
    for (name, is_leaf), members in groups.items():
        if is_leaf:
            nodes += [
                IndicatorNode(leaf.key, name, leaf.weight, full_marks=leaf.full_marks)
                for leaf in members
            ]
        else:
            weight = sum(member.weight for member in members)
            key = f"{members[0].key}^{depth}"
            nodes.append(IndicatorNode(key, name, weight, _build_children(members, depth + 1)))
    return normalize_weights(nodes)
