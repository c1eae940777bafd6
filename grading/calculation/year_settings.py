"""The settings that a year has besides its `Rule`. The field names are stored as JSON keys."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class YearSettings:
    averaging: Literal["term", "source"] = "term"
    """Whether the terms' scores are averaged, or each source's scores before they are weighted."""
    lowered_grade_is_ceiling: bool = True
    """Whether a term's grade that the office lowered is the best possible grade for the year."""
    streak_years: int | None = None
    """A teacher with the top grade in this many preceding years is outside its share limit."""
    excluded_round_ids: Sequence[int] = field(default_factory=list)
