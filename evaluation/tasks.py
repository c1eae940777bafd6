from core.jobs.models import Queue
from core.jobs.worker import periodic_task
from evaluation.services import visit_planning


@periodic_task(Queue.UPLOADS, seconds=3600)
def archive_visit_quotas() -> None:
    """Archive an ended term's quotas before the roles and staff of the next term are uploaded."""
    visit_planning.archive_quotas()
