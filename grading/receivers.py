"""Keeping results up to date with changes to rounds and to the roster."""

from dataclasses import asdict, replace

from django.db.models import Model, Q
from django.dispatch import receiver
from django.utils import timezone

from core.campus.models import User
from core.campus.signals import merging, roster_changed
from evaluation import signals
from evaluation.models import ClassRatings, RatingBatch, Round
from evaluation.services import rounds
from evaluation.services.comment_screening import needs_screening
from grading import tasks
from grading.calculation.rule import Rule
from grading.models import Result, ResultVersion, RoundRule
from grading.services import improvement_plans, versions, years
from grading.services.merging import merge_teacher_results
from grading.signals import results_published, rule_proposed


@receiver(signals.round_opened)
def copy_rule(round_: Round, last: Round | None, **kwargs: object) -> None:
    rule = last.round_rule.reset_converted_rounding(last.round_rule.rule) if last else Rule()
    rule = replace(rule, uncounted_classes=())
    if rule.method == "network":  # the office chooses a network for one round, knowing its error
        rule = replace(rule, method="weighted", network=None)
    RoundRule.objects.create(round=round_, stored_rule=asdict(rule))


@receiver(signals.round_changed)
def queue_scoring(round_: Round, **kwargs: object) -> None:
    if not versions.is_up_to_date(round_):
        tasks.score_round.enqueue(round_id=round_.pk)


@receiver(signals.round_changed)
def queue_screening(round_: Round, **kwargs: object) -> None:
    if needs_screening(round_):
        tasks.screen_comments.enqueue(round_id=round_.pk)


@receiver(signals.word_lists_changed)
def queue_rescreening(**kwargs: object) -> None:
    tasks.queue_comment_screening()


@receiver(results_published)
def recompute_years(version: ResultVersion, **kwargs: object) -> None:
    years.recompute_dependent_years(version)


@receiver(rule_proposed)
def queue_rule_preview(round_: Round, **kwargs: object) -> None:
    tasks.try_rule.enqueue(round_id=round_.pk)


@receiver(signals.batch_undoing)
def retain_published_comments(batch: RatingBatch, retained_ids: set[int], **kwargs: object) -> None:
    """Add the ids of the batch's `ClassRatings` whose comments a published version holds."""
    links = ResultVersion.commented_ratings.through.objects.filter(
        classratings__batch=batch, resultversion__published__isnull=False
    )
    retained_ids.update(links.values_list("classratings", flat=True))


@receiver(signals.comments_moved)
def link_moved_comments(source: ClassRatings, target: ClassRatings, **kwargs: object) -> None:
    """Keep the moved comments in each published version that holds them."""
    for version in ResultVersion.objects.filter(commented_ratings=source).exclude(published=None):
        version.commented_ratings.add(target)


@receiver(signals.teachers_unrated)
def delete_draft_results(round_: Round, teachers: list[int], **kwargs: object) -> None:
    results = Result.objects.filter(version__round=round_, version__published=None)
    results.filter(teacher__in=teachers).only("pk").delete()


@receiver(signals.round_discarded)
def delete_round_results(round_: Round, **kwargs: object) -> None:
    for task in (tasks.score_round, tasks.consult_networks, tasks.try_rule):
        task.get_jobs(round_id=round_.pk).cancel_pending()
    round_.result_versions.all().delete()


@receiver(roster_changed)
def rescore_open_rounds(**kwargs: object) -> None:
    """Rescore the rounds that have a draft or accept appeals, for new colleges and enrolments."""
    open_versions = ResultVersion.objects.filter_latest().filter(
        Q(published=None) | Q(appeals_until__gte=timezone.now(), draft_discarded=False)
    )
    for round_ in Round.objects.filter(pk__in=open_versions.values("round")):
        rounds.mark_round_changed(round_)


@receiver(merging, sender=User)
def merge_results(source: User, target: User, actor: User, **kwargs: object) -> list[type[Model]]:
    """Move the results of `source`, and return the models whose remaining rows stay with it."""
    merge_teacher_results(source, target, actor)
    return [Result]


@receiver(results_published)
def update_improvement_plans(version: ResultVersion, user: User, **kwargs: object) -> None:
    if not version.round.is_yearly:
        improvement_plans.update_plans(version.round, user)


@receiver(merging, sender=User)
def merge_improvement_plans(source: User, target: User, **kwargs: object) -> None:
    improvement_plans.merge_teacher_plans(source, target)
