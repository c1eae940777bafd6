"""Rescoring a round under other indicator weights, to find whose grade depends on them."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from evaluation.calculation.tree import IndicatorNode, normalize_weights
from grading.calculation.round_scores import ScoringInput, compute_scores
from grading.calculation.rule import Rule
from grading.calculation.teacher_results import TeacherResult, compute_results

STEPS_PER_UNIT = 1000  # a weight moves in steps of 0.1 percentage points
REFERENCE_STEPS = 50
_PROBE_STEPS = (5, 20, REFERENCE_STEPS, 100, 200, 400)

type TreesByAssignment = Mapping[int, IndicatorNode]
type GradeChanges = list[dict[str, Any]]


class GradeComparer:
    """Compares the grades under other trees with those under the round's own."""

    def __init__(self, scoring_input: ScoringInput, rule: Rule, excluded_teacher: str = "") -> None:
        self._input = replace(scoring_input, score_networks={}, grade_networks={})
        self._rule, self._excluded_teacher = rule, excluded_teacher
        self._baseline = self._compute_results({})

    def list_changes(self, trees: TreesByAssignment) -> GradeChanges:
        return [
            {"number": old.teacher, "score": old.score, "grade": old.grade}
            | {"new_score": new.score, "new_grade": new.grade}
            for old, new in zip(self._baseline, self._compute_results(trees), strict=True)
            if old.grade != new.grade and old.teacher != self._excluded_teacher
        ]

    def _compute_results(self, trees: TreesByAssignment) -> list[TeacherResult]:
        rating_sets = [
            replace(rating_set, tree=trees.get(rating_set.assignment_id, rating_set.tree))
            for rating_set in self._input.rating_sets
        ]
        scoring_input = replace(self._input, rating_sets=rating_sets)
        return compute_results(compute_scores(scoring_input, self._rule), scoring_input, self._rule)


def analyze_weights(
    comparer: GradeComparer,
    trees: TreesByAssignment,
    expert_trees: Sequence[tuple[str, TreesByAssignment]],
    report_progress: Callable[[float], None],
) -> dict[str, Any]:
    """Return the grade changes under each expert's trees, and for each first-level group's shifts.

    The keys of the result are stored in the database.
    """
    searches = list(_iter_searches(trees))
    total = len(expert_trees) + len(searches)
    experts, shifts = list[dict[str, Any]](), list[dict[str, Any]]()

    def list_changes(scenario: TreesByAssignment) -> GradeChanges:
        report_progress((len(experts) + len(shifts)) / total)
        return comparer.list_changes(scenario)

    for name, scenario in expert_trees:
        experts.append({"name": name, "changes": list_changes(scenario)})
    for assignment_ids, key, direction in searches:
        tree = trees[assignment_ids[0]]
        found = _search_shift(list_changes, assignment_ids, tree, key, direction)
        shifts.append({"assignment": assignment_ids[0], "key": key, "direction": direction} | found)
    return {"experts": experts, "shifts": shifts}


def shift_weight(tree: IndicatorNode, key: str, shift: float) -> IndicatorNode:
    """Return `tree` with `shift` added to the weight of child `key`, and its siblings rescaled."""
    weight = min(max(tree.nodes[key].weight + shift, 0), 1)
    siblings = normalize_weights([child for child in tree.children if child.key != key])
    weights = {child.key: child.weight * (1 - weight) for child in siblings} | {key: weight}
    children = tuple(replace(child, weight=weights[child.key]) for child in tree.children)
    return replace(tree, children=children)


def _iter_searches(trees: TreesByAssignment) -> Iterator[tuple[list[int], str, int]]:
    """Yield the assignments that share a tree, a first-level key, and a direction of -1 or 1."""
    assignments_by_tree: dict[str, list[int]] = {}
    for assignment_id, tree in trees.items():
        if len(tree.children) > 1:
            assignments_by_tree.setdefault(tree.fingerprint, []).append(assignment_id)
    for assignment_ids in assignments_by_tree.values():
        for child in trees[assignment_ids[0]].children:
            yield from ((assignment_ids, child.key, direction) for direction in (-1, 1))


def _search_shift(
    list_changes: Callable[[TreesByAssignment], GradeChanges],
    assignment_ids: list[int],
    tree: IndicatorNode,
    key: str,
    direction: int,
) -> dict[str, Any]:
    """Return the smallest `shift` that changes a grade, found by probing and then bisection."""

    @cache
    def list_changes_at(steps: int) -> GradeChanges:
        shifted = shift_weight(tree, key, direction * steps / STEPS_PER_UNIT)
        return list_changes(dict.fromkeys(assignment_ids, shifted))

    weight = tree.nodes[key].weight
    max_steps = round(STEPS_PER_UNIT * (1 - weight if direction > 0 else weight))
    reference = {"reference_changes": list_changes_at(REFERENCE_STEPS)}
    unchanged_steps = 0
    for probe in [*(steps for steps in _PROBE_STEPS if steps < max_steps), max_steps]:
        if list_changes_at(probe):
            steps = bisect_left(
                range(probe), True, unchanged_steps + 1, key=lambda n: bool(list_changes_at(n))
            )
            return {"shift": steps / STEPS_PER_UNIT, "changes": list_changes_at(steps)} | reference
        unchanged_steps = probe
    return {"shift": None, "changes": []} | reference
