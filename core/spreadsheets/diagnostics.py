"""The values in which a pipeline stage reports errors, notes and skipped rows."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from core.exceptions import Problem
from core.i18n import TranslatableText

MAX_LISTED_PROBLEMS = 2000  # more than anyone corrects by hand
MAX_PROBLEMS_PER_CAUSE = 500  # so that one cause cannot displace the others


@dataclass(frozen=True)
class CellErrors:
    """One cause in `count` cells, of which `problems` lists the first MAX_PROBLEMS_PER_CAUSE."""

    problems: tuple[Problem, ...]
    count: int


@dataclass(frozen=True)
class SkippedRows:
    reason: TranslatableText
    count: int


@dataclass(frozen=True)
class CellFormatter:
    """How the preview shows the cells of a table's `column`, as in "满意 → 80"."""

    column: Hashable
    format_cell: Callable[[str], str]


type Diagnostic = Problem | CellErrors | TranslatableText | SkippedRows | CellFormatter
"""A Problem or CellErrors makes the table invalid. A TranslatableText is a note for the preview."""
