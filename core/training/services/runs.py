"""Starting and cancelling manual training runs."""

from dataclasses import asdict

from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.locks import acquire_advisory_lock
from core.campus.models import User
from core.exceptions import ActionNotAllowedError
from core.jobs.models import Job
from core.training.models import TrainingRun
from core.training.permissions import check_subject_permission, get_subject_label
from core.training.tasks import execute_training_run
from numerics.learning import Recipe


@transaction.atomic
def start_run(
    source: str,
    subject: str,
    user: User | None,
    recipe: Recipe | None = None,
    *,
    is_comparison: bool = False,
) -> TrainingRun:
    """Queue a run and return it, or return the subject's pending run, as after a double click.

    Raise `ActionNotAllowedError` if `user` has a pending run on another subject.
    """
    if user:
        check_subject_permission(user, source, subject)
    acquire_advisory_lock("training.start_run")
    pending_runs = TrainingRun.objects.filter(job__in=Job.objects.filter_pending())
    if run := pending_runs.filter(source=source, subject=subject).first():
        return run
    if user and (run := pending_runs.filter(owner=user).first()):
        text = _("Your run on %(subject)s has not ended. Wait for it or cancel it first.")
        label = get_subject_label(user, run.source, run.subject) or _("other data")
        raise ActionNotAllowedError(text % {"subject": label})
    run = TrainingRun.objects.create(
        source=source,
        subject=subject,
        owner=user,
        is_comparison=is_comparison,
        recipe=recipe and asdict(recipe),
    )
    run.job = execute_training_run.enqueue(run_id=run.pk)
    run.save()
    return run


def cancel_run(run: TrainingRun, user: User) -> None:
    check_subject_permission(user, run.source, run.subject)
    Job.objects.filter(pk=run.job_id or 0).cancel_pending()
