"""Comparing a file's ratings with those that the round already has. It only reads."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from core.campus.models import TeachingClass
from evaluation.calculation.rating_sets import EncodedRatings
from evaluation.models import ClassRatings, Comment, RatingBatch, RatingSource
from evaluation.parsers.answers import decode_points
from evaluation.queries.ratings import unpack_answers

MIN_DISTINCT_RESPONSES = 10  # this many distinct responses of a class do not all recur by chance

type ClassKey = tuple[str, str]
"""A course code or name, and a class name."""
type ClassContents = Counter[bytes | str]
"""The multiset of a class's responses, as bytes, and comments, as text."""


class OverlapContext(NamedTuple):
    """Everything but the file that a `RatingOverlap` depends on, so it serves as a cache key."""

    round_id: int
    revision: int
    source: str
    assignment_id: int
    leaf_keys: tuple[str, ...]
    teacher_ids: tuple[int | None, ...]
    """For each class of the file. None is a new teacher."""


class StoredClass(NamedTuple):
    pk: int
    batch_id: int
    assignment_id: int
    teacher_id: int
    teacher_number: str
    college_id: int | None
    course: str
    course_name: str
    class_name: str
    response_count: int
    course_type: str

    @property
    def key(self) -> ClassKey:
        return self.course, self.class_name


@dataclass
class RatingOverlap:
    """How a file's classes relate to the stored ones. Each `int` is an index into the file's."""

    matched: dict[int, list[StoredClass]] = field(default_factory=dict)
    """The stored rows that have the same teacher, course and class name."""
    identical: set[int] = field(default_factory=set)
    """The classes whose stored ratings equal the file's."""
    already_stored: set[int] = field(default_factory=set)
    """The classes whose ratings in the file are stored, even if more were added later."""
    ambiguous: set[int] = field(default_factory=set)
    """The classes that may be stored under a key with more or fewer columns."""
    reassigned: dict[int, list[StoredClass]] = field(default_factory=dict)
    """The stored rows of the same class under a teacher whom the file does not give it."""
    can_add: bool = True
    is_cumulative: bool = False
    """Whether the file repeats the responses of an earlier upload and adds more."""


def find_overlap(ratings: EncodedRatings, context: OverlapContext) -> RatingOverlap:
    current = ClassRatings.objects.filter_current().filter(
        batch__assignment__round=context.round_id, batch__assignment__source=context.source
    )
    fields = (
        *("pk", "batch", "batch__assignment", "teacher", "teacher__username", "teacher__college"),
        *("course", "course_name", "class_name", "response_count", "course_type"),
    )
    stored = [StoredClass(*values) for values in current.order_by("pk").values_list(*fields)]
    by_teacher = _group_by_key((row.teacher_id, row) for row in stored)
    overlap = RatingOverlap()
    for index, (key, teacher_id) in enumerate(zip(ratings.keys, context.teacher_ids, strict=True)):
        teacher_rows = by_teacher.get(teacher_id or 0, [])
        if matches := [row for row in teacher_rows if row.key == key]:
            overlap.matched[index] = matches
        if context.source == RatingSource.STUDENT and any(
            _may_be_same_class(key, ratings.course_names[index], row)
            for row in teacher_rows
            if row.assignment_id == context.assignment_id
        ):
            overlap.ambiguous.add(index)
    overlap.reassigned = _find_reassigned(ratings, context, stored, overlap)
    if overlap.matched:
        _compare_contents(ratings, context, overlap)
    return overlap


def _may_be_same_class(key: ClassKey, course_name: str, stored: StoredClass) -> bool:
    """Return whether `key` differs from `stored.key` only by a column that one file lacked."""
    course, class_name = key
    stored_courses, file_courses = {"", stored.course, stored.course_name}, {"", course_name}
    is_same_course = course in stored_courses or stored.course in file_courses
    is_same_name = class_name in {"", stored.class_name} or not stored.class_name
    return key != stored.key and is_same_course and is_same_name


def _find_reassigned(
    ratings: EncodedRatings,
    context: OverlapContext,
    stored: Sequence[StoredClass],
    overlap: RatingOverlap,
) -> dict[int, list[StoredClass]]:
    """Find the classes in which the file has a new teacher and lacks a stored one.

    A stored teacher is a co-teacher, and is not returned, if the roster lists both for the class.
    Without both a course and a class name, equal keys need not be one class.
    """
    stored_by_key = _group_by_key((row.key, row) for row in stored if all(row.key))
    indexes_by_key = _group_by_key(
        (key, index) for index, key in enumerate(ratings.keys) if key in stored_by_key
    )
    candidates = {
        key: new_indexes
        for key, indexes in indexes_by_key.items()
        if (new_indexes := [index for index in indexes if index not in overlap.matched])
    }
    listed = _load_listed_teachers(context.round_id) if candidates else {}
    reassigned = {}
    for key, new_indexes in candidates.items():
        kept_ids = {context.teacher_ids[index] for index in indexes_by_key[key]}
        if all(context.teacher_ids[index] in listed.get(key, []) for index in new_indexes):
            kept_ids.update(listed[key])
        if rows := [row for row in stored_by_key[key] if row.teacher_id not in kept_ids]:
            reassigned[new_indexes[0]] = rows
    return reassigned


def _load_listed_teachers(round_id: int) -> Mapping[ClassKey, list[int]]:
    """Return the roster's teachers for the round's term, by course code and by course name."""
    classes = TeachingClass.objects.filter(term__round=round_id, teachers__isnull=False).order_by()
    rows = classes.values_list("course__code", "course__name", "name", "teachers")
    return _group_by_key(
        ((course, class_name), teacher_id)
        for code, course_name, class_name, teacher_id in rows
        for course in (code, course_name)
    )


def _compare_contents(
    ratings: EncodedRatings, context: OverlapContext, overlap: RatingOverlap
) -> None:
    """Fill in the fields of `overlap` that depend on the responses of the matched classes."""
    leaf_keys = list(context.leaf_keys)
    teacher_ids = {context.teacher_ids[index] for index in overlap.matched}
    batches = RatingBatch.objects.filter(assignment__round=context.round_id).in_bulk()
    stored = ClassRatings.objects.filter(batch__in=batches, teacher__in=teacher_ids)
    stored_answers = dict(stored.values_list("pk", "answers"))
    comments = Comment.objects.filter(ratings__in=stored).values_list("ratings", "text")
    stored_comments, file_comments = _group_by_key(comments), _group_by_key(ratings.comments)
    file_batch = RatingBatch(leaves=leaf_keys, options=ratings.options)
    balances = Counter[int]()  # by batch: responses that the file repeats, minus those it lacks
    for index, rows in overlap.matched.items():
        comparable = [row for row in rows if row.assignment_id == context.assignment_id]
        overlap.can_add &= len(comparable) == len(rows) and all(
            batch.options is not None
            for batch in (file_batch, *(batches[row.batch_id] for row in rows))
        )
        responses = _count_responses(
            file_batch, ratings.answers[index], ratings.response_counts[index], leaf_keys
        )
        stored_contents, repeats_many = [], False
        for row in comparable:
            stored_responses = _count_responses(
                batches[row.batch_id], bytes(stored_answers[row.pk]), row.response_count, leaf_keys
            )
            is_repeated = stored_responses <= responses
            balances[row.batch_id] += row.response_count if is_repeated else -row.response_count
            repeats_many |= is_repeated and len(stored_responses) >= MIN_DISTINCT_RESPONSES
            stored_contents.append(stored_responses + Counter(stored_comments.get(row.pk, [])))
        contents = responses + Counter(file_comments.get(index, []))
        has_same_type = ratings.course_types.get(index) in {None, *(r.course_type for r in rows)}
        if has_same_type and contents == sum(stored_contents, Counter()):
            overlap.identical.add(index)
        if index in overlap.identical or (has_same_type and contents in stored_contents):
            overlap.already_stored.add(index)
        else:
            overlap.is_cumulative |= repeats_many
    overlap.is_cumulative |= any(balance > 0 for balance in balances.values())


def _count_responses(
    batch: RatingBatch, answers: bytes, response_count: int, leaf_keys: list[str]
) -> ClassContents:
    """Return the multiset of responses as points, since option codes differ between batches."""
    values = unpack_answers(batch, answers, leaf_keys)
    if batch.options is None:
        return Counter([np.append(values, response_count).tobytes()])
    points = decode_points(values, (points for _label, points in batch.options))
    return Counter(response.tobytes() for response in points)


def _group_by_key[K: Hashable, V](pairs: Iterable[tuple[K, V]]) -> dict[K, list[V]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
