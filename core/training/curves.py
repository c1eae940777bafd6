"""Recording the error curves of a fit in progress."""

from typing import Any

from numerics.learning import Progress

_MAX_POINTS_PER_STAGE = 200  # a chart cannot resolve more


class ErrorCurveRecorder:
    """Records one curve for each training stage, and downsamples it evenly as it grows."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._stages: dict[str, list[tuple[int, float]]] = {}
        self._strides: dict[str, int] = {}

    def record_progress(self, progress: Progress) -> None:
        if progress.stage not in {"swarm", "gradient"}:
            return
        points = self._stages.setdefault(progress.stage, [])
        stride = self._strides.setdefault(progress.stage, 1)
        if len(points) > 1 and points[-1][0] - points[-2][0] < stride:
            points.pop()  # the previous point was kept only because it was the latest
        points.append((progress.step, progress.error))
        if len(points) > _MAX_POINTS_PER_STAGE:
            points[:] = points[::2]
            self._strides[progress.stage] *= 2

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {"method": self._method, "stage": stage, "points": points}
            for stage, points in self._stages.items()
        ]
