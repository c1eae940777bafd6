"""The encryption, quota and deletion of pending files."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.urls import reverse

from core.campus.models import AuditEvent
from core.uploads import services, storage, tasks
from core.uploads.models import PendingFile, PendingFileChunk, Upload
from tests.support.clock import skew_local_clock
from tests.support.helpers import get_text, preview_upload, submit_form, submit_preview, to_csv
from tests.support.ratings import TERM, make_ratings_table, make_responses

ROWS = make_ratings_table(make_responses("T1", [5, 5, 4, 4, 3]))
INVALID_ROWS = make_ratings_table(make_responses("T1", [5, 5, 4, 4, 9]))


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(storage, "CHUNK_BYTES", 100)


def post_gradebook(client, size):
    data = {"term": TERM, "course": "M1", "file": SimpleUploadedFile("marks.csv", b"x" * size)}
    return client.post(reverse("uploads:new", args=["gradebook"]), data)


def test_a_file_and_its_error_report_are_stored_only_as_ciphertext(office):
    upload = preview_upload(office, "ratings", INVALID_ROWS, term=TERM)
    chunks = list(PendingFileChunk.objects.values_list("ciphertext", flat=True))
    assert len(chunks) > 1
    assert b"S000" not in b"".join(chunks)
    assert storage.read_pending_file(upload) == to_csv(INVALID_ROWS)
    assert b"xl/workbook.xml" in storage.read_error_report(upload)
    assert b"xl/workbook.xml" not in bytes(PendingFile.objects.get().error_report)


def test_losing_the_key_costs_only_the_pending_files(office, settings):
    refused = preview_upload(office, "ratings", INVALID_ROWS, term=TERM)
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    settings.ENCRYPTION_SECRET = "another key"
    assert submit_preview(office, upload, "confirm").status == "refused"
    for url in (upload.get_absolute_url(), reverse("uploads:marked-rows", args=[refused.pk])):
        assert "under another secret key" in office.get(url, follow=True).text
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    assert submit_preview(office, upload, "confirm").status == "stored"


def test_a_partly_written_file_is_not_imported(office):
    upload = preview_upload(office, "ratings", ROWS, term=TERM)
    PendingFileChunk.objects.latest("index").delete()
    assert submit_preview(office, upload, "again").status == "refused"
    assert "did not arrive whole" in get_text(office.get(upload.get_absolute_url()))


@pytest.mark.parametrize(("limit", "value"), [("MAX_PENDING_BYTES", 250), ("MAX_PENDING_FILES", 2)])
def test_the_quota_is_per_person_and_the_office_can_free_it(
    users, create_client, office, monkeypatch, limit, value
):
    monkeypatch.setattr(storage, limit, value)
    teacher, colleague = create_client(users.teacher), create_client(users.other_teacher)
    responses = [post_gradebook(client, 100) for client in (teacher, teacher, teacher, colleague)]
    assert [response.status_code for response in responses] == [302, 302, 200, 302]
    assert "this file was not accepted" in get_text(responses[2])

    usage = office.get(reverse("uploads:pending")).context["table"].data
    assert [(row["owner_number"], row["file_count"], row["total_size"]) for row in usage] == [
        ("teacher", 2, 200),
        ("other_teacher", 1, 100),
    ]
    submit_form(office, reverse("uploads:pending"))
    assert PendingFileChunk.objects.get().file.upload.owner == users.other_teacher
    assert AuditEvent.objects.count() == 1
    assert post_gradebook(teacher, 100).status_code == 302


def test_only_the_office_removes_another_persons_files(users):
    with pytest.raises(PermissionDenied):
        services.remove_pending_files(users.teacher, users.college)


def test_the_file_of_a_closed_upload_is_deleted_after_a_crash(office):
    preview_upload(office, "ratings", ROWS, term=TERM)
    Upload.objects.update(status="stored")
    tasks.delete_old_files()
    assert (PendingFile.objects.count(), PendingFileChunk.objects.count()) == (0, 0)


def test_a_wrong_local_clock_expires_no_file(office):
    preview_upload(office, "ratings", ROWS, term=TERM)
    with skew_local_clock(timedelta(days=4 * 365)):
        tasks.delete_old_files()
    assert Upload.objects.get().status == "previewed"


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has this log")
def test_truncating_the_log_does_not_wait_for_a_long_reader(transactional_db):
    timeouts = []

    def record_timeout(execute, sql, *args):
        if "TRUNCATE" in sql:
            timeouts.append(get_busy_timeout())
        return execute(sql, *args)

    def get_busy_timeout():
        return connection.connection.execute("PRAGMA busy_timeout").fetchone()[0]

    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM uploads_upload").fetchone()
        Upload.objects.create()
        with connection.execute_wrapper(record_timeout):
            storage.truncate_wal()
    assert (timeouts, get_busy_timeout()) == ([100], 30_000)
