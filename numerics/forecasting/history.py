"""The training data of a forecast: past students' marks and their final results."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from numerics.arrays import Floats, Indexes, Mask

DECIMALS = 6
"""Marks are compared at this precision, so that 17.8 out of 20 is the same mark as 89%."""


@dataclass(frozen=True)
class History:
    marks: Floats
    """A row per student of percentages or plain counts. NaN is a missing mark."""
    excused: Mask
    """Which missing marks are excused. The other missing marks count as work not done."""
    targets: Floats
    """Results as percentages. A student with NaN is left out of training."""
    terms: Indexes
    """Each student's term, as numbers that increase with time."""
    input_names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Mask | Indexes) -> Self:
        return replace(
            self,
            marks=self.marks[rows],
            excused=self.excused[rows],
            targets=self.targets[rows],
            terms=self.terms[rows],
        )

    def to_canonical_order(self) -> History:
        """Return the students that have a target, in an order independent of the input order."""
        marks = np.asarray(self.marks, dtype=float).round(DECIMALS)
        excused = np.asarray(self.excused, dtype=bool) & np.isnan(marks)
        targets = np.asarray(self.targets, dtype=float).round(DECIMALS)
        terms = np.asarray(self.terms, dtype=np.intp)
        normalized = History(marks, excused, targets, terms, tuple(self.input_names))
        known = normalized[~np.isnan(targets)]
        columns = known.compute_column_order()
        keys = (*known.excused.T[columns], *known.marks.T[columns], known.terms, known.targets)
        return known[np.lexsort(keys)]

    def compute_column_order(self) -> Indexes:
        """Return an order of the inputs that depends on their marks, not on the file's layout."""
        columns = np.sort(np.nan_to_num(self.marks, nan=-1), axis=0).T.tolist()
        return np.array(sorted(range(len(columns)), key=columns.__getitem__), dtype=np.intp)
