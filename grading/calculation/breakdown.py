"""The intermediate values that reports show, as JSON. The keys are stored in the database."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grading.calculation.round_scores import RoundScores, ScoringInput
from grading.calculation.rule import Rule
from grading.calculation.serialization import to_json_floats
from grading.calculation.teacher_results import TeacherResult

UNIVERSITY = "university"


def build_teacher_breakdowns(scores: RoundScores, rule: Rule) -> list[dict[str, Any]]:
    """Return each teacher's values by class, by rating set and by source.

    The keys `course_types`, `course_type` and `counted` appear only where the rule makes them
    matter, so that a course's type in the roster otherwise changes no published result.
    """
    weighted_scores = to_json_floats(scores.students.scores.score)
    breakdowns: list[dict[str, Any]] = [
        {"weighted_score": score, "grade_is_given": scores.given_grades is not None}
        | {"unscored": unscored, "classes": [], "rating_sets": [], "sources": []}
        for score, unscored in zip(weighted_scores, scores.unscored.tolist(), strict=True)
    ]
    for scored_set, means in zip(scores.rating_sets, scores.students.indicator_means, strict=True):
        rows = np.array([scores.teachers[key.teacher] for key in scored_set.classes], dtype=int)
        class_scores = scored_set.scores
        columns = {
            "course_name": [
                scored_set.rating_set.course_names.get(key) or key.course
                for key in scored_set.classes
            ],
            "course_code": [key.course for key in scored_set.classes],
            "class_name": [key.class_name for key in scored_set.classes],
            "responses": class_scores.responses.tolist(),
            "kept": to_json_floats(class_scores.kept),
            "uniform": class_scores.uniform.tolist(),
            "response_rate": to_json_floats(scored_set.response_rates),
            "score": to_json_floats(class_scores.score),
            "means": to_json_floats(class_scores.indicator_means),
        }
        for index, row in enumerate(rows):
            entry = {name: values[index] for name, values in columns.items()}
            if course_type := scored_set.course_types[index]:
                entry["course_type"] = course_type
            if not scored_set.counted[index]:
                entry |= {"counted": False, "uniform": 0}
            breakdowns[row]["classes"].append(
                {"assignment": scored_set.rating_set.assignment_id, **entry}
            )
        counts = np.zeros((len(breakdowns), *scored_set.counts.shape[1:]), dtype=int)
        np.add.at(counts, rows, scored_set.counts)
        for row in np.unique(rows[~np.isnan(class_scores.score) & scored_set.counted]):
            entry = {"means": to_json_floats(means[row]), "counts": counts[row].tolist()}
            breakdowns[row]["rating_sets"].append(
                {"assignment": scored_set.rating_set.assignment_id, **entry}
            )
    for source, shares in scores.sources.shares.items():
        for breakdown, count, score, share in zip(
            breakdowns,
            scores.rater_counts[source].tolist(),
            to_json_floats(scores.source_scores[source]),
            to_json_floats(shares),
            strict=True,
        ):
            entry = {"raters": count, "score": score, "share": share}
            breakdown["sources"].append(
                {"source": source, "weight": rule.source_weights.get(source, 0), **entry}
            )
    if rule.type_weights:
        _add_course_types(breakdowns, scores)
    return breakdowns


def _add_course_types(breakdowns: list[dict[str, Any]], scores: RoundScores) -> None:
    for part in scores.course_types:
        columns = {
            "classes": part.students.classes.tolist(),
            "responses": part.students.responses.tolist(),
            "weighted_score": to_json_floats(part.students.score),
            "student_score": to_json_floats(part.student_score),
            "score": to_json_floats(part.sources.score),
        }
        shares = {source: to_json_floats(share) for source, share in part.sources.shares.items()}
        for row in np.flatnonzero(part.students.classes):
            breakdowns[row].setdefault("course_types", []).append(
                {name: values[row] for name, values in columns.items()}
                | {"name": part.name, "shares": {name: own[row] for name, own in shares.items()}}
            )


def compute_group_statistics(
    scores: RoundScores, results: Sequence[TeacherResult], scoring_input: ScoringInput
) -> dict[str, Any]:
    """Return the means over teachers with a score, for `UNIVERSITY` and by college id."""
    members: dict[str, list[int]] = {UNIVERSITY: []}
    for row, result in enumerate(results):
        if result.score is not None:
            members[UNIVERSITY].append(row)
            if college := scoring_input.colleges.get(result.teacher):
                members.setdefault(str(college), []).append(row)
    return {
        group: _summarize_group(scores, results, rows) for group, rows in members.items() if rows
    }


def _summarize_group(
    scores: RoundScores, results: Sequence[TeacherResult], rows: list[int]
) -> dict[str, Any]:
    rating_sets = {}
    for scored_set, means in zip(scores.rating_sets, scores.students.indicator_means, strict=True):
        sizes = (~np.isnan(means[rows])).sum(axis=0)
        mean = np.nansum(means[rows], axis=0) / np.where(sizes, sizes, np.nan)
        rating_sets[str(scored_set.rating_set.assignment_id)] = {
            "means": to_json_floats(mean),
            "sizes": sizes.tolist(),
        }
    totals = np.array([results[row].score for row in rows], dtype=float)
    return {"size": len(rows), "mean": to_json_floats(totals.mean()), "rating_sets": rating_sets}
