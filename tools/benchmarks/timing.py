"""Timers, and the result row of a benchmark."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Timing:
    """The time of one workload in Xuejian and in a peer, measured in the same run."""

    label: str
    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    target_ratio: float | None = None
    """The minimum ratio of the peer's time to ours."""
    target_seconds: float | None = None
    """The maximum time, in seconds."""
    other_targets: Mapping[str, bool] = field(default_factory=dict)
    """Further targets by description, with whether each was met."""
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return None if self.peer_seconds is None else self.peer_seconds / self.seconds

    @property
    def targets(self) -> dict[str, bool]:
        results = {}
        if self.target_ratio and self.ratio:
            results[f"{self.target_ratio:g}×"] = self.ratio >= self.target_ratio
        if self.target_seconds:
            results[format_duration(self.target_seconds)] = self.seconds <= self.target_seconds
        return results | dict(self.other_targets)


def format_duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def time_call[T](function: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return function(), time.perf_counter() - start


def measure_seconds(function: Callable[[], object], repeats: int = 1) -> float:
    """Return the minimum time of `repeats` calls, since other load only ever adds time."""
    return min(time_call(function)[1] for _ in range(repeats))
