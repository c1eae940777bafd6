"""The group figures that a teacher's report may disclose."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from grading.calculation.breakdown import UNIVERSITY
from grading.models import Result

MIN_OTHER_TEACHERS = 5  # in a smaller group, a mean or a rank discloses a colleague's score


class GroupRank(NamedTuple):
    rank: int | None
    size: int
    group: str


@dataclass(frozen=True)
class ComparisonGroup:
    name: str
    statistics: dict[str, Any]

    def get_indicator_means(
        self, assignment_id: int, own_means: Sequence[float | None]
    ) -> list[float | None]:
        """Return the group's mean of each indicator, or None where too few others have one."""
        rating_set = self.statistics["rating_sets"][str(assignment_id)]
        columns = zip(rating_set["means"], rating_set["sizes"], own_means, strict=True)
        return [
            mean if size - (own_mean is not None) >= MIN_OTHER_TEACHERS else None
            for mean, size, own_mean in columns
        ]


def get_comparison_group(result: Result) -> ComparisonGroup | None:
    """Return the teacher's college or else the university, if it is large enough.

    A report never shows both, because their difference could disclose a few colleagues' scores.
    """
    statistics = result.version.group_statistics
    if result.college and get_disclosable_size(result, str(result.college_id)):
        return ComparisonGroup(result.college.name, statistics[str(result.college_id)])
    if get_disclosable_size(result, UNIVERSITY):
        return ComparisonGroup(_("University"), statistics[UNIVERSITY])
    return None


def get_group_rank(result: Result) -> GroupRank | None:
    """Return the teacher's rank in the rule's ranking group, if that is large enough."""
    in_college = result.version.rule.group == "college" and result.college is not None
    size = get_disclosable_size(result, str(result.college_id) if in_college else UNIVERSITY)
    if not (size and result.rank):
        return None
    if in_college:
        return GroupRank(result.college_rank, size, str(result.college))
    return GroupRank(result.rank, size, _("University"))


def get_disclosable_size(result: Result, group_key: str) -> int | None:
    """Return a group's size, or None if it has too few members besides this teacher."""
    size: int = result.version.group_statistics.get(group_key, {}).get("size", 0)
    return size if size - (result.score is not None) >= MIN_OTHER_TEACHERS else None
