"""The table of results that `xuejian grade` and `xuejian export` print."""

from decimal import Decimal
from typing import Any

HEADERS = (
    "teacher_id", "teacher_name", "classes", "responses", "score",
    "low", "high", "steady_score", "grade", "rank",
)  # fmt: skip


def build_row(teacher_id: str, name: str, result: Any) -> list[Any]:
    """Return the row of a `Result` or a `TeacherResult`. Without a score it has no numbers."""
    counts = [result.classes, result.responses] if result.score is not None else [None, None]
    scores = (result.score, result.low, result.high, result.steady_score)
    rounded = [None if score is None else Decimal(f"{score:.2f}") for score in scores]
    return [teacher_id, name, *counts, *rounded, result.grade, result.rank]


def sort_rows(rows: list[list[Any]]) -> list[list[Any]]:
    """Sort by rank and then by teacher, with unranked teachers last."""
    return sorted(rows, key=lambda row: (row[-1] is None, row[-1], row[0], row[1]))
