"""Loading a round's stored ratings into arrays."""

from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import numpy as np

from evaluation.calculation.rating_sets import (
    CODE_DTYPE,
    MEAN_DTYPE,
    ClassMeansBlock,
    RatingSet,
    ResponseBlock,
    TeacherClassKey,
)
from evaluation.models import ClassRatings, RatingBatch, Round, SchemeAssignment


def load_rating_sets(round_: Round) -> list[RatingSet]:
    """Return a rating set for each assignment of `round_` that has ratings."""
    rating_sets = map(load_rating_set, round_.assignments.select_related("version"))
    return [item for item in rating_sets if item.response_blocks or item.means_blocks]


def load_rating_set(assignment: SchemeAssignment) -> RatingSet:
    tree = assignment.version.tree
    leaf_keys = [leaf.key for leaf in tree.leaves]
    batches = assignment.batches.in_bulk()
    rows = ClassRatings.objects.filter_current().filter(batch__in=batches).order_by("pk")
    key_fields = ("teacher__username", "course", "class_name")
    values = rows.values_list(
        "batch", *key_fields, "course_name", "course_type", "response_count", "answers"
    )
    response_blocks, means_blocks = [], []
    course_names: dict[TeacherClassKey, str] = {}
    course_types: dict[TeacherClassKey, str] = {}
    for batch_id, group in groupby(values, itemgetter(0)):
        _, teachers, courses, class_names, names, types, counts, blobs = zip(*group, strict=True)
        classes = list(map(TeacherClassKey, teachers, courses, class_names, strict=True))
        # Names are kept per class, so that one college's file cannot rename another's course.
        course_names |= {key: name for key, name in zip(classes, names, strict=True) if name}
        course_types |= {key: name for key, name in zip(classes, types, strict=True) if name}
        batch = batches[batch_id]
        answers = unpack_answers(batch, b"".join(blobs), leaf_keys)
        if batch.options is None:
            means_blocks.append(ClassMeansBlock(classes, counts, answers))
        else:
            options = list(map(tuple, batch.options))
            response_blocks.append(ResponseBlock(classes, counts, answers, options))
    means_blocks += _load_observation_blocks(assignment, leaf_keys)
    return RatingSet(
        tree,
        assignment.source,
        response_blocks,
        means_blocks,
        course_names,
        assignment.pk,
        course_types,
    )


def unpack_answers(batch: RatingBatch, answers: bytes, leaf_keys: list[str]) -> np.ndarray:
    """Return stored `answers` as an array whose columns are in the order of `leaf_keys`."""
    stored = np.frombuffer(answers, MEAN_DTYPE if batch.options is None else CODE_DTYPE)
    return stored.reshape(-1, len(leaf_keys))[:, [batch.leaves.index(key) for key in leaf_keys]]


def _load_observation_blocks(
    assignment: SchemeAssignment, leaf_keys: list[str]
) -> Iterator[ClassMeansBlock]:
    """Yield the answered observations as one block, each as a class with one response."""
    answered = assignment.observations.filter(points__isnull=False).order_by("pk")
    if rows := list(answered.values_list("teacher__username", "points")):
        means = [[(points or {}).get(key, np.nan) for key in leaf_keys] for _, points in rows]
        classes = [TeacherClassKey(teacher, "", "") for teacher, _ in rows]
        yield ClassMeansBlock(classes, [1] * len(rows), np.array(means, dtype=float))
