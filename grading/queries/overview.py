"""Totals and notes for a round's results page."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Avg, Count, F, OuterRef, Q, QuerySet, Subquery, Sum
from django.utils.translation import gettext as _

from core.campus.models import User
from core.i18n import join_list
from evaluation.models import Round
from evaluation.models.labels import get_source_label
from evaluation.services import rounds
from grading.models import Result, ResultVersion


def compute_totals(results: QuerySet[Result]) -> dict[str, Any]:
    totals = results.aggregate(
        teacher_count=Count("pk"),
        scored_count=Count("score"),
        mean_score=Avg("score"),
        response_count=Sum("responses"),
        uniform_count=Sum("uniform_responses"),
        mean_response_rate=Avg("response_rate"),
        flagged_count=Count("pk", filter=~Q(flags="")),
        network_score_count=Count("network_score"),
        supervised_grade_count=Count("pk", filter=~Q(supervised_grade="")),
    )
    response_count = totals["response_count"]
    uniform_share = totals["uniform_count"] / response_count if response_count else None
    return totals | {"uniform_share": uniform_share}


def annotate_latest_version(rounds_: QuerySet[Round]) -> QuerySet[Round]:
    """Annotate each round with `stage`, `published` and `appeals_until` of its latest version."""
    versions = ResultVersion.including_years.filter(round=OuterRef("pk"))
    names = ("stage", "published", "appeals_until")
    return rounds_.annotate(**{name: Subquery(versions.values(name)[:1]) for name in names})


def find_caveats(version: ResultVersion, user: User) -> Iterator[str]:
    """Yield a sentence for each thing that `user` would expect in the results and will not find."""
    if not version.is_public and version.results.filter(teacher=user).exists():
        yield _("Your own result is left out until it is published.")
    unweighted = version.round.assignments.exclude(source__in=version.rule.sources)
    if sources := {
        get_source_label(assignment.source)
        for assignment in unweighted
        if rounds.has_ratings(assignment)
    }:
        text = _("The rule gives no weight to the ratings from: %(sources)s.")
        yield text % {"sources": join_list(sorted(sources), _)}


def list_earlier_versions(version: ResultVersion) -> QuerySet[ResultVersion]:
    """Return the versions in effect of the rounds of earlier terms, latest first."""
    in_effect = ResultVersion.objects.filter_in_effect().select_related("round__term")
    earlier = in_effect.filter(round__term__code__lt=version.round.term.code)
    return earlier.order_by("-round__term__code", "-round_id")


def annotate_score_change(results: QuerySet[Result], version: ResultVersion) -> QuerySet[Result]:
    """Annotate each result with its `change` from the last published round of an earlier term."""
    previous = Result.objects.filter(
        version=list_earlier_versions(version).first() or 0, teacher=OuterRef("teacher")
    )
    return results.annotate(change=F("score") - Subquery(previous.values("score")))
