"""Marks, ratings and secrets are planted where a log would usually quote them."""

import io
import logging

import pytest
from django.db import transaction

from core.accounts import tokens
from core.campus.models import College
from core.jobs import registry
from core.jobs.models import Queue
from tests.support.helpers import run_queued_jobs

PLANTED = "20240001 scored 43.5"


@pytest.fixture
def read_log(monkeypatch):
    """A function that returns what the configured handler has written."""
    (handler,) = (handler for handler in logging.getLogger().handlers if handler.name == "stderr")
    # Not `setStream`, which flushes the old stream. After `django.setup`, that is a closed capture.
    monkeypatch.setattr(handler, "stream", stream := io.StringIO())
    return stream.getvalue


@registry.task("tests.raise_with_row_data", Queue.UPLOADS, minutes=1)
def raise_with_row_data(attempt):
    try:
        with transaction.atomic():
            College.objects.bulk_create([College(name=PLANTED), College(name=PLANTED)])
    finally:
        float(PLANTED)


def test_a_failed_job_logs_the_traceback_and_exception_types_but_no_data(db, read_log):
    raise_with_row_data.enqueue()
    run_queued_jobs(may_fail=True)
    assert "in raise_with_row_data" in read_log()
    assert "django.db.utils.IntegrityError\nwhich led to:" in read_log()
    assert read_log().endswith("\nValueError\n")
    assert "43.5" not in read_log()


def test_a_server_error_does_not_log_a_one_time_token(users, client, read_log, monkeypatch):
    path = tokens.INVITATION_TOKENS.build_path(users.teacher)
    monkeypatch.setattr(tokens, "get_token_user", lambda pk, token: {}[token])
    client.raise_request_exception = False
    assert client.get(path).status_code == 500
    assert f"Internal Server Error: {path[:-33]}[hidden]/" in read_log()
    assert path[-33:-1] not in read_log()


def test_a_password_typed_into_either_field_is_not_logged(db, client, read_log):
    client.post("/sign-in/", {"username": "hunter-one", "password": "hunter-two"})
    assert ("login failure" in read_log(), "hunter" in read_log()) == (True, False)


def test_a_librarys_record_loses_its_exception_message_and_url_credentials(read_log):
    error = ConnectionRefusedError(111, PLANTED)
    logging.getLogger("celery").error("Cannot reach %s: %s", "redis://:p@ss@host/0", error)
    assert read_log().endswith("reach redis://[hidden]@host/0: ConnectionRefusedError errno=111\n")
