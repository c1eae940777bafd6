from django.utils import timezone

from core.accounts.models import StudentToken
from core.jobs.models import Queue
from core.jobs.worker import periodic_task

_DELETE_BATCH_SIZE = 5000  # a periodic task delays the heartbeat while it runs


@periodic_task(Queue.TRAINING, seconds=300)
def delete_expired_student_tokens() -> None:
    expired = StudentToken.objects.filter(expires__lt=timezone.now())
    StudentToken.objects.filter(pk__in=expired.values("pk")[:_DELETE_BATCH_SIZE]).delete()
