"""Students' comments, as reviewers see them.

Each ratings upload stores its own `Comment` rows, so a published version and its draft correction
may hold different rows for one comment. Rows with the same round, teacher and text are copies of
each other, and always have the same `REVIEW_FIELDS`.
"""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Max, Min, OuterRef, Q, QuerySet, Subquery, Sum, Value
from django.db.models.functions import Coalesce
from django.db.models.lookups import Range
from django.utils.crypto import salted_hmac

from core.campus.models import College, User
from core.lookups import match_subquery
from evaluation.calculation.comments.screening import HOLDING_FLAGS, CommentFlag
from evaluation.models import (
    AllegationOutcome,
    ClassRatings,
    Comment,
    RatingBatch,
    RatingSource,
    Round,
)
from evaluation.models.comments import IS_ALLEGATION, IS_HELD, IS_OFFICE_ONLY, match_flags
from grading import permissions
from grading.models import Result, ResultVersion
from grading.models.results import PUBLIC_STAGES

IS_RELEASABLE = Q(released=False) & (
    ~match_flags(HOLDING_FLAGS) | Q(approved=True) & ~IS_OFFICE_ONLY
)
AWAITS_OUTCOME = IS_OFFICE_ONLY & Q(outcome__in=["", AllegationOutcome.REPORTED])

type IdRange = tuple[int, int]
"""The lowest and the highest id."""


class UnreleasedComments(NamedTuple):
    total: int
    fingerprint: str


class CommentSummary(NamedTuple):
    """The numbers of folded comments that wait for a decision by one user."""

    held_count: int
    allegation_count: int


def get_reviewable_ratings(round_: Round, user: User | None) -> QuerySet[ClassRatings]:
    """Return the ratings whose comments `user` may review, in the draft and published versions.

    A `user` of None is a command, which has the office's rights.
    """
    links = _get_links(*_get_current_version_ids(round_))
    scope = permissions.get_teacher_scope(round_, user, "teacher") if user else Q()
    return ClassRatings.objects.filter(scope, match_subquery("pk", links.values("classratings")))


def get_screened_comments(round_: Round, user: User | None) -> QuerySet[Comment]:
    """Return all rows in the scope of `user`, with the allegations that only the office may read.

    A row that is not screened yet is left out, since it may be such an allegation.
    """
    ratings = get_reviewable_ratings(round_, user)
    return Comment.objects.filter_screened().filter(match_subquery("ratings", ratings.values("pk")))


def get_flagged_comments(round_: Round, user: User) -> QuerySet[Comment]:
    """Return those rows of `get_screened_comments` that have a flag which holds a comment back."""
    # With `ratings__in`, SQLite reads every comment of the round instead of the index of flags.
    version_ids = _get_current_version_ids(round_)
    scope = permissions.get_teacher_scope(round_, user, "ratings__teacher")
    return (
        Comment.objects.filter_flagged()
        .filter_screened()
        .filter(_is_in_versions(*version_ids), scope)
    )


def get_allegations(round_: Round, user: User | None) -> QuerySet[Comment]:
    """Return the allegations about anyone but `user`. The caller checks that `user` is the office.

    They include those of withheld classes, whose comments no version holds.
    """
    comments = Comment.objects.filter_flagged(CommentFlag.ALLEGATION).filter_screened()
    is_listed = _is_in_versions(*_get_current_version_ids(round_)) | _is_in_current_ratings(round_)
    scope = permissions.get_teacher_scope(round_, user, "ratings__teacher") if user else Q()
    return comments.filter(is_listed, scope)


def compute_allegation_key(comment_id: int) -> int:
    """Return the number in an allegation's URL. Ids are sequential, so they reveal the class."""
    return int(salted_hmac("allegation", str(comment_id), algorithm="sha256").hexdigest()[:15], 16)


def find_teachers_with_withheld_comments(round_: Round) -> set[int]:
    """Return the ids of the teachers whose allegations must not show a course.

    A withheld class is small enough to identify a writer. Omitting only its course would identify
    it too, so the course is omitted from every allegation about its teacher.
    """
    latest_id, _published_id = _get_current_version_ids(round_)
    allegations = Comment.objects.filter_flagged(CommentFlag.ALLEGATION)
    withheld = ClassRatings.objects.filter_current().filter(
        match_subquery("teacher", allegations.values("ratings__teacher")),
        ~Exists(_get_links(latest_id).filter(classratings=OuterRef("pk"))),
        Exists(Comment.objects.filter(ratings=OuterRef("pk"))),
        batch__assignment__round=round_,
        batch__assignment__source=RatingSource.STUDENT,
    )
    return set(withheld.values_list("teacher", flat=True))


def fold_allegations(round_: Round, allegations: QuerySet[Comment]) -> QuerySet[Comment]:
    """Keep one row of `allegations` for each teacher, course and text, with its `copy_count`.

    The order is by teacher and text, since that of the rows would reveal their classes.
    """
    is_copy = Q(ratings__teacher=OuterRef("ratings__teacher"), digest=OuterRef("digest"))
    # From `allegations`, SQLite would read every allegation in the index of flags for each row.
    copies = Comment.objects.filter(is_copy, IS_ALLEGATION)
    scopes = _is_in_current_ratings(round_), _is_in_versions(*_get_current_version_ids(round_))
    counts = [_count_copies(copies.filter(scope)) for scope in scopes]
    first_copies = allegations.filter(~Exists(allegations.filter(is_copy, pk__lt=OuterRef("pk"))))
    return first_copies.annotate(copy_count=Coalesce(*counts)).order_by(
        "ratings__teacher_id", "text", "digest"
    )


def get_reviewable_comments(round_: Round, user: User) -> QuerySet[Comment]:
    """Return the rows that `user` may hide, allow and release. They include no allegation."""
    return get_screened_comments(round_, user).exclude(IS_OFFICE_ONLY)


def filter_by_college(
    round_: Round, comments: QuerySet[Comment], college: College
) -> QuerySet[Comment]:
    """Keep the comments about the teachers whom the round's results place in `college`."""
    results = Result.objects.filter(version__in=_get_current_version_ids(round_), college=college)
    return comments.filter(ratings__teacher__in=results.values("teacher"))


def fold_comments(round_: Round, comments: QuerySet[Comment]) -> QuerySet[Comment]:
    """Keep one row of `comments` for each teacher, course and text, in the order of the classes.

    The annotation `copy_count` is the number of such rows in the latest version that has any, and
    `is_published` says whether the published version holds the text. `comments` must have all or
    none of the rows of one teacher, course and text.
    """
    latest_id, published_id = _get_current_version_ids(round_)
    same_text = Comment.objects.filter(
        ratings__teacher=OuterRef("ratings__teacher"), text=OuterRef("text")
    )
    copies = same_text.filter(ratings__course=OuterRef("ratings__course"), digest__isnull=False)
    precedes = Q(ratings__lt=OuterRef("ratings")) | Q(
        ratings=OuterRef("ratings"), pk__lt=OuterRef("pk")
    )
    earlier = copies.filter(_is_in_versions(latest_id, published_id), precedes)
    counts = [
        _count_copies(copies.filter(_is_in_versions(version_id)))
        for version_id in (latest_id, published_id or latest_id)
    ]
    is_published = (
        Exists(same_text.filter(_is_in_versions(published_id))) if published_id else Value(False)
    )
    return (
        comments.filter(~Exists(earlier))
        .annotate(copy_count=Coalesce(*counts), is_published=is_published)
        .order_by("ratings", "pk")
    )


def list_folded_ids(comments: QuerySet[Comment], limit: int) -> list[int]:
    """Return the ids of the first `limit` rows that `fold_comments` keeps, in its order."""
    # Not a join, which PostgreSQL makes quadratic under stale statistics.
    teacher = Subquery(ClassRatings.objects.filter(pk=OuterRef("ratings")).values("teacher"))
    rows = comments.order_by("ratings", "pk").values_list(teacher, "digest", "pk")
    ids: dict[tuple[int, int | None], int] = {}
    start, stop = 0, limit + limit // 4  # with some spare rows, since copies are dropped
    while True:
        batch = list(rows[start:stop])
        for teacher_id, digest, pk in batch:
            ids.setdefault((teacher_id, digest), pk)
        if len(ids) >= limit or len(batch) < stop - start:
            return list(ids.values())[:limit]
        start, stop = stop, 2 * stop


def count_folded(comments: QuerySet[Comment], limit: int | None = None) -> int:
    """Return the number of rows that `fold_comments` keeps, up to `limit`."""
    return comments.values("digest", "ratings__teacher").distinct()[:limit].count()


def get_comment_summary(
    round_: Round, user: User, limit: int, id_range: IdRange | None = None
) -> CommentSummary:
    """Count up to `limit` comments of each kind, among those in `id_range` if it is given."""
    # Adding 0 makes SQLite test the ids in the index of flags, instead of scanning their range.
    is_in_range = Q(Range(F("pk") + 0, id_range)) if id_range else Q()
    comments = get_flagged_comments(round_, user).filter(is_in_range)
    return CommentSummary(
        count_folded(comments.filter(IS_HELD).exclude(IS_OFFICE_ONLY), limit),
        count_folded(get_allegations(round_, user).filter(is_in_range, AWAITS_OUTCOME), limit)
        if user.is_office
        else 0,
    )


def find_undecided_id_ranges() -> dict[int, IdRange]:
    """Return, by round id, an id range that covers its held comments and open allegations.

    One scan serves all rounds, so that counting a round's comments need not read the others'.
    A range may include other rounds' comments.
    """
    ratings_ids = ClassRatings.objects.filter(batch=OuterRef("pk")).values("pk")
    batches = RatingBatch.objects.annotate(
        first_id=Subquery(ratings_ids.order_by("pk")[:1]),
        last_id=Subquery(ratings_ids.order_by("-pk")[:1]),
    ).filter(first_id__isnull=False)
    bounds = defaultdict[int, list[int]](list)
    for round_id, *ids in batches.values_list("assignment__round", "first_id", "last_id"):
        bounds[round_id] += ids
    aggregates = {
        f"{function.name}{round_id}": function(
            "pk", filter=Q(ratings__gte=min(ids), ratings__lte=max(ids))
        )
        for round_id, ids in bounds.items()
        for function in (Min, Max)
    }
    undecided = Comment.objects.filter_flagged().filter(IS_HELD | AWAITS_OUTCOME)
    values = undecided.aggregate(**aggregates)
    return {pk: (values[f"Min{pk}"], values[f"Max{pk}"]) for pk in bounds if values[f"Min{pk}"]}


def summarize_unreleased(round_: Round, user: User) -> UnreleasedComments:
    """Count the rows that a release would reach, with a fingerprint that changes when they do."""
    comments = get_screened_comments(round_, user)
    totals = comments.filter(IS_RELEASABLE).aggregate(count=Count("pk"), id_sum=Sum("pk"))
    return UnreleasedComments(totals["count"], f"{totals['count']}-{totals['id_sum']}")


def compute_list_fingerprint(round_: Round) -> str:
    """Return a value that changes whenever an upload or a word list may change the review list."""
    versions = list(round_.result_versions.values_list("pk", "revision"))
    batches = RatingBatch.objects.filter(assignment__round=round_).order_by("pk")
    state = (round_.revision, versions, list(batches.values_list("pk", "screening_digest")))
    return hashlib.sha256(repr(state).encode()).hexdigest()


def count_dropped_comments(version: ResultVersion, ratings_ids: Collection[int]) -> int:
    """Count the unhidden comments of `version` that have no copy in the ratings `ratings_ids`."""
    removed_ids = set(version.commented_ratings.values_list("pk", flat=True)) - set(ratings_ids)
    if not removed_ids:
        return 0
    keys = Comment.objects.filter(hidden=False).values_list("ratings__teacher", "text")
    removed_keys = set(keys.filter(ratings__in=removed_ids))
    return len(removed_keys - set(keys.filter(ratings__in=ratings_ids)))


def _get_current_version_ids(round_: Round) -> tuple[int | None, int | None]:
    """Return the ids of the round's latest version and of its latest published one."""
    stages = dict(round_.result_versions.values_list("pk", "stage"))
    published_ids = (pk for pk, stage in stages.items() if stage in PUBLIC_STAGES)
    return next(iter(stages), None), next(published_ids, None)


def _count_copies(copies: QuerySet[Comment]) -> Subquery:
    """Return the number of `copies`, which share a digest, or NULL if there are none."""
    return Subquery(copies.values("digest").annotate(row_count=Count("pk")).values("row_count"))


def _is_in_current_ratings(round_: Round) -> Exists:
    current = ClassRatings.objects.filter_current()
    return Exists(current.filter(pk=OuterRef("ratings"), batch__assignment__round=round_))


def _get_links(*version_ids: int | None) -> QuerySet[Any]:
    return ResultVersion.commented_ratings.through.objects.filter(resultversion__in=version_ids)


def _is_in_versions(*version_ids: int | None) -> Exists:
    # With a join instead, SQLite scans all of the version's links for each row.
    return Exists(_get_links(*version_ids).filter(classratings=OuterRef("ratings")))
