"""Erasing transcripts, credit warnings and start-of-term forecasts."""

from django.db.models import Q

from core.campus import terms
from core.campus.models import Student
from core.outbox.models import Notification
from predictor import tasks
from predictor.emails.kinds import CREDIT_WARNING
from predictor.models import (
    CreditWarning,
    DisciplinaryStatus,
    TermForecast,
    TranscriptPart,
    lock_transcripts,
)
from predictor.queries.transcripts import select_expired_warnings, select_last_terms


def erase_student_transcript(student: Student) -> None:
    lock_transcripts()
    for model in (TranscriptPart, DisciplinaryStatus, CreditWarning, TermForecast):
        model.objects.filter(student=student).delete()
    tasks.enqueue_credit_updates()  # so that a running job does not store their results again


def erase_expired_transcripts(before: str) -> None:
    """Erase the data of terms whose code is lower than `before`.

    A transcript is erased whole, once its last term has expired. Without its first terms it would
    show too few credits, and cause false warnings.
    """
    lock_transcripts()
    start_date, _end_date = terms.get_default_dates(before)
    expired_ids = select_last_terms().filter(term__lt=before).values("student")
    retained_ids = TranscriptPart.objects.filter(last_term__gte=before).values("student")
    expired = select_expired_warnings(before)
    Notification.objects.filter(
        Q(pk__in=expired.values("notification")) | Q(student__in=expired_ids), kind=CREDIT_WARNING
    ).delete()
    expired.delete()
    records = DisciplinaryStatus.objects.exclude(student__in=retained_ids)
    records.filter(Q(student__in=expired_ids) | Q(upload__created__date__lt=start_date)).delete()
    TranscriptPart.objects.filter(student__in=expired_ids).delete()
    TermForecast.objects.filter(term__code__lt=before).delete()
    tasks.enqueue_credit_updates()
