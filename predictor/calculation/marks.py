"""One class's marks, and what can be derived from them without a model."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Self

import numpy as np

from core.spreadsheets.book import BoolArray, FloatArray
from numerics.grades import round_half_up
from predictor.parsers.gradebook import MarkColumn, ParsedGradebook

MIN_NOT_DONE = 2  # one missed piece of work is not yet a pattern
NOT_DONE, EXCUSED = "not_done", "excused"
TRANSCRIPT_COLUMN = MarkColumn("transcript:forecast", "Start-of-term forecast", 100, is_count=True)
"""An input that no file has. Like a count it is not work, so a missing value is excused."""

type ColumnMatches = Mapping[str, tuple[str, str]]
"""Maps a column's key to the key and the header that replace its own."""
type Fingerprint = Mapping[str, float | str]
"""One student's marks by column key, with NOT_DONE or EXCUSED for a missing one."""


@dataclass(frozen=True, eq=False)
class ClassMarks:
    """A row per student. Values and results are percentages or counts, and NaN is missing."""

    columns: Sequence[MarkColumn]
    values: FloatArray
    excused: BoolArray
    exempt: BoolArray
    results: FloatArray
    target: MarkColumn | None = None
    weights: Mapping[str, float] = field(default_factory=dict)
    """The weights in `coursework`, by column key. A column without one has their mean."""
    transcript_forecasts: FloatArray | None = None
    """By student, the start-of-term forecast from the transcripts of earlier terms."""

    @classmethod
    def from_gradebook(cls, gradebook: ParsedGradebook) -> Self:
        return cls(
            gradebook.columns,
            gradebook.marks,
            gradebook.excused,
            np.array([student.exempt for student in gradebook.students], dtype=bool),
            gradebook.targets,
            gradebook.target,
        )

    def __len__(self) -> int:
        return len(self.values)

    def with_weights(self, weights: Mapping[str, float]) -> Self:
        return replace(self, weights=weights)

    def with_transcript_column(self) -> Self:
        """Return these marks with `transcript_forecasts` as a last column."""
        forecasts = self.transcript_forecasts
        column = np.full(len(self), np.nan) if forecasts is None else forecasts
        return replace(
            self,
            columns=[*self.columns, TRANSCRIPT_COLUMN],
            values=np.column_stack([self.values, column]),
            excused=np.column_stack([self.excused, np.isnan(column)]),
        )

    def select_rows(self, rows: BoolArray | list[int]) -> Self:
        forecasts = self.transcript_forecasts
        return replace(
            self,
            values=self.values[rows],
            excused=self.excused[rows],
            exempt=self.exempt[rows],
            results=self.results[rows],
            transcript_forecasts=None if forecasts is None else forecasts[rows],
        )

    def select_columns(self, keys: Sequence[str]) -> Self:
        index_by_key = {key: index for index, key in enumerate(self.keys)}
        indexes = [index_by_key[key] for key in keys]
        return replace(
            self,
            columns=[self.columns[index] for index in indexes],
            values=self.values[:, indexes],
            excused=self.excused[:, indexes],
        )

    def select_due_columns(self) -> Self:
        """Return the columns in which half the class has a mark, unless all of those are zero."""
        values = self.values[~self.exempt]
        due = (2 * (~np.isnan(values)).sum(axis=0) >= len(values)) & (values > 0).any(axis=0)
        return self.select_columns(
            [key for key, is_due in zip(self.keys, due, strict=True) if is_due]
        )

    def apply_matches(self, matches: ColumnMatches) -> Self:
        """Rename columns by `matches`. Those that get one key become the mean of their marks."""
        indexes_by_key = defaultdict(list)
        for index, column in enumerate(self.columns):
            indexes_by_key[matches.get(column.key, (column.key,))[0]].append(index)
        shape = len(self), len(indexes_by_key)
        values, excused, columns = np.empty(shape), np.empty(shape, bool), []
        for new_index, (key, indexes) in enumerate(indexes_by_key.items()):
            values[:, new_index] = compute_row_means(self.values[:, indexes])
            excused[:, new_index] = self.excused[:, indexes].all(axis=1)
            first = self.columns[indexes[0]]
            header = matches.get(first.key, (key, first.header))[1]
            columns.append(replace(first, key=key, header=header))
        return replace(self, columns=columns, values=values, excused=excused)

    def build_fingerprints(self) -> list[Fingerprint]:
        """Return each student's fingerprint. Compare two with `is_same_fingerprint`."""
        cells = self.values.round(4).astype(object)
        cells[self.not_done], cells[self.excused_gaps] = NOT_DONE, EXCUSED
        keys = self.keys
        return [dict(zip(keys, row, strict=True)) for row in cells.tolist()]

    @property
    def keys(self) -> list[str]:
        return [column.key for column in self.columns]

    @property
    def is_finished(self) -> bool:
        """Whether over half the results are in, and they are not a placeholder such as all 0."""
        results = self.results[~self.exempt]
        known = results[~np.isnan(results)]
        return bool(2 * len(known) > len(results) and np.ptp(known) > 0)

    @property
    def has_result(self) -> BoolArray:
        """By student, whether the target is filled in.

        In a gradebook that is not finished, a value that over half the class shares is a
        placeholder. In a class of one student, only 0 is.
        """
        is_known = np.asarray(~np.isnan(self.results))
        if self.is_finished or 2 * is_known[~self.exempt].sum() <= (~self.exempt).sum():
            return is_known
        return np.asarray((self.results > 0) & (len(self) == 1))

    @cached_property
    def is_work(self) -> BoolArray:
        """By column, whether it is work to hand in and not a plain count such as absences."""
        return np.array([not column.is_count for column in self.columns], dtype=bool)

    @cached_property
    def done(self) -> BoolArray:
        return np.asarray(~np.isnan(self.values) & self.is_work)

    @cached_property
    def not_done(self) -> BoolArray:
        return np.asarray(np.isnan(self.values) & ~self.excused & self.is_work)

    @cached_property
    def excused_gaps(self) -> BoolArray:
        """The missing values that a model must not count against a student."""
        return np.asarray(np.isnan(self.values) & ~self.not_done)

    @property
    def has_missing_work(self) -> BoolArray:
        """By student, whether half the work is not done, or some is not done and none is done."""
        not_done_counts = self.not_done.sum(axis=1)
        lacks_half = (not_done_counts >= MIN_NOT_DONE) & (2 * not_done_counts >= self.is_work.sum())
        return np.asarray(lacks_half | ((not_done_counts > 0) & ~self.done.any(axis=1)))

    @cached_property
    def coursework(self) -> FloatArray:
        """By student, the weighted mean of the unexcused work, with 0 for what is not done."""
        default = np.mean(list(self.weights.values()) or [1])
        weights = np.array([self.weights.get(key, default) for key in self.keys])
        weights = weights * (self.done | self.not_done)
        totals = weights.sum(axis=1)
        return np.asarray(
            np.nansum(weights * self.values, axis=1) / np.where(totals, totals, np.nan)
        )


def is_same_fingerprint(first: Fingerprint, second: Fingerprint) -> bool:
    """Return whether two fingerprints hold the same marks, even if columns were renamed."""
    if any(first[key] != second[key] for key in first.keys() & second.keys()):
        return False
    first_only, second_only = (
        Counter(mark for key, mark in own.items() if key not in other and mark != EXCUSED)
        for own, other in ((first, second), (second, first))
    )
    return first_only == second_only


def compute_row_means(values: FloatArray) -> FloatArray:
    """Return the mean of each row's known values, or NaN for a row that has none."""
    known_counts = (~np.isnan(values)).sum(axis=1)
    return np.asarray(np.nansum(values, axis=1) / np.where(known_counts, known_counts, np.nan))


@lru_cache(maxsize=4096)  # a course has few distinct marks, and converts each for many students
def convert_to_points(percent: float, full_marks: float) -> float:
    """Return `percent` of `full_marks`, rounded to one decimal as pages and mail show it."""
    return float(round_half_up(percent * full_marks / 100, 1))
