"""Computing a round's results, and storing them as its draft version."""

import math
from dataclasses import dataclass

from django.db.models import Exists, OuterRef

from core.campus.models import User
from core.jobs.attempts import JobAttempt
from evaluation.calculation.rating_sets import TeacherClassKey
from evaluation.models import ClassRatings, Comment, RatingSource, Round
from grading.calculation.breakdown import build_teacher_breakdowns, compute_group_statistics
from grading.calculation.round_scores import RoundScores, ScoringInput, compute_scores
from grading.calculation.rule import Rule
from grading.calculation.teacher_results import TeacherResult, compute_results
from grading.models import RoundRule
from grading.queries.scoring_input import load_scoring_input
from grading.services import drafts
from grading.services.drafts import DraftContent, ResultRow
from grading.services.year_versions import compute_year_draft


@dataclass(frozen=True)
class ComputedRound:
    round: Round
    rule: Rule
    scoring_input: ScoringInput
    scores: RoundScores
    results: list[TeacherResult]


def compute_round(round_: Round, rule: Rule) -> ComputedRound:
    scoring_input = load_scoring_input(round_, rule)
    scores = compute_scores(scoring_input, rule)
    results = compute_results(scores, scoring_input, rule)
    return ComputedRound(round_, rule, scoring_input, scores, results)


def is_up_to_date(round_: Round) -> bool:
    return round_.result_versions.filter(revision=round_.revision).exists()


def rescore_round(attempt: JobAttempt, round_id: int) -> None:
    """Compute the results of a round or a year, and store them as `attempt` ends."""
    content = _compute_draft(attempt, round_id)
    with attempt.finish_atomically():
        drafts.save_draft(content)


def refresh_advisory_fields(attempt: JobAttempt, round_id: int) -> None:
    """Store the active networks' output in the up-to-date version, changing nothing else."""
    content = _compute_draft(attempt, round_id)
    with attempt.finish_atomically():
        version = content.round.result_versions.filter(revision=content.round.revision).first()
        if version and (not version.draft_discarded or drafts.has_same_results(version, content)):
            drafts.update_advisory_fields(version, content.rows)


def _compute_draft(attempt: JobAttempt, round_id: int) -> DraftContent:
    # The revision is read first, so a change made while the input loads leaves the results stale.
    round_rule = RoundRule.objects.select_related("round__term").get(pk=round_id)
    attempt.report_progress(0.1)
    if round_rule.round.is_yearly:
        return compute_year_draft(round_rule.round)
    computed = compute_round(round_rule.round, round_rule.rule)
    attempt.report_progress(0.7)
    return DraftContent(
        computed.round,
        computed.rule,
        _build_result_rows(computed),
        compute_group_statistics(computed.scores, computed.results, computed.scoring_input),
        trees={
            scored.rating_set.assignment_id: scored.rating_set.tree.to_json()
            for scored in computed.scores.rating_sets
        },
        commented_ratings_ids=_find_commented_ratings(computed),
    )


def _build_result_rows(computed: ComputedRound) -> list[ResultRow]:
    teacher_ids = dict(User.objects.values_list("username", "pk"))
    in_force = computed.round.decisions.filter_in_force()
    decision_ids = dict(in_force.values_list("teacher__username", "pk"))
    breakdowns = build_teacher_breakdowns(computed.scores, computed.rule)
    rows = []
    for result, breakdown in zip(computed.results, breakdowns, strict=True):
        row = vars(result) | {
            "teacher_id": teacher_ids[result.teacher],
            "college_id": computed.scoring_input.colleges[result.teacher],
            "uniform_responses": sum(class_["uniform"] for class_ in breakdown["classes"]),
            "flags": " ".join(sorted(result.flags)),
            "breakdown": breakdown | {"decision": decision_ids.get(result.teacher)},
        }
        del row["teacher"]
        rows.append(row)
    return rows


def _find_commented_ratings(computed: ComputedRound) -> list[int]:
    """Return the ids of current `ClassRatings` that have comments and are not withheld."""
    scored_classes = {
        class_key
        for scored in computed.scores.rating_sets
        for class_key, score in zip(scored.classes, scored.scores.score, strict=True)
        if not math.isnan(score)
    }
    ratings = ClassRatings.objects.filter_current().filter(
        Exists(Comment.objects.filter(ratings=OuterRef("pk"))),
        batch__assignment__round=computed.round,
        batch__assignment__source=RatingSource.STUDENT,
    )
    rows = ratings.values_list("pk", "teacher__username", "course", "class_name")
    return [pk for pk, *key in rows if TeacherClassKey(*key) in scored_classes]
