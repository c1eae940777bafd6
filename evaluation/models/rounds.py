"""Rounds of evaluation, and the schemes that they use."""

from typing import ClassVar

from django.db import models
from django.db.models import F
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Term
from core.i18n import N_, TranslatableText
from evaluation.calculation.sources import MAX_SOURCE_LENGTH
from evaluation.models.schemes import SchemeVersion


class RatingSource(models.TextChoices):
    STUDENT = "student", _("Students")
    SUPERVISOR = "supervisor", _("Supervisors")
    PEER = "peer", _("Peers")
    SELF = "self", _("Self")


class TermRoundManager(models.Manager["Round"]):
    def get_queryset(self) -> models.QuerySet[Round]:
        return super().get_queryset().filter(is_yearly=False)


class Round(models.Model):
    term = models.ForeignKey(Term, models.PROTECT)
    name = models.CharField(_("Name"), max_length=100, blank=True)
    """Blank for a term's main round."""
    revision = models.PositiveIntegerField(default=0)
    """Incremented by each change to the inputs of the results, to detect stale results."""
    has_been_published = models.BooleanField(default=False)
    is_yearly = models.BooleanField(default=False)
    """True for the assessment of the academic year that starts with `term`. It has no ratings:
    its results are computed from the published results of the year's other rounds."""

    objects: ClassVar[TermRoundManager] = TermRoundManager()
    including_years: ClassVar[models.Manager[Round]] = models.Manager()

    class Meta:
        ordering = ["-term__code", "-pk"]
        constraints = [
            models.UniqueConstraint(fields=["term", "name", "is_yearly"], name="unique_round")
        ]

    def __str__(self) -> str:
        if self.is_yearly:
            return gettext("%(year)s Yearly assessment") % {"year": self.academic_year}
        return self.format_title(self.term.code, self.name)

    @property
    def academic_year(self) -> str:
        """The term's code without its last part, such as 2026-2027."""
        return self.term.code.rpartition("-")[0]

    @staticmethod
    def format_title(term: str, name: str) -> str:
        name = name or gettext("Teaching evaluation")  # xgettext does not look inside f-strings
        return f"{term} {name}"

    def describe_title(self) -> TranslatableText:
        """Return the title for a stored message, which shows it in the reader's language."""
        if self.is_yearly:
            return TranslatableText(N_("%(year)s Yearly assessment"), {"year": self.academic_year})
        name = self.name or TranslatableText(N_("Teaching evaluation"))
        return TranslatableText("%(term)s %(name)s", {"term": self.term.code, "name": name})

    def increment_revision(self) -> None:
        """Increment `revision`. The update locks the row, which serialises concurrent changes."""
        Round.including_years.filter(pk=self.pk).update(revision=F("revision") + 1)
        self.refresh_from_db(fields=["revision", "has_been_published"])


class SchemeAssignment(models.Model):
    """The scheme by which a source rates in a round."""

    round = models.ForeignKey(Round, models.CASCADE, related_name="assignments")
    source = models.CharField(max_length=MAX_SOURCE_LENGTH)
    """A `RatingSource`, or the office's name for another source."""
    course_type = models.TextField(blank=True)
    """Blank for every type of course that has no scheme of its own."""
    version = models.ForeignKey(SchemeVersion, models.PROTECT, related_name="assignments")

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["round", "source", "course_type"], name="one_scheme")
        ]

    def __str__(self) -> str:
        return str(self.version)
