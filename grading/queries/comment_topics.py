"""Counting comments by topic. Hidden and held comments and withheld classes count nowhere."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import Count, Q, QuerySet

from core.campus.models import User
from evaluation.models import Comment
from evaluation.models.comments import IS_HELD
from evaluation.queries.word_lists import get_topic_labels
from grading import permissions
from grading.models import ResultVersion

type TopicCounts[Key] = dict[Key, Counter[str]]
"""For each key, the number of comments by the topic's label in the active language."""


def count_topics_by_teacher(version: ResultVersion, user: User | None = None) -> TopicCounts[int]:
    """Count by teacher id. With `user`, count only the teachers whom they manage."""
    comments = _get_counted_comments(version, user)
    return _count_topics(comments.values_list("ratings__teacher", "topics").annotate(Count("pk")))


def count_topics_by_course(version: ResultVersion, user: User | None = None) -> TopicCounts[str]:
    """Count by the course's code and name."""
    comments = _get_counted_comments(version, user)
    rows = comments.values_list("ratings__course", "ratings__course_name", "topics")
    return _count_topics(
        (" ".join(dict.fromkeys([code, name])).strip(), topics, count)
        for code, name, topics, count in rows.annotate(Count("pk"))
    )


def count_topics_by_college(
    version: ResultVersion, user: User | None = None
) -> TopicCounts[int | None]:
    """Count by the id of the college that `version` gives each teacher."""
    college_ids = dict(version.results.values_list("teacher", "college"))
    rows = _get_counted_comments(version, user).values_list("ratings__teacher", "topics")
    return _count_topics(
        (college_ids.get(teacher_id), topics, count)
        for teacher_id, topics, count in rows.annotate(Count("pk"))
    )


def _get_counted_comments(version: ResultVersion, user: User | None) -> QuerySet[Comment]:
    scope = permissions.get_teacher_scope(version.round, user, "teacher") if user else Q()
    ratings = version.commented_ratings.filter(scope)
    return Comment.objects.filter(~IS_HELD, ratings__in=ratings, hidden=False, topics__gt="")


def _count_topics[Key](rows: Iterable[tuple[Key, str, int]]) -> TopicCounts[Key]:
    """Sum `rows`, each of which has a key, a value of `Comment.topics` and a number of comments."""
    labels = get_topic_labels()
    counts = defaultdict[Key, Counter[str]](Counter)
    for key, topics, count in rows:
        for topic in topics.split():
            if topic in labels:
                counts[key][labels[topic]] += count
    return dict(counts)
