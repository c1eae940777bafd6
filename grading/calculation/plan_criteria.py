"""The criteria by which published results lead to an improvement plan."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

MAX_TERM_COUNT = 6


@dataclass(frozen=True)
class PlanCriteria:
    """The field names are stored as JSON keys."""

    uses_lowest_grade: bool = True
    bottom_percent: int = 10
    """The share of each college that counts as its bottom. 0 turns this criterion off."""
    term_count: int = 2
    """The number of consecutive terms that a teacher must be in that bottom."""


def find_bottom_teachers(ranks: Iterable[tuple[int, int, int]], percent: int) -> set[int]:
    """Return the teachers in the bottom `percent` of their college, rounded down.

    `ranks` has a (teacher, college, rank in the college) for each ranked teacher. Teachers who tie
    across the threshold are all left out.
    """
    by_college = defaultdict(list)
    for teacher, college, rank in ranks:
        by_college[college].append((rank, teacher))
    bottom: set[int] = set()
    for members in by_college.values():
        members.sort(reverse=True)
        threshold_rank, _teacher = members[len(members) * percent // 100]
        bottom.update(teacher for rank, teacher in members if rank > threshold_rank)
    return bottom
