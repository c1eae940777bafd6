"""A year's scores, averaged by term or by source."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np

from evaluation.calculation.sources import STUDENT
from grading.calculation.course_types import OTHER_TYPES
from grading.calculation.rule import Rule
from grading.calculation.serialization import to_json_floats
from grading.calculation.source_weighting import average_weighted_sources, weight_sources
from numerics.arrays import Floats


@dataclass(frozen=True)
class TermResult:
    """A teacher's published result in one round. Its fields are stored in the breakdown."""

    round_id: int
    term: str
    round_name: str
    classes: int
    responses: int
    score: float | None
    grade: str
    counted_score: float | None
    """`score`, moved within the score lines of a grade that the office decided."""
    ceiling: str | None
    """The year's name for `grade`, if the office lowered the teacher to it."""
    staff_scores: Mapping[str, float]
    """The score from each source other than students."""
    student_scores: Mapping[str, float]
    """The students' score by course type, with `OTHER_TYPES` for the general weights."""
    type_responses: Mapping[str, int]
    """The number of responses behind each of `student_scores`."""


type TeacherTerms = Sequence[Sequence[TermResult]]
"""The results of each teacher."""


def average_by_term(teachers: TeacherTerms, field_name: str = "counted_score") -> Floats:
    return np.array(
        [
            _average_terms((term.term, getattr(term, field_name)) for term in terms)
            for terms in teachers
        ]
    )


def average_by_source(teachers: TeacherTerms, rule: Rule) -> tuple[Floats, list[dict[str, Any]]]:
    """Return the scores from weighting each source's mean over the terms, and their breakdowns."""
    staff_means = {
        source: _average_entry(teachers, "staff_scores", source)
        for source in rule.sources
        if source != STUDENT
    }
    own_types = {name for terms in teachers for term in terms for name in term.student_scores}
    type_names = sorted({OTHER_TYPES, *own_types})
    student_means = [_average_entry(teachers, "student_scores", name) for name in type_names]
    parts = [
        weight_sources(
            staff_means | {STUDENT: means},
            rule.type_weights.get(name, rule.source_weights),
            rule.if_missing,
            min_weight_share=rule.min_weight_share,
            required=[STUDENT] if rule.requires_students else [],
        )
        for name, means in zip(type_names, student_means, strict=True)
    ]
    responses = np.array(
        [
            [sum(term.type_responses.get(name, 0) for term in terms) for terms in teachers]
            for name in type_names
        ]
    )
    responses[0] += ~responses.any(axis=0)  # a teacher with no class has the general weights
    weighted = average_weighted_sources(parts, list(responses / responses.sum(axis=0)))
    # An override moves a term's total, which belongs to no source.
    adjustments = np.nan_to_num(average_by_term(teachers) - average_by_term(teachers, "score"))

    staff_columns = {source: to_json_floats(means) for source, means in staff_means.items()}
    breakdowns: list[dict[str, Any]] = [
        {
            "adjustment": adjustment,
            "lacks_source": bool(weighted.incomplete[row]),
            "staff_scores": {source: column[row] for source, column in staff_columns.items()},
            "course_types": [],
        }
        for row, adjustment in enumerate(to_json_floats(adjustments))
    ]
    for name, means, part, counts in zip(type_names, student_means, parts, responses, strict=True):
        columns = {
            "responses": counts.tolist(),
            "student_score": to_json_floats(means),
            "score": to_json_floats(part.score),
        }
        shares = {source: to_json_floats(share) for source, share in part.shares.items()}
        for row in np.flatnonzero(counts):
            breakdowns[row]["course_types"].append(
                {key: column[row] for key, column in columns.items()}
                | {"name": name, "shares": {key: column[row] for key, column in shares.items()}}
            )
    return weighted.score + adjustments, breakdowns


def _average_entry(teachers: TeacherTerms, field_name: str, key: str) -> Floats:
    return np.array(
        [
            _average_terms((term.term, getattr(term, field_name).get(key)) for term in terms)
            for terms in teachers
        ]
    )


def _average_terms(values: Iterable[tuple[str, float | None]]) -> float:
    means = [fmean(term_values) for term_values in group_by_term(values)]
    return fmean(means) if means else np.nan


def group_by_term(values: Iterable[tuple[str, float | None]]) -> list[list[float]]:
    """Return the values of each term, from (term code, value) pairs. None is left out."""
    by_term: dict[str, list[float]] = {}
    for term_code, value in values:
        if value is not None:
            by_term.setdefault(term_code, []).append(value)
    return list(by_term.values())
