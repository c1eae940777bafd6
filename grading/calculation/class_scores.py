"""Scoring the classes of one rating set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import NDArray

from evaluation.calculation.rating_sets import RatingSet, ResponseBlock, TeacherClassKey
from evaluation.calculation.tree import IndicatorNode
from grading.calculation.rule import Rule
from numerics import fuzzy, scoring
from numerics.arrays import Floats
from numerics.scoring import ClassScores

# The points of the five answer levels. Any scale but the five-point one uses the second tuple.
FIVE_POINT_LEVELS = (100.0, 80.0, 60.0, 40.0, 20.0)
GRADE_WORD_LEVELS = (95.0, 85.0, 75.0, 65.0, 50.0)


@dataclass(frozen=True)
class ScoredRatingSet:
    rating_set: RatingSet
    classes: list[TeacherClassKey]
    scores: ClassScores
    response_rates: Floats
    counts: NDArray[np.intp]
    """Answers by class, leaf and level; zeros for a class that is withheld or has only means."""
    levels: Floats
    """The points of each level, by class: one rating set may mix files on different scales."""
    course_types: list[str]
    """A blank for a class whose type the rule does not name."""
    counted: NDArray[np.bool_]

    @property
    def counted_scores(self) -> ClassScores:
        """`scores`, with the classes that are rated but not counted withheld."""
        return _withhold_classes(self.scores, ~self.counted)

    def compute_membership(self, operator: str) -> Floats:
        tree = _build_fuzzy_nodes(
            self.rating_set.tree, [leaf.key for leaf in self.rating_set.tree.leaves]
        )
        return fuzzy.evaluate_tree(self.counts, tree, FIVE_POINT_LEVELS, operator).membership


def score_rating_set(
    rating_set: RatingSet,
    rule: Rule,
    enrolments: Mapping[tuple[str, str], int],
    roster_types: Mapping[str, str],
) -> ScoredRatingSet:
    weights = [indicator.weight for indicator in rating_set.tree.indicators]
    response_classes = sorted(
        {key for block in rating_set.response_blocks for key in block.classes}
    )
    class_indexes = {key: index for index, key in enumerate(response_classes)}
    response_class_indexes = np.concatenate(
        [
            np.repeat([class_indexes[key] for key in block.classes], block.counts)
            for block in rating_set.response_blocks
        ]
        or [np.zeros(0, np.intp)]
    )

    def get_points(get_overrides: Callable[[ResponseBlock], Mapping[str, float]]) -> Floats:
        arrays = [block.get_points(get_overrides(block)) for block in rating_set.response_blocks]
        return np.concatenate(arrays or [np.zeros((0, len(weights)))])

    scores = ClassScores.concatenate(
        [
            scoring.score_responses(
                get_points(lambda block: rule.points),
                response_class_indexes,
                weights,
                trim=rule.trim,
                min_responses=rule.min_responses,
            ),
            *(
                scoring.score_means(
                    block.means, block.counts, weights, min_responses=rule.min_responses
                )
                for block in rating_set.means_blocks
            ),
        ]
    )
    classes = response_classes + [key for block in rating_set.means_blocks for key in block.classes]
    enrolled = [enrolments.get((key.course, key.class_name)) or np.nan for key in classes]
    response_rates = scores.responses / np.array(enrolled, dtype=float)
    if rule.excludes_low_response_rate:
        scores = _withhold_classes(scores, response_rates < rule.min_response_rate)

    levels = np.full((len(classes), len(FIVE_POINT_LEVELS)), np.nan)
    for block in rating_set.response_blocks:
        levels[[class_indexes[key] for key in block.classes]] = _get_level_points(block, rule)
    counts = fuzzy.count_answers(
        get_points(_map_to_five_point_scale),
        response_class_indexes,
        FIVE_POINT_LEVELS,
        min_responses=rule.min_responses,
    )
    counts = np.pad(counts, [(0, len(classes) - len(counts)), (0, 0), (0, 0)])
    named_types = set(rule.course_types)
    types = [rating_set.course_types.get(key) or roster_types.get(key.course) for key in classes]
    course_types = [name if name in named_types else "" for name in types]
    counted = _find_counted_classes(classes, course_types, rule)
    counts[np.isnan(scores.score) | ~counted] = 0
    return ScoredRatingSet(
        rating_set, classes, scores, response_rates, counts, levels, course_types, counted
    )


def _find_counted_classes(
    classes: Sequence[TeacherClassKey], course_types: Sequence[str], rule: Rule
) -> NDArray[np.bool_]:
    uncounted = set(rule.uncounted_classes)
    counted = [
        course_type not in rule.uncounted_types
        and uncounted.isdisjoint([(key.course, key.class_name), (key.course, "")])
        for key, course_type in zip(classes, course_types, strict=True)
    ]
    return np.array(counted, dtype=bool)


def _withhold_classes(scores: ClassScores, mask: NDArray[np.bool_]) -> ClassScores:
    masked = {
        field.name: np.where(mask, np.nan, values.T).T
        for field in fields(scores)
        if (values := getattr(scores, field.name)).dtype == float
    }
    return replace(scores, uniform=scores.uniform * ~mask, **masked)


def _get_default_level_points(block: ResponseBlock) -> Sequence[float]:
    """Return the default points of the five levels on the scale that `block` uses."""
    return (
        FIVE_POINT_LEVELS
        if all(default in FIVE_POINT_LEVELS for _, default in block.options)
        else GRADE_WORD_LEVELS
    )


def _map_to_five_point_scale(block: ResponseBlock) -> dict[str, float]:
    level_points = _get_default_level_points(block)[::-1]
    return {
        label: float(np.interp(default, level_points, FIVE_POINT_LEVELS[::-1]))
        for label, default in block.options
    }


def _get_level_points(block: ResponseBlock, rule: Rule) -> list[float]:
    overrides = {
        default: rule.points[label] for label, default in block.options if label in rule.points
    }
    return [overrides.get(default, default) for default in _get_default_level_points(block)]


def _build_fuzzy_nodes(parent: IndicatorNode, leaves: list[str]) -> list[fuzzy.FuzzyNode]:
    return [
        fuzzy.FuzzyNode(
            node.weight,
            _build_fuzzy_nodes(node, leaves) if node.children else leaves.index(node.key),
        )
        for node in parent.children
    ]
