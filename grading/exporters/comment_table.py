"""The rows of `xuejian export comments`."""

from typing import Any

from django.db.models import QuerySet

from core.campus.models import College, User
from core.campus.staff_numbers import get_staff_number
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import Comment, Round
from evaluation.models.comments import IS_ALLEGATION
from grading.queries.comments import (
    filter_by_college,
    find_teachers_with_withheld_comments,
    fold_allegations,
    fold_comments,
    get_allegations,
    get_screened_comments,
)

HEADERS = ("teacher_id", "course", "comment", "count", "status", "flags", "topics")


def build_comment_rows(round_: Round, college: College | None) -> list[tuple[str | int, ...]]:
    """Return a row for each teacher, course and text, sorted by them."""
    comments = get_screened_comments(round_, None).exclude(IS_ALLEGATION)
    allegations = get_allegations(round_, None)
    if college:
        comments = filter_by_college(round_, comments, college)
        allegations = filter_by_college(round_, allegations, college)
    staff_numbers = {
        user.pk: get_staff_number(user) for user in User.objects.only("username", "name")
    }
    folded: list[tuple[QuerySet[Any], set[int]]] = [
        (fold_comments(round_, comments), set()),
        (fold_allegations(round_, allegations), find_teachers_with_withheld_comments(round_)),
    ]
    return sorted(
        (
            staff_numbers[comment.ratings.teacher_id],
            "" if comment.ratings.teacher_id in withheld_teacher_ids else comment.ratings.course,
            comment.text,
            comment.copy_count,
            _get_status(comment),
            " ".join(str(flag.name).lower() for flag in CommentFlag(comment.flags)),
            comment.topics.strip(),
        )
        for rows, withheld_teacher_ids in folded
        for comment in rows.select_related("ratings").defer("ratings__answers")
    )


def _get_status(comment: Comment) -> str:
    if comment.hidden:
        return "hidden"
    if comment.is_held:
        return "held"
    return "released" if comment.released else "pending"
