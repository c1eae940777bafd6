"""Ratings as arrays, built either from a parsed file or from the database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from evaluation.calculation.tree import IndicatorNode
from evaluation.parsers.answers import decode_points
from evaluation.parsers.ratings import ParsedRatings

# The dtypes of `ClassRatings.answers`: a row of option codes per response, or one row of means.
CODE_DTYPE, MEAN_DTYPE = np.dtype("<u2"), np.dtype("<f8")


class TeacherClassKey(NamedTuple):
    """The unit that is rated. Two teachers of one class have separate keys."""

    teacher: str
    course: str
    class_name: str


@dataclass(frozen=True)
class ResponseBlock:
    classes: Sequence[TeacherClassKey]
    counts: Sequence[int]
    codes: NDArray[np.uint16]
    """Shape (responses, leaves), sorted by class. 0 is blank, and 1 is the first option."""
    options: Sequence[tuple[str, float]]

    def get_points(self, by_label: Mapping[str, float]) -> NDArray[np.float64]:
        """Return `codes` as points. `by_label` overrides the default points of an option."""
        return decode_points(
            self.codes, (by_label.get(label, default) for label, default in self.options)
        )


@dataclass(frozen=True)
class ClassMeansBlock:
    classes: Sequence[TeacherClassKey]
    counts: Sequence[int]
    means: NDArray[np.float64]


@dataclass(frozen=True)
class RatingSet:
    """One source's ratings under one scheme. Columns are in the order of `tree.leaves`."""

    tree: IndicatorNode
    source: str = "student"
    response_blocks: Sequence[ResponseBlock] = ()
    means_blocks: Sequence[ClassMeansBlock] = ()
    course_names: Mapping[TeacherClassKey, str] = field(default_factory=dict)
    assignment_id: int = 0
    course_types: Mapping[TeacherClassKey, str] = field(default_factory=dict)
    """The types that the ratings files gave."""

    @property
    def classes(self) -> list[TeacherClassKey]:
        blocks: list[ResponseBlock | ClassMeansBlock] = [*self.response_blocks, *self.means_blocks]
        return [key for block in blocks for key in block.classes]

    @property
    def teachers(self) -> set[str]:
        return {key.teacher for key in self.classes}


@dataclass(frozen=True)
class EncodedRatings:
    """A file's ratings in their stored format. The first four fields have an item per class."""

    keys: Sequence[tuple[str, str]]
    """The course and the class name."""
    course_names: Sequence[str]
    response_counts: Sequence[int]
    answers: Sequence[bytes]
    options: list[list[str | float]] | None
    comments: Sequence[tuple[int, str]]
    """The class index and text of each comment."""
    course_types: Mapping[int, str] = field(default_factory=dict)
    """By class index, for the classes whose type the file gives."""


def encode_ratings(ratings: ParsedRatings) -> EncodedRatings:
    block = build_block(ratings)
    options: list[list[str | float]] | None = None
    if isinstance(block, ResponseBlock):
        arrays = np.split(block.codes.astype(CODE_DTYPE), np.cumsum(block.counts)[:-1])
        options = [[label, points] for label, points in block.options]
    else:
        arrays = list(block.means.astype(MEAN_DTYPE))
    return EncodedRatings(
        keys=[(key.course, key.class_name) for key in block.classes],
        course_names=[rated_class.course_name for rated_class in ratings.classes],
        response_counts=block.counts,
        answers=[array.tobytes() for array in arrays],
        options=options,
        comments=ratings.comments,
        course_types={
            index: rated_class.course_type
            for index, rated_class in enumerate(ratings.classes)
            if rated_class.course_type
        },
    )


def build_block(ratings: ParsedRatings) -> ResponseBlock | ClassMeansBlock:
    """Return the arrays of `ratings`. A missing staff number or course code becomes the name."""
    classes = [
        TeacherClassKey(
            rated_class.teacher_id or rated_class.teacher_name,
            rated_class.course or rated_class.course_name,
            rated_class.class_name,
        )
        for rated_class in ratings.classes
    ]
    if ratings.means is not None and ratings.response_counts is not None:
        return ClassMeansBlock(classes, ratings.response_counts.tolist(), ratings.means)
    counts = np.bincount(ratings.class_indexes, minlength=len(classes)).tolist()
    options = [(option.label, option.points) for option in ratings.options]
    return ResponseBlock(classes, counts, ratings.answers, options)


def build_rating_set(
    ratings: ParsedRatings, tree: IndicatorNode, source: str = "student"
) -> RatingSet:
    block = build_block(ratings)
    classes = zip(block.classes, ratings.classes, strict=True)
    types = {key: rated.course_type for key, rated in classes if rated.course_type}
    return (
        RatingSet(tree, source, response_blocks=[block], course_types=types)
        if isinstance(block, ResponseBlock)
        else RatingSet(tree, source, means_blocks=[block], course_types=types)
    )
