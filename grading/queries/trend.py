"""A group's mean score in earlier terms."""

from grading.calculation.breakdown import UNIVERSITY
from grading.models import ResultVersion
from grading.queries.overview import list_earlier_versions
from numerics.grades import round_half_up

TREND_TERM_COUNT = 6


def get_earlier_means(
    version: ResultVersion, college_id: int | None, min_teacher_count: int = 1
) -> dict[str, float | None]:
    """Return the published means of a college, or else the university, by term, oldest first.

    A term with fewer than `min_teacher_count` scored teachers has None.
    """
    group_key = str(college_id) if college_id else UNIVERSITY
    means: dict[str, float | None] = {}
    rows = list_earlier_versions(version).values_list("round__term__code", "group_statistics")
    for term, statistics in rows.iterator(chunk_size=TREND_TERM_COUNT):
        group = statistics.get(group_key)
        has_mean = group and group["size"] >= min_teacher_count
        means.setdefault(term, float(round_half_up(group["mean"])) if has_mean else None)
        if len(means) == TREND_TERM_COUNT - 1:
            break
    return dict(reversed(means.items()))
