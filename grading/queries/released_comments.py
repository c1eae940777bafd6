"""Students' comments, as their teacher reads them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from core.prepared_queries import IdPlaceholder, PreparedQuery
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import Comment
from evaluation.models.comments import IS_HELD
from evaluation.queries.word_lists import get_topic_labels
from grading.models import Result, ResultVersion

SHUFFLE_SALT = "grading.comments"  # another salt would reorder the comments of published reports
_TEACHER_COMMENTS_QUERY = PreparedQuery(
    lambda: _select_visible_comments(
        IdPlaceholder("version"), Q(ratings__teacher=IdPlaceholder("teacher"))
    )
)


class TopicComments(NamedTuple):
    label: str
    counts: Counter[str]
    """The number of students who wrote each text."""

    @property
    def rows(self) -> list[tuple[str, int]]:
        return list(self.counts.items())


@dataclass
class TeacherComments:
    """One teacher's comments by course name and topic. Iterating gives each student's text."""

    topics_by_course: dict[str, list[TopicComments]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[str]:
        for topics in self.topics_by_course.values():
            for topic in topics:
                yield from topic.counts.elements()


def get_released_comments(
    version: ResultVersion, results: Sequence[Result]
) -> dict[int, TeacherComments]:
    """Return the visible comments by teacher id, shuffled across classes in a repeatable order.

    A comment with several topics is listed once, under the first.
    """
    teacher_ids = [result.teacher_id for result in results]
    if len(teacher_ids) == 1:
        rows = _TEACHER_COMMENTS_QUERY.fetch_rows(version=version.pk, teacher=teacher_ids[0])
    else:
        rows = list(_select_visible_comments(version.pk, Q(ratings__teacher__in=teacher_ids)))
    topic_labels = get_topic_labels()
    labels = [*topic_labels.values(), _("Other comments"), _("Brief remarks")]
    topic_indexes = {key: index for index, key in enumerate(topic_labels)}
    groups = defaultdict[tuple[int, str, int], Counter[str]](Counter)
    for text, teacher_id, course, course_name, flags, topics in sorted(
        rows, key=lambda row: _get_shuffle_key(row[0])
    ):
        indexes = [topic_indexes[key] for key in topics.split() if key in topic_indexes]
        default_index = len(topic_labels) + (flags == CommentFlag.FILLER)
        groups[teacher_id, course_name or course, min(indexes, default=default_index)][text] += 1
    by_teacher = defaultdict[int, TeacherComments](TeacherComments)
    for (teacher_id, course, index), counts in sorted(groups.items()):
        course_topics = by_teacher[teacher_id].topics_by_course.setdefault(course, [])
        course_topics.append(TopicComments(labels[index], counts))
    return by_teacher


def _select_visible_comments(
    version_id: int | IdPlaceholder, scope: Q
) -> QuerySet[Comment, tuple[Any, ...]]:
    # With a join to the links, SQLite reads those of every teacher.
    links = ResultVersion.commented_ratings.through.objects.filter(
        resultversion=version_id, classratings=OuterRef("ratings")
    )
    comments = Comment.objects.filter(Exists(links), scope)
    return comments.filter(~IS_HELD, released=True, hidden=False).values_list(
        "text", "ratings__teacher", "ratings__course", "ratings__course_name", "flags", "topics"
    )


def _get_shuffle_key(text: str) -> bytes:
    return salted_hmac(SHUFFLE_SALT, text, algorithm="sha256").digest()
