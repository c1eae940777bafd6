"""Progress reports of a training run. A callback cancels the run by raising."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

type TrainingStage = Literal["search", "swarm", "gradient", "solve", "refit", "compare"]


@dataclass(frozen=True)
class Progress:
    fraction: float
    """The completed fraction of the whole call, from 0 to 1. It never decreases."""
    stage: TrainingStage
    step: int
    """Counted from 1 within one fit; epochs follow on from the swarm's iterations."""
    error: float
    """Mean squared error on the training rows, with targets scaled to 0…1."""


type ProgressCallback = Callable[[Progress], object]


def scale_progress(
    watch: ProgressCallback | None, start: float, end: float, stage: TrainingStage | None = None
) -> ProgressCallback | None:
    """Return a callback that maps progress from 0…1 to `start`…`end` and passes it to `watch`."""
    if watch is None:
        return None

    def report_scaled(progress: Progress) -> None:
        fraction = end if progress.fraction == 1 else start + (end - start) * progress.fraction
        watch(Progress(fraction, stage or progress.stage, progress.step, progress.error))

    return report_scaled
