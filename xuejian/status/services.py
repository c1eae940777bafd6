from django.db import transaction
from django.utils.translation import gettext as _

from core.campus.models import AuditEvent, Role, User
from core.campus.permissions import check_role
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from core.jobs.models import Job
from core.jobs.registry import get_task
from xuejian.status.labels import RETRYABLE_TASK_LABELS
from xuejian.status.queries import get_failed_jobs


@transaction.atomic
def retry_job(job: Job, user: User) -> None:
    """Queue a new job with the task and arguments of the failed `job`."""
    check_role(user, Role.OFFICE)
    if job.task not in RETRYABLE_TASK_LABELS:
        raise ActionNotAllowedError(_("Start this again from its own page."))
    # A concurrent request waits for this lock, and then sees the new job.
    Job.objects.select_for_update().get(pk=job.pk)
    if not get_failed_jobs().filter(pk=job.pk).exists():
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    get_task(job).enqueue(**job.arguments)
    AuditEvent.record(user, N_("Ran job %(job)s again."), job=job.pk)
