"""The stored results of a version as arrays, for comparing groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Any, cast

import numpy as np
from django.core.cache import cache

from evaluation.calculation.sources import STUDENT
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import ClassRatings
from grading.calculation.group_figures import ScoredRows
from grading.models import ResultVersion
from numerics.arrays import Floats, Ints

_CACHE_FORMAT = 1
"""Increment it with any change to `VersionFigures` or its parts, which the cache pickles."""
_CACHE_SECONDS = 24 * 3600
_RESULT_FIELDS = ("teacher_id", "college_id", "grade", "score", "responses", "response_rate")

type ClassKey = tuple[int, str, str]
"""A teacher's id, a course code and a class name."""


@dataclass(frozen=True)
class VersionFigures:
    teachers: ScoredRows
    source_scores: dict[str, Floats]
    """Each source's score for each row of `teachers`."""
    classes: ScoredRows
    course_indexes: Ints
    """An index into `course_names` for each row of `classes`."""
    course_names: dict[str, str]
    """By course code."""
    class_keys: list[ClassKey]
    stated_course_types: dict[ClassKey, str]
    """The types that ratings files gave, which take precedence over the roster's."""
    enrolments: Floats
    indicators: list[tuple[IndicatorNode, IndicatorNode]]
    """The scheme and leaf of each column of indicator means."""


def load_version_figures(version: ResultVersion) -> VersionFigures:
    """Return the figures of all teachers in `version`. The caller applies the user's scope."""
    return _load_cached_figures(version, _get_state(version))


def load_shared_figures(version: ResultVersion) -> VersionFigures:
    """Return the figures from the cache that all processes share, storing them if necessary."""
    # Parsing the breakdowns of 3,000 teachers takes 0.15 s, and a page needs two versions.
    key = f"version-figures:{_CACHE_FORMAT}:{version.pk}"
    stored_state, figures = cache.get(key, (None, None))
    if stored_state != (state := _get_state(version)):
        figures = _build_figures(version)
        cache.set(key, (state, figures), _CACHE_SECONDS)
    return cast("VersionFigures", figures)


def _get_state(version: ResultVersion) -> tuple[datetime, int]:
    # Rescoring changes `computed`, and a merge of duplicate teachers changes the round's revision.
    return version.computed, version.round.revision


@lru_cache(maxsize=8)
def _load_cached_figures(version: ResultVersion, _state: tuple[datetime, int]) -> VersionFigures:
    return load_shared_figures(version)


def _build_figures(version: ResultVersion) -> VersionFigures:
    grades = {grade: index for index, grade in enumerate(version.rule.grades)}
    trees = {int(key): version.get_tree(key) for key in sorted(version.trees, key=int)}
    widths = {key: len(tree.leaves) for key, tree in trees.items()}
    teacher_rows, class_rows, classes, breakdowns = [], [], [], []
    for *values, breakdown in version.results.values_list(*_RESULT_FIELDS, "breakdown"):
        teacher_id, college_id, grade, *figures = values
        teacher = (teacher_id, college_id or 0, grades.get(grade, -1))
        teacher_rows.append((*teacher, *figures))
        breakdowns.append(breakdown)
        for item in breakdown["classes"]:
            responses = 0 if item["score"] is None else item["responses"]
            class_rows.append((*teacher, item["score"], responses, item["response_rate"]))
            classes.append(item)
    course_names = {item["course_code"]: item["course_name"] for item in classes}
    course_indexes = {code: index for index, code in enumerate(course_names)}
    source_scores: dict[str, Floats] = {}
    for row, breakdown in enumerate(breakdowns):
        for item in breakdown["sources"]:
            if item["source"] not in source_scores:
                source_scores[item["source"]] = np.full(len(breakdowns), np.nan)
            source_scores[item["source"]][row] = item["score"]
    return VersionFigures(
        teachers=_build_rows(teacher_rows, [item["rating_sets"] for item in breakdowns], widths),
        source_scores=source_scores,
        classes=_build_rows(class_rows, [[item] for item in classes], widths),
        course_indexes=np.array([course_indexes[item["course_code"]] for item in classes], np.intp),
        course_names=course_names,
        class_keys=[
            (row[0], item["course_code"], item["class_name"])
            for row, item in zip(class_rows, classes, strict=True)
        ],
        stated_course_types=_load_stated_course_types(version),
        enrolments=np.array(list(map(get_enrolment, classes)), dtype=float),
        indicators=[(tree, leaf) for tree in trees.values() for leaf in tree.leaves],
    )


def get_enrolment(class_breakdown: dict[str, Any]) -> int | None:
    """Return the enrolment with which a class was scored, or None if it was not known."""
    rate = class_breakdown["response_rate"]
    return round(class_breakdown["responses"] / rate) if rate else None


def _load_stated_course_types(version: ResultVersion) -> dict[ClassKey, str]:
    ratings = ClassRatings.objects.filter(
        batch__upload__in=version.uploads, batch__assignment__source=STUDENT
    ).exclude(course_type="")
    rows = ratings.order_by("pk").values_list("teacher", "course", "class_name", "course_type")
    return {(teacher, course, name): course_type for teacher, course, name, course_type in rows}


def _build_rows(
    rows: Sequence[tuple[Any, ...]],
    rating_sets: Sequence[Sequence[dict[str, Any]]],
    widths: dict[int, int],
) -> ScoredRows:
    """Return `rows` as arrays. `widths` gives the indicator count of each scheme assignment."""
    teacher_id, college_id, grade, score, responses, rate = np.array(rows, float).reshape(-1, 6).T
    blocks = {key: np.full((len(rows), width), np.nan) for key, width in widths.items()}
    for row, items in enumerate(rating_sets):
        for item in items:
            blocks[item["assignment"]][row] = item["means"]
    return ScoredRows(
        teacher_id=teacher_id.astype(np.intp),
        college_id=college_id.astype(np.intp),
        grade=grade.astype(np.intp),
        score=score,
        responses=responses.astype(np.intp),
        response_rate=rate,
        means=np.hstack([np.zeros((len(rows), 0)), *blocks.values()]),
    )
