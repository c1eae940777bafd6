"""Decisions, and whether teachers see their effect."""

from django.db.models import BooleanField, Case, QuerySet, Value, When

from core.campus.models import User
from evaluation.models import Round
from grading import permissions
from grading.models import Decision, DecisionKind, Result
from grading.models.rules import DECISION_KEYS


def get_managed_decisions(round_: Round, user: User) -> QuerySet[Decision]:
    """Return the decisions of `round_` about the teachers whom `user` manages.

    The annotation `is_published` says whether the published version in effect applies the
    decision. It is None until the round is first published.
    """
    decisions = round_.decisions.filter(permissions.get_teacher_scope(round_, user, "teacher"))
    if not round_.has_been_published:
        return decisions.annotate(is_published=Value(None, BooleanField()))
    results = Result.including_years.filter_in_effect().filter(version__round=round_)
    keys = DECISION_KEYS.values() if round_.is_yearly else [DECISION_KEYS[DecisionKind.GRADE]]
    rows = results.values_list(*(f"breakdown__{key}" for key in keys))
    published_ids = {pk for row in rows for pk in row} - {None}
    return decisions.annotate(
        is_published=Case(When(pk__in=published_ids, then=True), default=False)
    )
