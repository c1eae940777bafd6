"""Moving results and decisions when two accounts of one teacher are merged."""

from core.campus.models import User
from evaluation.models import Round
from evaluation.services import rounds
from grading.models import Decision, DecisionStatus, Result
from grading.services.decisions import withdraw_decision


def merge_teacher_results(source: User, target: User, actor: User) -> None:
    """Give `target` the results of `source`, and rescore the rounds that they belong to.

    A published version that has a result for both accounts keeps both, and rescoring drafts its
    correction. In such a round the decisions about `source` are withdrawn: one that exempted the
    duplicate must not exempt the teacher.
    """
    results = Result.including_years.filter(teacher=source)
    target_results = Result.including_years.filter(teacher=target)
    for round_ in Round.including_years.filter(pk__in=results.values("version__round")):
        rounds.mark_round_changed(round_)
    decisions = Decision.objects.exclude(status=DecisionStatus.WITHDRAWN)
    shared_round_ids = {
        *target_results.values_list("version__round", flat=True),
        *decisions.filter(teacher=target).values_list("round", flat=True),
    }
    for decision in decisions.filter(teacher=source, round__in=shared_round_ids):
        withdraw_decision(decision, actor)
    results.exclude(version__in=target_results.values("version")).update(teacher=target)
    results.filter(version__published=None).delete()
