"""Suspending a backup's pending mail and jobs, which its source may have completed since."""

from django.utils import timezone

from core.i18n import N_, TranslatableText
from core.jobs import models as jobs
from core.outbox.services.queueing import suspend_restored_notifications

_POSSIBLY_SENT = TranslatableText(
    N_("It was restored from a backup, and may have been sent since then.")
)
_JOB_STOPPED = TranslatableText(N_("This was unfinished when the backup was made. Start it again."))
_POSSIBLY_SENT_COUNT = N_(
    "Messages that may have been sent after the backup was made: %(count)s. None will go unless "
    "someone sends it from the outbox."
)
_STOPPED_JOB_COUNT = N_("Unfinished jobs, which are marked as failed: %(count)s.")


def suspend_pending_work() -> list[TranslatableText]:
    """Suspend pending notifications, fail pending jobs, and return notes with their counts."""
    notification_count = suspend_restored_notifications(_POSSIBLY_SENT)
    # Running a forecast job again would queue its alerts a second time.
    job_count = jobs.Job.objects.filter_pending().update(
        status=jobs.JobStatus.FAILED, error=_JOB_STOPPED.to_json(), finished=timezone.now()
    )
    counts = {_POSSIBLY_SENT_COUNT: notification_count, _STOPPED_JOB_COUNT: job_count}
    return [TranslatableText(text, {"count": count}) for text, count in counts.items() if count]
