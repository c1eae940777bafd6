"""Summary figures for groups of teachers or classes, and which of them may be disclosed."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from grading.calculation.serialization import to_json_floats
from numerics.arrays import Floats, Ints
from numerics.grades import find_bands, round_half_up


@dataclass(frozen=True)
class ScoredRows:
    """Arrays with a row for each teacher, or for each teacher and class. NaN is a missing value."""

    teacher_id: Ints
    college_id: Ints
    """0 for a teacher without a college."""
    grade: Ints
    """The teacher's grade as an index into the rule's grades, or -1."""
    score: Floats
    responses: Ints
    response_rate: Floats
    means: Floats
    """A column for each indicator of each scheme."""

    def select_rows(self, mask: NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, field.name)[mask] for field in fields(self)))


@dataclass(frozen=True)
class GroupFigures:
    teacher_count: int
    """The number of teachers with a score."""
    scored_count: int
    """The number of rows with a score."""
    response_count: int
    response_rate: float | None
    mean_score: float | None
    grade_counts: list[int]
    indicator_means: list[float | None]

    @property
    def grade_shares(self) -> list[float]:
        total = sum(self.grade_counts)
        return [count / total for count in self.grade_counts] if total else []


def summarize_groups(rows: ScoredRows, keys: Ints, grade_count: int) -> dict[int, GroupFigures]:
    """Return the figures of each distinct value in `keys`, which has a group key for each row.

    A mean is unweighted over the rows. A teacher's grade counts once in each of their groups.
    """
    group_keys, groups = np.unique(keys, return_inverse=True)
    size = len(group_keys)

    def compute_means(values: Floats) -> Floats:
        counts = np.bincount(groups, ~np.isnan(values), size)
        totals = np.bincount(groups, np.where(np.isnan(values), 0, values), size)
        return np.asarray(totals / np.where(counts, counts, np.nan))

    is_scored = ~np.isnan(rows.score)
    memberships = rows.teacher_id * size + groups
    first_rows = np.unique(memberships, return_index=True)[1]
    graded_rows = first_rows[rows.grade[first_rows] >= 0]
    grade_counts = np.zeros((size, grade_count), dtype=int)
    np.add.at(grade_counts, (groups[graded_rows], rows.grade[graded_rows]), 1)
    indicator_means = np.array([compute_means(column) for column in rows.means.T])
    columns = (
        np.bincount(np.unique(memberships[is_scored]) % max(size, 1), minlength=size).tolist(),
        np.bincount(groups[is_scored], minlength=size).tolist(),
        np.bincount(groups, rows.responses, size).astype(int).tolist(),
        to_json_floats(compute_means(rows.response_rate)),
        to_json_floats(round_half_up(compute_means(rows.score))),
        grade_counts.tolist(),
        to_json_floats(round_half_up(indicator_means.reshape(rows.means.shape[1], size).T)),
    )
    return dict(zip(group_keys.tolist(), map(GroupFigures, *columns, strict=True), strict=True))


def find_withheld_groups(
    groups: Mapping[int, GroupFigures],
    is_safe: Callable[[list[GroupFigures]], bool],
    withheld_keys: Collection[int] = (),
) -> set[int]:
    """Return `withheld_keys`, the keys of unsafe `groups`, and the complementary suppressions.

    `groups` are disjoint, and `is_safe` says whether the pooled figures of some may be disclosed.
    Subtracting the disclosed groups from the total gives the pooled figures of the withheld ones,
    so the smallest others are withheld too until that pool is safe.
    """
    withheld = {
        key for key, group in groups.items() if key in withheld_keys or not is_safe([group])
    }
    for key in sorted(groups, key=lambda key: (groups[key].teacher_count, key)):
        pool = [groups[withheld_key] for withheld_key in withheld]
        if is_safe(pool) or not any(group.teacher_count or group.grade_shares for group in pool):
            break
        withheld.add(key)
    return withheld


def count_by_band(scores: Floats, minimums: Collection[float]) -> list[int]:
    """Count the `scores` that reach each of the descending `minimums` first, then the rest."""
    bands = find_bands(scores, list(minimums))
    return [int(count) for count in np.bincount(bands[bands >= 0], minlength=len(minimums) + 1)]
