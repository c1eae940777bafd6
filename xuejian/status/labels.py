"""Display names of queues and tasks. Every task needs an entry."""

from django.utils.translation import gettext_lazy as _

from core.jobs.models import Queue
from core.outbox import tasks as outbox
from core.training import tasks as training
from core.uploads import tasks as uploads
from grading import tasks as grading
from predictor import tasks as predictor
from surveys import tasks as surveys
from xuejian.tasks import erase_term

QUEUE_LABELS = {
    Queue.UPLOADS.value: _("Uploads and scoring"),
    Queue.TRAINING.value: _("Model training"),
    Queue.MAIL.value: _("Sending mail"),
}

RETRYABLE_TASK_LABELS = {
    grading.score_round.name: _("Computing a round's results"),
    grading.consult_networks.name: _("Grading by network"),
    grading.try_rule.name: _("Trying out a rule"),
    grading.screen_comments.name: _("Checking the comments against the word lists"),
    grading.analyze_sensitivity.name: _("Rescoring under other weights"),
    predictor.forecast_course.name: _("Forecasting a course"),
    predictor.update_credit_warnings.name: _("Computing credit warnings"),
    predictor.forecast_term.name: _("Forecasting a term from transcripts"),
    predictor.update_transcript_inputs.name: _("Adding transcript forecasts to gradebooks"),
    predictor.train_model.name: _("Training a forecast model"),
    predictor.back_test_course.name: _("Testing forecasts on a past term"),
    surveys.rescreen_feedback.name: _("Checking the comments against the word lists"),
    surveys.store_survey_responses.name: _("Storing a closed survey's responses"),
}
"""These tasks only derive results from stored data, so a retry needs no new confirmation."""

TASK_LABELS = RETRYABLE_TASK_LABELS | {
    uploads.preview_upload.name: _("Reading an upload"),
    uploads.store_upload.name: _("Storing an upload"),
    training.execute_training_run.name: _("Training a model"),
    erase_term.name: _("Erasing old terms' data"),
    surveys.send_survey_reminders.name: _("Queueing survey reminders"),
    outbox.send_emails.name: _("Sending mail"),
}
