"""The group figures that college staff, and the readers of the quality report, may see.

Teachers outside a user's scope are summarized by college and in no other way. Overlapping groups,
such as job titles and courses, could be combined to isolate one teacher.
"""

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from core.campus.models import User
from grading.calculation.group_figures import GroupFigures, find_withheld_groups, summarize_groups
from grading.models import ResultVersion
from grading.queries.comparison import MIN_OTHER_TEACHERS
from grading.queries.version_figures import VersionFigures


def get_disclosed_colleges(
    version: ResultVersion, figures: VersionFigures, user: User
) -> dict[Hashable, GroupFigures | None]:
    """Return the figures of each other college by id, and the university's under the key None.

    A withheld group's value is None. Only the published version in effect is disclosed, since
    comparing two states of a draft would isolate the teachers who changed.
    """
    if not ResultVersion.objects.filter_in_effect().filter(pk=version.pk).exists():
        return {}
    teachers, grade_count = figures.teachers, len(version.rule.grades)
    others = summarize_groups(teachers, teachers.college_id, grade_count)
    others.pop(user.college_id or -1, None)
    if not others:
        return {}
    corrected = _find_colleges_with_few_corrections(version) & others.keys()
    withheld = find_withheld_groups(others, _has_enough_scores, corrected)
    without_grades = find_withheld_groups(others, _has_varied_grades, withheld)
    pool = list(others.values())
    disclosed: dict[Hashable, GroupFigures | None] = {
        key: None if key in withheld else _redact(group, has_grades=key not in without_grades)
        for key, group in others.items()
    }
    university = summarize_groups(teachers, np.zeros_like(teachers.grade), grade_count)[0]
    is_disclosed = _has_enough_scores(pool) and not corrected
    redacted = _redact(university, has_grades=_has_varied_grades(pool))
    return disclosed | {None: redacted if is_disclosed else None}


def redact_small_groups(
    groups: dict[int, GroupFigures], *, shares_teachers: bool
) -> dict[int, GroupFigures | None]:
    """Return `groups` without the figures that disclose a teacher's, directly or by subtraction.

    If `shares_teachers`, a teacher may be in several groups, so pooling them may add no teacher.
    """

    def has_enough_scores(pool: list[GroupFigures]) -> bool:
        subsets = [[group] for group in pool] if shares_teachers else [pool]
        return any(map(_has_enough_scores, subsets))

    withheld = find_withheld_groups(groups, has_enough_scores)
    without_grades = find_withheld_groups(groups, _has_varied_grades, withheld)
    return {
        key: None if key in withheld else _redact(group, has_grades=key not in without_grades)
        for key, group in groups.items()
    }


def redact_college_groups(
    groups: dict[int, GroupFigures], cells: list[GroupFigures]
) -> dict[int, GroupFigures | None]:
    """Return all of one college's `groups` or none. `cells` are the groups of every college.

    The reports give the sum of the cells of each college and of each group. From these sums a
    withheld cell can often be solved, even if a second one is withheld in its row and its column.
    If no cell is small, every solution covers enough teachers.
    """
    pools = [[cell] for cell in cells if cell.teacher_count or cell.grade_shares]
    if not all(map(_has_enough_scores, pools)):
        return dict.fromkeys(groups)
    has_grades = all(map(_has_varied_grades, pools))
    return {key: _redact(group, has_grades=has_grades) for key, group in groups.items()}


def _has_enough_scores(groups: list[GroupFigures]) -> bool:
    return sum(group.teacher_count for group in groups) >= MIN_OTHER_TEACHERS


def _has_varied_grades(groups: list[GroupFigures]) -> bool:
    """Return False if the pooled teachers are few or all have one grade, which discloses it."""
    counts = [sum(counts) for counts in zip(*(group.grade_counts for group in groups), strict=True)]
    return sum(counts) >= MIN_OTHER_TEACHERS and max(counts) < sum(counts)


def _redact(figures: GroupFigures, *, has_grades: bool) -> GroupFigures:
    # An indicator's mean may come from one teacher, even in a large college.
    return replace(
        figures, indicator_means=[], grade_counts=figures.grade_counts if has_grades else []
    )


def _find_colleges_with_few_corrections(version: ResultVersion) -> set[int]:
    """Return the colleges in which too few teachers differ from an earlier published version."""
    if not version.is_correction:
        return set()
    fields = ("college_id", "teacher_id", "score", "grade")
    current = set(version.results.values_list(*fields))
    colleges = set()
    for earlier in version.round.result_versions.filter(number__lt=version.number).only("round"):
        changed = {row[:2] for row in current ^ set(earlier.results.values_list(*fields))}
        counts = Counter(college_id or 0 for college_id, _teacher_id in changed)
        colleges |= {key for key, count in counts.items() if count < MIN_OTHER_TEACHERS}
    return colleges
