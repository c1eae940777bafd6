"""The content of a report, independent of its file format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from core.ui.templatetags import format_percent


@dataclass(frozen=True)
class ReportTable:
    caption: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


@dataclass(frozen=True)
class ReportChart:
    """A chart of one series."""

    caption: str
    kind: Literal["column", "bar", "line"]
    series_name: str
    points: Sequence[tuple[str, float]]
    number_format: str = "0"


type ReportBlock = str | ReportTable | ReportChart
"""A string is a paragraph."""


@dataclass(frozen=True)
class ReportSection:
    heading: str
    blocks: Sequence[ReportBlock]


@dataclass(frozen=True)
class QualityReport:
    letterhead: str
    title: str
    subtitle: str
    sections: Sequence[ReportSection]
    issuer: str
    date: str


def format_score(score: float | None) -> str:
    return "—" if score is None else f"{score:.2f}"


def format_share(share: float | None) -> str:
    return format_percent(share, 1)
