"""Background tasks. New marks queue a forecast, which queues any training that it needs."""

from dataclasses import asdict, replace
from datetime import date
from itertools import batched

from django.db import transaction

from core.campus.locks import yield_write_lock
from core.campus.models import Term
from core.exceptions import InputError
from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobAttempt, JobFailedError
from core.jobs.models import Job, JobStatus, Queue
from core.jobs.registry import task
from core.jobs.worker import periodic_task
from core.training.curves import ErrorCurveRecorder
from core.training.models import TrainingMethod
from core.training.services import versions
from numerics.learning import Progress
from predictor.calculation import backtest
from predictor.calculation.history import NoForecastError, compute_history_digest
from predictor.models import (
    AlertRules,
    BackTest,
    ColumnMatch,
    CreditSettings,
    InputSet,
    TermForecast,
    TranscriptBatch,
    lock_course,
    lock_transcripts,
)
from predictor.queries import training_data
from predictor.queries.term_forecasts import list_terms_to_forecast
from predictor.queries.transcript_inputs import find_outdated_history
from predictor.queries.transcripts import get_latest_term
from predictor.services import (
    digests,
    holds,
    invalidation,
    pooling,
    term_forecasts,
    training,
    transcript_inputs,
    warning_lists,
)
from predictor.services.forecasting import update_course_forecasts

_COURSES_PER_TRANSACTION = 20

periodic_task(Queue.MAIL, seconds=60)(holds.release_confirmed_holds)
periodic_task(Queue.MAIL, seconds=60)(digests.queue_pending_digests)


@task("predictor.forecast_course", Queue.UPLOADS, minutes=30)
def forecast_course(attempt: JobAttempt, course_id: int) -> None:
    for input_set in update_course_forecasts(course_id, attempt.report_progress):
        train_model.enqueue(course_id=course_id, inputs_id=input_set.pk)
    refresh_pooled_forecasts()


@periodic_task(Queue.UPLOADS, seconds=600)
def refresh_pooled_forecasts() -> None:
    """Queue new forecasts for the classes without history, if other courses' has changed."""
    stale = pooling.find_stale_snapshots()
    course_ids = sorted(set(stale.values_list("teaching_class__course", flat=True)))
    for index, batch in enumerate(batched(course_ids, _COURSES_PER_TRANSACTION, strict=False)):
        if index:
            yield_write_lock()
        with transaction.atomic():
            for course_id in batch:
                lock_course(course_id)
                snapshots = stale.for_course(course_id)
                invalidation.invalidate_forecasts(snapshots, pooling.REASON_POOL_CHANGED)
                forecast_course.enqueue(course_id=course_id)


@task("predictor.train_model", Queue.TRAINING, minutes=30)
def train_model(attempt: JobAttempt, course_id: int, inputs_id: int) -> None:
    input_set, curves = InputSet.objects.get(pk=inputs_id), ErrorCurveRecorder(TrainingMethod.AUTO)

    def record_progress(progress: Progress) -> None:
        curves.record_progress(progress)
        attempt.report_progress(progress.fraction)

    digest, result, training_error = "", None, None
    try:
        history = training_data.load_history(input_set)
        if (digest := compute_history_digest(history)) != input_set.history_digest:
            result = training.fit_model(history, None, record_progress)
    except NoForecastError as error:
        training_error = error.message.to_json()
    with attempt.finish_atomically():
        lock_course(course_id)
        # Another worker may have trained on the same history meanwhile.
        outdated = InputSet.objects.filter(pk=inputs_id).exclude(history_digest=digest)
        is_updated = (result or training_error) and outdated.update(
            history_digest=digest, training_error=training_error
        )
        if is_updated and result:
            model = versions.save_model_version(
                training.SOURCE_NAME, input_set.slug, result, curves=curves.to_json()
            )
            versions.activate_model(model)
        forecast_course.enqueue(course_id=course_id)


@task("predictor.back_test_course", Queue.TRAINING, minutes=60, is_manual=True)
def back_test_course(attempt: JobAttempt, course_id: int) -> None:
    past = training_data.load_historical_gradebooks(course_id, {}).filter_by_target("")
    if not past.gradebooks:
        raise JobFailedError(
            TranslatableText(N_("This course has no finished gradebook to test on."))
        )
    rules = AlertRules.get_effective(course_id)
    thresholds = rules.thresholds.for_target(past.target.header)
    gradebooks = [marks.with_weights(rules.coursework_weights) for marks in past.gradebooks]
    past = replace(past, gradebooks=gradebooks)
    points = []
    for point in backtest.run_back_test(past, ColumnMatch.get_matches(course_id), thresholds):
        points.append(asdict(point))
        attempt.report_progress(len(points) / backtest.MAX_POINTS)
    term = Term.objects.filter(starts=date.fromordinal(max(past.terms)))[0]
    with attempt.finish_atomically():
        lock_course(course_id)
        BackTest.objects.filter(course=course_id).delete()
        BackTest.objects.create(course_id=course_id, term=term.code, points=points)


def find_forecast_job(course_id: int) -> Job | None:
    """Return the job that the course's pending forecasts wait for, or else the last that ran."""
    jobs = forecast_course.get_jobs(course_id=course_id) | train_model.get_jobs(course_id=course_id)
    return jobs.filter_pending().first() or jobs.first()


@task("predictor.update_credit_warnings", Queue.UPLOADS, minutes=15)
def update_credit_warnings(attempt: JobAttempt) -> None:
    try:
        result = warning_lists.compute_warning_list()
    except InputError as error:
        raise JobFailedError(error.problems[0].message) from None
    attempt.report_progress(0.8)
    with attempt.finish_atomically():
        warning_lists.store_warning_list(result)


@task("predictor.forecast_term", Queue.TRAINING, minutes=30)
def forecast_term(attempt: JobAttempt, term_id: int) -> None:
    if not (term := Term.objects.filter(pk=term_id).first()):
        return
    try:
        rows = term_forecasts.compute_term_forecasts(term)
    except InputError as error:
        raise JobFailedError(error.problems[0].message) from None
    attempt.report_progress(0.9)
    # A later job reads newer data, which may no longer include an erased student.
    later_jobs = forecast_term.get_jobs(term_id=term_id).filter(pk__gt=attempt.job.pk)
    is_superseded = later_jobs.exclude(status=JobStatus.FAILED).exists
    term_forecasts.store_term_forecasts(term, rows, is_superseded)
    update_transcript_inputs.enqueue()


@task("predictor.update_transcript_inputs", Queue.TRAINING, minutes=60)
def update_transcript_inputs(attempt: JobAttempt) -> None:
    def enqueue_forecasts(course_id: int) -> None:
        forecast_course.enqueue(course_id=course_id)

    transcript_inputs.update_history_inputs(enqueue_forecasts)
    attempt.report_progress(0.9)
    transcript_inputs.invalidate_changed_classes(enqueue_forecasts)


# Each run trains a model of the whole campus, so the gradebooks of an hour share one.
@periodic_task(Queue.UPLOADS, seconds=3600)
def enqueue_transcript_input_update() -> None:
    if find_outdated_history():
        update_transcript_inputs.enqueue()


@transaction.atomic
def enqueue_warning_update() -> None:
    """Mark the list of credit warnings as outdated and queue its update, if there is a list."""
    lock_transcripts()
    settings = CreditSettings.load()
    if settings.listed_term:
        settings.revision += 1
        # After the undo of a later term's transcript, that term's list must be requested anew.
        settings.listed_term = min(settings.listed_term, get_latest_term() or settings.listed_term)
        settings.save()
        update_credit_warnings.enqueue()


def enqueue_credit_updates() -> None:
    """Queue the update of all that is computed from transcripts."""
    enqueue_warning_update()
    for term in list_terms_to_forecast():
        if TranscriptBatch.objects.exists() or TermForecast.objects.filter(term=term).exists():
            forecast_term.enqueue(term_id=term.pk)
