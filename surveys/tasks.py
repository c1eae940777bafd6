from django.db import transaction
from django.utils import timezone

from core.campus.locks import yield_write_lock
from core.jobs.attempts import JobAttempt
from core.jobs.models import Queue
from core.jobs.registry import task
from core.jobs.worker import periodic_task
from surveys.models import Survey, SurveyState
from surveys.services import allegations, closing, reminders


@task("surveys.send_survey_reminders", Queue.UPLOADS, minutes=30)
def send_survey_reminders(attempt: JobAttempt, survey_id: int) -> None:
    while reminders.queue_next_batch(survey_id):
        yield_write_lock()


@task("surveys.store_survey_responses", Queue.UPLOADS, minutes=30)
def store_survey_responses(attempt: JobAttempt, survey_id: int) -> None:
    closing.store_responses(survey_id)


@task("surveys.rescreen_feedback", Queue.UPLOADS, minutes=30)
def rescreen_feedback(attempt: JobAttempt) -> None:
    allegations.rescreen_feedback()


@periodic_task(Queue.UPLOADS, seconds=60)
def advance_surveys() -> None:
    """Close the surveys that are past their last day, and queue the reminders that are due."""
    open_surveys = Survey.objects.filter(state=SurveyState.OPEN)
    overdue = open_surveys.filter(closes__lt=timezone.localdate())
    if overdue.exists():
        with transaction.atomic():
            for survey in overdue.select_for_update(no_key=True):
                closing.begin_closing(survey, None)
                if survey.round_id:
                    store_survey_responses.enqueue(survey_id=survey.pk)
    for survey in filter(reminders.is_reminder_due, open_surveys.exclude(round=None)):
        send_survey_reminders.enqueue(survey_id=survey.pk)
