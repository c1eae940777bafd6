"""The parts of a dashboard, which `templates/dashboard/section.html` renders."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from core.ui.charts import Figure


@dataclass(frozen=True)
class DashboardTile:
    label: str
    value: object
    url: str
    detail: str = ""
    progress: float | None = None
    """A fraction to draw as a bar."""
    needs_action: bool = False


class DashboardLink(NamedTuple):
    label: str
    url: str


class DashboardChart(NamedTuple):
    title: str
    figure: Figure
    url: str


class GradeShare(NamedTuple):
    grade: str
    teacher_count: int
    share: float
    url: str


class TermStep(NamedTuple):
    label: str
    url: str
    is_done: bool
    is_current: bool


@dataclass(frozen=True)
class DashboardSection:
    title: str
    tiles: Sequence[DashboardTile]
    links: Sequence[DashboardLink] = ()
    note: str = ""
    steps: Sequence[TermStep] = ()
    grade_shares: Sequence[GradeShare] = ()
    chart: DashboardChart | None = None
