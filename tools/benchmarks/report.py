"""Formatting of timings as Markdown."""

import os
import platform
from collections.abc import Iterable, Iterator
from importlib.metadata import distributions

from tools.benchmarks.timing import Timing, format_duration

_HEADERS = ("Work", "Xuejian", "Beside", "Its time", "Ratio", "Target", "Result", "Note")
_LIBRARIES = "django numpy openpyxl pandas pyrenn pyswarms python-calamine scikit-learn scikit-opt"


def describe_environment(seed: int) -> str:
    installed = {
        distribution.name.lower().replace("_", "-"): distribution.version
        for distribution in distributions()
    }
    versions = ", ".join(f"{name} {installed.get(name, 'absent')}" for name in _LIBRARIES.split())
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    return f"Seed {seed}. {machine}, Python {platform.python_version()}, {versions}."


def format_table(timings: Iterable[Timing]) -> Iterator[str]:
    yield _format_row(_HEADERS)
    yield _format_row("---" for _ in _HEADERS)
    for timing in timings:
        yield _format_row(_format_cells(timing))


def _format_cells(timing: Timing) -> list[str]:
    missed = [target for target, met in timing.targets.items() if not met]
    result = f"**missed** {', '.join(missed)}" if missed else "met"
    return [
        timing.label,
        format_duration(timing.seconds),
        timing.peer,
        format_duration(timing.peer_seconds) if timing.peer_seconds else "",
        f"{timing.ratio:.3g}×" if timing.ratio else "",
        ", ".join(timing.targets),
        result if timing.targets else "",
        timing.note,
    ]


def _format_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"
