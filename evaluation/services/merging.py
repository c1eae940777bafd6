"""Preparing ratings, observations and matrices for the merge of two members of staff."""

import math
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import Q
from django.utils.translation import gettext as _

from core.campus.models import TeachingClass, User
from core.exceptions import ActionNotAllowedError
from evaluation import signals
from evaluation.models import (
    ArchivedVisitQuota,
    ClassRatings,
    Comment,
    ExpertMatrix,
    Observation,
    RatingSource,
    Round,
    SupervisorGrade,
    VisitQuota,
)
from evaluation.services import rounds
from evaluation.services.comment_copies import share_reviews
from evaluation.services.rating_batches import copy_comments, supersede_ratings

_MAX_LATE_ENROLMENT_SHARE = 0.2


def prepare_staff_merge(source: User, target: User) -> None:
    """Resolve the rows that would collide once those of `source` belong to `target`.

    Unanswered duplicates are deleted. Two answers raise `ActionNotAllowedError`, because only the
    office can say which one counts.
    """
    round_ids = {
        *ClassRatings.objects.filter(teacher=source).values_list(
            "batch__assignment__round", flat=True
        ),
        *Observation.objects.filter(teacher=source).values_list("assignment__round", flat=True),
        *SupervisorGrade.objects.filter(teacher=source).values_list("round", flat=True),
    }
    for round_ in Round.objects.filter(pk__in=round_ids):
        rounds.mark_round_changed(round_)
    _delete_conflicting_tombstones([source, target])
    _drop_repeated_responses(source, target)
    _resolve_observations(source, target)
    _delete_duplicate_memberships(source, target)
    _resolve_matrices(source, target)
    share_reviews([source, target])


def _delete_conflicting_tombstones(teachers: Sequence[User]) -> None:
    """Delete each tombstone of one record that would hide the current ratings of the other."""
    rows = ClassRatings.objects.exclude_undone().filter(teacher__in=teachers)
    key_fields = ("course", "class_name", "batch__assignment__round", "batch__assignment__source")
    for batch_id, *key in list(rows.filter_current().values_list("batch", *key_fields)):
        lookups = dict(zip(key_fields, key, strict=True))
        rows.filter(response_count=0, batch__gt=batch_id, **lookups).delete()


def _drop_repeated_responses(source: User, target: User) -> None:
    """Keep the larger set of responses in each class whose students rated both records."""
    current = ClassRatings.objects.filter_current().filter(
        teacher__in=[source, target], batch__assignment__source=RatingSource.STUDENT
    )
    classes = defaultdict(list)
    for row in current.select_related("batch__assignment", "batch__upload").order_by("pk"):
        classes[row.batch.assignment.round_id, row.course, row.class_name].append(row)
    for rows in classes.values():
        # After the merge, a batch that replaces also hides the other record's earlier rows.
        first_batch_id = max((row.batch_id for row in rows if row.batch.replaces), default=0)
        kept, dropped = sorted(
            (
                [row for row in rows if row.teacher_id == pk and row.batch_id >= first_batch_id]
                for pk in (target.pk, source.pk)
            ),
            key=_count_responses,
            reverse=True,
        )
        if dropped and _have_same_respondents(kept, dropped):
            comments = Comment.objects.filter(ratings__in=dropped)
            kept_texts = Comment.objects.filter(ratings__in=kept).values("text")
            # They are copied, because a published version may hold the dropped rows' comments.
            copy_comments(comments.exclude(text__in=kept_texts), kept[0])
            supersede_ratings(dropped, kept[0].batch.upload_id)


def _have_same_respondents(first: Sequence[ClassRatings], second: Sequence[ClassRatings]) -> bool:
    """Return whether two records' rows of one class repeat its students, rather than split them.

    A survey's rows do if they outnumber its respondents. Other rows do if they are equal, or if
    they exceed the enrolment by more than late enrolments explain.
    """
    rows, row = [*first, *second], first[0]
    if all(row.batch.upload.kind == "survey" for row in rows):
        counts = signals.respondent_count_requested.send(ClassRatings, ratings=row)
        return _count_responses(rows) > sum(int(count or 0) for _receiver, count in counts)
    if [bytes(row.answers) for row in first] == [bytes(row.answers) for row in second]:
        return True
    return TeachingClass.objects.filter(
        term__round=row.batch.assignment.round_id,
        course__code=row.course,
        name=row.class_name,
        enrolment__gt=0,
        enrolment__lt=math.ceil(_count_responses(rows) / (1 + _MAX_LATE_ENROLMENT_SHARE)),
    ).exists()


def _count_responses(rows: Sequence[ClassRatings]) -> int:
    return sum(row.response_count for row in rows)


def _resolve_observations(source: User, target: User) -> None:
    users = [source, target]
    observations = Observation.objects.filter(Q(teacher__in=users) | Q(rater__in=users))
    groups = defaultdict(list)
    for observation in observations.select_related("assignment__round__term", "term").order_by(
        "pk"
    ):
        teacher_id, rater_id = (
            target.pk if pk == source.pk else pk
            for pk in (observation.teacher_id, observation.rater_id)
        )
        is_self_assessment = observation.teacher_id == observation.rater_id
        lesson = observation.teaching_class_id, observation.date, observation.first_period
        key = observation.term, observation.assignment, teacher_id, rater_id, lesson
        groups[is_self_assessment, *key].append(observation)
    for (
        is_self_assessment,
        term,
        assignment,
        teacher_id,
        rater_id,
        _lesson,
    ), group in groups.items():
        is_of_self = teacher_id == rater_id and not is_self_assessment
        if not _delete_unanswered(group, keep_count=0 if is_of_self else 1):
            text = _(
                "After the merge, an answered observation in %(round)s would be a duplicate, or "
                "would be of its own observer. Withdraw it on that round's Observations tab first."
            )
            if assignment:
                raise ActionNotAllowedError(text % {"round": assignment.round})
            text = _(
                "After the merge, a visit in %(term)s would be a duplicate, or would be of its "
                "own observer. Delete it under Classroom visits first."
            )
            raise ActionNotAllowedError(text % {"term": term})


def _delete_duplicate_memberships(source: User, target: User) -> None:
    for model in (VisitQuota, ArchivedVisitQuota):
        for quota in model.objects.filter(members=source).filter(members=target):
            quota.members.remove(source)


def _resolve_matrices(source: User, target: User) -> None:
    groups = defaultdict(list)
    for matrix in ExpertMatrix.objects.filter(expert__in=[source, target]):
        groups[matrix.scheme_id, matrix.group].append(matrix)
    for group in groups.values():
        if not _delete_unanswered(group, keep_count=1):
            text = _(
                "Both have answered the same judgment matrix of “%(scheme)s”. Withdraw one of the "
                "answers first."
            )
            raise ActionNotAllowedError(text % {"scheme": group[0].scheme})


def _delete_unanswered(rows: Sequence[Observation | ExpertMatrix], keep_count: int) -> bool:
    """Reduce `rows` to `keep_count`. Return False, deleting nothing, if that loses an answer."""
    surplus = sorted(rows, key=lambda row: row.answered is None)[keep_count:]
    if any(row.answered for row in surplus):
        return False
    for row in surplus:
        row.delete()
    return True
