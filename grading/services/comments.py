"""Reviewing and releasing students' comments. Each change applies to all copies of a comment."""

from collections.abc import Collection
from enum import StrEnum
from itertools import batched
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from core.campus.bulk import MAX_QUERY_PARAMETERS
from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, TranslatableText
from evaluation.calculation.comments.screening import CommentFlag
from evaluation.models import AllegationOutcome, AllegationRecord, Comment, Round
from evaluation.services import rounds
from evaluation.services.comment_screening import needs_screening, screen_round
from grading import permissions
from grading.queries.comments import (
    IS_RELEASABLE,
    get_allegations,
    get_reviewable_comments,
    summarize_unreleased,
)

type _CommentKey = tuple[int, str]
"""A teacher's id and a text."""


class ReviewAction(StrEnum):
    READ = "read"
    UNREAD = "unread"
    ALLOW = "show"
    HIDE = "hide"
    REPORT = "report"


_VALUES_BY_ACTION: dict[ReviewAction, dict[str, Any]] = {
    ReviewAction.READ: {"is_read": True},
    ReviewAction.UNREAD: {"is_read": False},
    ReviewAction.ALLOW: {"is_read": True, "hidden": False, "approved": True},
    ReviewAction.HIDE: {"is_read": True, "hidden": True},
    ReviewAction.REPORT: {
        "is_read": True,
        "hidden": True,
        "approved": False,
        "outcome": AllegationOutcome.REPORTED,
        "flags": F("flags").bitor(CommentFlag.ALLEGATION.value),
    },
}
# These do not name the teacher, who may be one of the office.
_AUDIT_TEXTS = {
    ReviewAction.ALLOW: N_("Allowed comments in %(round)s: %(count)s."),
    ReviewAction.HIDE: N_("Hid comments in %(round)s: %(count)s."),
    ReviewAction.REPORT: N_("Sent comments of %(round)s to the office: %(count)s."),
}


def release_comments(round_: Round, user: User, seen_fingerprint: str | None = None) -> int:
    """Release the comments that `user` may review, except held ones, and return their number.

    Refuse if `seen_fingerprint` is given and no longer describes the unreleased comments.
    """
    permissions.check_can_review_comments(user)
    screen_round(round_)
    with transaction.atomic():
        rounds.lock_round(round_)  # an upload copies the reviews under the same lock
        comments = get_reviewable_comments(round_, user)
        count, fingerprint = summarize_unreleased(round_, user)
        if seen_fingerprint not in {None, fingerprint} or needs_screening(round_):
            raise build_stale_page_error()
        _update_copies(round_, _get_keys(comments.filter(IS_RELEASABLE)), {"released": True})
        if count:
            action = N_("Released comments of %(round)s: %(count)s.")
            AuditEvent.record(user, action, round=round_.describe_title(), count=count)
    return count


@transaction.atomic
def review_comments(
    round_: Round, comments: QuerySet[Comment], action: ReviewAction, user: User
) -> int:
    """Apply `action` to those of `comments` that `user` may review. Return the number of texts."""
    permissions.check_can_review_comments(user)
    rounds.lock_round(round_)
    keys = _get_keys(get_reviewable_comments(round_, user).filter(pk__in=comments.values("pk")))
    _update_copies(round_, keys, _VALUES_BY_ACTION[action])
    if keys and action in _AUDIT_TEXTS:
        AuditEvent.record(
            user, _AUDIT_TEXTS[action], round=round_.describe_title(), count=len(keys)
        )
    return len(keys)


@transaction.atomic
def set_comment_hidden(round_: Round, comment: Comment, user: User, *, hidden: bool) -> None:
    """Hide `comment`, or allow it whether it is hidden or held."""
    permissions.check_can_review_comments(user)
    rounds.lock_round(round_)
    teacher = comment.ratings.teacher
    copies = get_reviewable_comments(round_, user).filter(
        ratings__teacher=teacher, text=comment.text
    )
    if (copy := copies.first()) is None:
        raise PermissionDenied
    values = _VALUES_BY_ACTION[ReviewAction.HIDE if hidden else ReviewAction.ALLOW]
    _update_copies(round_, {(teacher.pk, comment.text)}, values)
    if copy.hidden != hidden:
        action = (
            N_("Hid a comment about %(teacher)s in %(round)s.")
            if hidden
            else N_("Unhid a comment about %(teacher)s in %(round)s.")
        )
        AuditEvent.record(user, action, teacher=str(teacher), round=round_.describe_title())
    elif copy.is_held:
        AuditEvent.record(
            user, _AUDIT_TEXTS[ReviewAction.ALLOW], round=round_.describe_title(), count=1
        )


@transaction.atomic
def record_outcome(
    round_: Round, comment: Comment, outcome: AllegationOutcome, note: str, user: User
) -> None:
    """Record the outcome of an allegation. Every outcome but `DISMISSED` hides it.

    Refuse if `comment.outcome`, the one that `user` saw, is no longer the stored one.
    """
    permissions.check_office(user)
    rounds.lock_round(round_)
    stored = get_allegations(round_, user).filter(pk=comment.pk).first()
    if stored is None:
        raise PermissionDenied
    if stored.outcome != comment.outcome:
        raise ActionNotAllowedError(
            _("Someone has recorded an outcome since you opened this page.")
        )
    is_dismissed = outcome == AllegationOutcome.DISMISSED
    values = {"outcome": outcome, "hidden": not is_dismissed, "approved": is_dismissed}
    _update_copies(round_, {(stored.ratings.teacher_id, stored.text)}, values)
    AllegationRecord.objects.create(
        round=round_,
        teacher_id=stored.ratings.teacher_id,
        text=stored.text,
        outcome=outcome,
        note=note,
        author=user,
    )
    action = N_("Recorded the outcome of an allegation in %(round)s.")
    event = AuditEvent.build_event(
        user, TranslatableText(action, {"round": round_.describe_title()})
    )
    event.hidden_from_id = stored.ratings.teacher_id
    event.save()


def build_stale_page_error() -> ActionNotAllowedError:
    return ActionNotAllowedError(
        _("The comments have changed since you opened them. Read them again.")
    )


def _get_keys(comments: QuerySet[Comment]) -> set[_CommentKey]:
    return set(comments.values_list("ratings__teacher", "text"))


def _update_copies(round_: Round, keys: Collection[_CommentKey], values: dict[str, Any]) -> None:
    """Set `values` on every row of `keys`, also in ratings that no current version holds."""
    teacher_ids = {teacher_id for teacher_id, _text in keys}
    comments = Comment.objects.filter_round(round_).filter(ratings__teacher__in=teacher_ids)
    rows = comments.values_list("pk", "ratings__teacher", "text")
    copy_ids = [pk for pk, teacher_id, text in rows if (teacher_id, text) in keys]
    for ids in batched(copy_ids, MAX_QUERY_PARAMETERS, strict=False):
        Comment.objects.filter(pk__in=ids).update(**values)
