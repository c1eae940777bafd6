"""Sharing a review between the copies of a text that one teacher has in one round."""

from collections.abc import Collection
from typing import Any

from django.db.models import F, Q, QuerySet

from core.campus.models import User
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import AllegationOutcome, Comment
from evaluation.models.comments import REVIEW_FIELDS

_IS_REVIEWED = Q(hidden=True) | Q(released=True) | Q(is_read=True) | Q(outcome__gt="")


def get_reviews(
    round_id: int, teacher_ids: Collection[int]
) -> dict[tuple[int, str], dict[str, Any]]:
    """Return the values of `REVIEW_FIELDS` for each reviewed (teacher id, text) of a round."""
    comments = Comment.objects.filter_round(round_id).filter(ratings__teacher__in=teacher_ids)
    return {key[1:]: review for key, review in _read_reviews(comments).items()}


def share_reviews(teachers: Collection[User]) -> None:
    """Apply each review to all copies of its text that `teachers` have in the same round."""
    comments = Comment.objects.filter(ratings__teacher__in=teachers)
    for (round_id, _teacher_id, text), review in _read_reviews(comments).items():
        copies = comments.filter_round(round_id).filter(text=text)
        values = {name: value for name, value in review.items() if value}
        if review["outcome"]:
            values["flags"] = F("flags").bitor(CommentFlag.ALLEGATION.value)
        if review["outcome"] == AllegationOutcome.DISMISSED:
            copies = copies.filter(outcome="")  # any other outcome prevails
        copies.update(**values)


def _read_reviews(comments: QuerySet[Comment]) -> dict[tuple[int, int, str], dict[str, Any]]:
    rows = comments.filter(_IS_REVIEWED).values_list(
        "ratings__batch__assignment__round", "ratings__teacher", "text", *REVIEW_FIELDS
    )
    return {row[:3]: dict(zip(REVIEW_FIELDS, row[3:], strict=True)) for row in rows}
