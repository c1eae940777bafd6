"""Scoring in a worker."""

from core.jobs.attempts import JobAttempt
from core.jobs.models import Queue
from core.jobs.registry import task
from core.jobs.worker import periodic_task
from evaluation.services import comment_screening
from grading.models import ResultVersion
from grading.queries.version_figures import load_shared_figures
from grading.services import analysis, rules, versions

_CACHED_VERSION_COUNT = 3


@task("grading.score_round", Queue.UPLOADS, minutes=15)
def score_round(attempt: JobAttempt, round_id: int) -> None:
    versions.rescore_round(attempt, round_id)


@task("grading.consult_networks", Queue.UPLOADS, minutes=15)
def consult_networks(attempt: JobAttempt, round_id: int) -> None:
    versions.refresh_advisory_fields(attempt, round_id)


@task("grading.try_rule", Queue.UPLOADS, minutes=15)
def try_rule(attempt: JobAttempt, round_id: int) -> None:
    rules.compute_preview(attempt, round_id)


@task("grading.analyze_sensitivity", Queue.TRAINING, minutes=60, is_manual=True)
def analyze_sensitivity(attempt: JobAttempt, round_id: int, excluded_teacher_id: int) -> None:
    analysis.compute_sensitivity(attempt, round_id, excluded_teacher_id)


@task("grading.screen_comments", Queue.UPLOADS, minutes=15)
def screen_comments(attempt: JobAttempt, round_id: int) -> None:
    comment_screening.screen_round(round_id)


@periodic_task(Queue.UPLOADS, seconds=60)
def queue_comment_screening() -> None:
    """Queue the rounds whose comments predate the word lists, as after an upgrade or a restore."""
    round_ids = comment_screening.get_unscreened_batches().values_list(
        "assignment__round", flat=True
    )
    for round_id in sorted(set(round_ids), reverse=True):
        if not screen_comments.get_jobs(round_id=round_id).filter_pending().exists():
            screen_comments.enqueue(round_id=round_id)


@periodic_task(Queue.UPLOADS, seconds=20)
def cache_recent_figures() -> None:
    """Cache the figures of the latest versions, so that no analysis page has to build them."""
    current = ResultVersion.objects.filter_current().select_related("round")
    latest_first = current.order_by("-round__term__code", "-round_id", "-number")
    for version in latest_first.defer("group_statistics")[:_CACHED_VERSION_COUNT]:
        load_shared_figures(version)
