"""A table of grades with minimum scores and share limits. The field names are JSON keys."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

from core.i18n import N_, TranslatableText
from evaluation.parsers.grades import GRADES
from grading.calculation.grades import NO_GRADE, get_standard_grade
from numerics.grades import FLOAT_TOLERANCE

MIN_GRADES, MAX_GRADES = 2, 6
MAX_GRADE_LENGTH = 20

type ShareRounding = Literal["down", "half-up", "up"]


class SettingError(NamedTuple):
    """`path` locates the setting as a rule file does, such as ("grades", 0, "max_share")."""

    path: tuple[str | int, ...]
    message: TranslatableText


@dataclass(frozen=True)
class GradeBand:
    name: str
    """A key of `GRADE_LABELS`, or the office's own name. Results store it as their grade."""
    min_score: float | None = None
    max_share: float | None = None
    """The limit on this grade and all better ones together, as a share of the group."""


@dataclass(frozen=True)
class GradeScale:
    bands: tuple[GradeBand, ...] = tuple(
        map(GradeBand, GRADES, (90, 80, 70, 60, None), strict=True)
    )
    """Best first."""
    share_rounding: ShareRounding = "down"
    allows_one_top_grade: bool = False
    """Whether a limit of 0 on the best grade is raised to 1."""

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(**{**stored, "bands": tuple(GradeBand(**band) for band in stored["bands"])})

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(band.name for band in self.bands)

    @property
    def min_scores(self) -> list[float]:
        """The minimum score of each grade but the last, with 0 where a grade has none."""
        return [band.min_score or 0 for band in self.bands[:-1]]

    @property
    def has_limits(self) -> bool:
        return any(band.max_share is not None for band in self.bands)

    def find_grade(self, name: str) -> str:
        """Return this scale's name for the grade `name`, or `name` if it has no such grade."""
        matches = (own for own in self.names if get_standard_grade(own) == get_standard_grade(name))
        return next(matches, name)

    def apply_ceiling(self, grade: str, ceiling: str) -> str:
        """Return the worse of `grade` and `ceiling`, or `grade` if either is not in this scale."""
        pair = grade, self.find_grade(ceiling)
        return max(pair, key=self.names.index) if {*pair} <= {*self.names} else grade

    def get_max_counts(self, group_size: int) -> list[int]:
        """Return, for each grade but the last, how many may have it or a better one."""
        counts = [
            group_size if band.max_share is None else self._round_count(band.max_share * group_size)
            for band in self.bands[:-1]
        ]
        if self.allows_one_top_grade:
            counts[0] = max(counts[0], 1)
        return counts

    def _round_count(self, count: float) -> int:
        # The tolerance absorbs float error: 0.29 * 100 is 28.999..., and 0.07 * 100 is 7.000...1.
        if self.share_rounding == "up":
            return math.ceil(count - FLOAT_TOLERANCE)
        return math.floor(count + FLOAT_TOLERANCE + 0.5 * (self.share_rounding == "half-up"))

    def find_errors(self) -> Iterator[SettingError]:
        if not MIN_GRADES <= len(self.bands) <= MAX_GRADES:
            yield SettingError(("grades",), TranslatableText(N_("Give two to six grades.")))
            return
        for index in range(len(self.bands)):
            for key, text in self._find_band_errors(index):
                yield SettingError(("grades", index, key), TranslatableText(text))

    def _find_band_errors(self, index: int) -> Iterator[tuple[str, str]]:
        band, better = self.bands[index], self.bands[:index]
        is_last = index == len(self.bands) - 1
        taken = {*NO_GRADE, *(get_standard_grade(other.name) for other in better)}
        if get_standard_grade(band.name) in taken:
            yield "name", N_("This name is already in use.")
        if is_last and band.min_score:
            yield "min_score", N_("The last grade takes everyone else, so it has no minimum score.")
        elif index == len(self.bands) - 2 and not band.min_score:
            yield "min_score", N_("Give this grade a minimum score above 0.")
        elif not is_last and any(_is_out_of_order(other, band) for other in better):
            yield "min_score", N_("The minimum scores must go from the highest down.")
        if band.max_share is None:
            return
        if index >= len(self.bands) - 2:
            text = N_("The last two grades take no share limit, so that only a score fails anyone.")
            yield "max_share", text
        elif any((other.max_share or 0) > band.max_share for other in better):
            text = N_("A limit includes all better grades, so it cannot be below theirs.")
            yield "max_share", text


def _is_out_of_order(better: GradeBand, worse: GradeBand) -> bool:
    """Return whether `worse` has the higher minimum score, or nobody could be given it."""
    if better.max_share is None:
        return (better.min_score or 0) <= (worse.min_score or 0)
    return better.min_score is not None and better.min_score < (worse.min_score or 0)
