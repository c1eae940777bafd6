"""Names that the database or sent mail holds. Changing one needs a data migration."""

import inspect

import pytest
from django.urls import resolve

from core.accounts import tokens
from core.jobs.registry import TASKS
from core.training.sources import TRAINING_SOURCES
from core.uploads.importers import IMPORTERS

TASK_PARAMETERS = {
    "grading.consult_networks": ["round_id"],
    "grading.score_round": ["round_id"],
    "grading.try_rule": ["round_id"],
    "outbox.send_emails": ["ignore_sending_hours"],
    "predictor.back_test_course": ["course_id"],
    "predictor.forecast_course": ["course_id"],
    "predictor.forecast_term": ["term_id"],
    "predictor.update_credit_warnings": [],
    "predictor.train_model": ["course_id", "inputs_id"],
    "training.execute_training_run": ["run_id"],
    "uploads.preview_upload": ["upload_id", "language"],
    "uploads.store_upload": ["upload_id", "language"],
    "xuejian.erase_term": ["term_code"],
}
IMPORTER_NAMES = {
    "scheme",
    "gradebook",
    "transcripts",
    "planned-credits",
    "disciplinary-records",
    "mark-pairs",
    "staff",
    "matrix",
    "enrolments",
    "ratings",
    "students",
    "supervisor-grades",
    "classes",
    "visit-assignments",
}
SOURCE_NAMES = {"supervisor-grades", "marks", "weighted-scores"}


def test_tasks_keep_their_names_and_parameters():
    actual = {
        name: list(inspect.signature(task.function).parameters)[1:] for name, task in TASKS.items()
    }
    assert {name: actual.get(name) for name in TASK_PARAMETERS} == TASK_PARAMETERS


def test_importers_and_training_sources_keep_their_names():
    assert set(IMPORTERS) >= IMPORTER_NAMES
    assert set(TRAINING_SOURCES) >= SOURCE_NAMES


def test_password_links_keep_their_salts():
    salts = tokens.INVITATION_TOKENS.key_salt, tokens.RESET_TOKENS.key_salt
    assert salts == ("roster.links.invitation", "roster.links.reset")


@pytest.mark.parametrize(
    ("path", "view_name"),
    [
        ("/mail/stop/token/", "outbox:opt-out"),
        ("/password/1/token/", "accounts:choose-password"),
        ("/setup/token/", "accounts:setup"),
        ("/my-results/", "grading:own"),
        ("/rounds/1/", "grading:results"),
        ("/my/credits/", "predictor:my-credits"),
        ("/requests/", "evaluation:requests"),
        ("/forecasts/cases/", "predictor:cases"),
    ],
)
def test_urls_in_sent_mail_still_resolve(path, view_name):
    assert resolve(path).view_name == view_name
