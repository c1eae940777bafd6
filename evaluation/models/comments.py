"""Students' comments, their review, and the office's changes to the word lists."""

from typing import Self

from django.db import models
from django.db.models import F, Q
from django.db.models.lookups import GreaterThan
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from evaluation.calculation.comments.screening import HOLDING_FLAGS, CommentFlag
from evaluation.models.ratings import ClassRatings
from evaluation.models.rounds import Round


class AllegationOutcome(models.TextChoices):
    REPORTED = "reported", _("Sent to the office")
    REFERRED = "referred", _("Referred for investigation")
    SUBSTANTIATED = "substantiated", _("Substantiated")
    UNSUBSTANTIATED = "unsubstantiated", _("Not substantiated")
    DISMISSED = "dismissed", _("Not an allegation")


REVIEW_FIELDS = ("hidden", "released", "approved", "is_read", "outcome")
"""The fields that all copies of a text share, for one teacher and round."""


def match_flags(flags: CommentFlag) -> Q:
    """Return a filter for the comments that have any of `flags`."""
    return Q(GreaterThan(F("flags").bitand(flags.value), 0))


IS_ALLEGATION = match_flags(CommentFlag.ALLEGATION)
IS_OFFICE_ONLY = IS_ALLEGATION & ~Q(outcome=AllegationOutcome.DISMISSED)
IS_HELD = Q(hidden=False) & (
    match_flags(HOLDING_FLAGS) & Q(approved=False, released=False) | IS_OFFICE_ONLY
)
"""An allegation is held even if it was allowed or released before a word list matched it."""


class CommentQuerySet(models.QuerySet["Comment"]):
    def filter_round(self, round_: Round | int) -> Self:
        return self.filter(ratings__batch__assignment__round=round_)

    def filter_flagged(self, flags: CommentFlag = HOLDING_FLAGS) -> Self:
        """Keep the comments with one of `flags`, by a condition that can use the index."""
        values = range(1 << len(CommentFlag))
        return self.filter(flags__in=[value for value in values if value & flags])

    def filter_screened(self) -> Self:
        return self.filter(digest__isnull=False)


class Comment(models.Model):
    ratings = models.ForeignKey(ClassRatings, models.CASCADE, related_name="comments")
    text = models.TextField()

    hidden = models.BooleanField(default=False)
    released = models.BooleanField(default=False)
    approved = models.BooleanField(default=False)
    """Whether a reviewer has allowed it, so that its flags do not hold it back."""
    is_read = models.BooleanField(default=False)
    outcome = models.CharField(max_length=20, choices=AllegationOutcome, blank=True, default="")

    digest = models.BigIntegerField(null=True)
    """A hash of the course and the text. None until the comment is screened."""
    flags = models.PositiveSmallIntegerField(default=0)
    """A `CommentFlag` value. It includes `ALLEGATION` if there is an `outcome`."""
    topics = models.TextField(blank=True, default="")
    """Topic keys, each with a space on both sides."""

    objects = CommentQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["flags"], name="comment_flags")]

    def __str__(self) -> str:
        return self.text

    @property
    def is_held(self) -> bool:
        """The value of `IS_HELD` for this comment."""
        if self.flags & CommentFlag.ALLEGATION and self.outcome != AllegationOutcome.DISMISSED:
            return not self.hidden
        is_decided = self.approved or self.hidden or self.released
        return bool(self.flags & HOLDING_FLAGS) and not is_decided


class AbstractAllegationRecord(models.Model):
    """One outcome that the office recorded."""

    outcome = models.CharField(_("Outcome"), max_length=20, choices=AllegationOutcome)
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    created = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.get_outcome_display()


class AllegationRecord(AbstractAllegationRecord):
    """It refers to a text, so that it outlasts the upload that held the comment."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="+")
    teacher = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    note = models.TextField(blank=True)


class CommentWordList(models.Model):
    """The office's changes to a built-in word list, or a topic that it added.

    Storing only the changes lets an upgrade improve the built-in words.
    """

    key = models.CharField(max_length=100, unique=True)
    """The key of a built-in list, or the name of an added topic."""
    added = models.JSONField(default=list)
    removed = models.JSONField(default=list)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.key
