"""Databases and backups that released versions wrote must open whole, and remain usable.

`fixtures/releases/N` was written by format version N and is never regenerated. Its people and
secrets are made up. `expected.json` holds the results, forecasts and mailed links of that version.
"""

import json
import lzma
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime
from inspect import signature
from pathlib import Path
from types import SimpleNamespace
from zipfile import ZipFile

import polib
import pytest
import time_machine
from django.apps import apps
from django.conf import global_settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RenameField, RenameModel
from django.db.migrations.loader import MigrationLoader
from django.test import Client, override_settings
from django.urls import reverse
from django.utils import translation

from core.campus.models import Course, Student, User
from core.jobs.models import Job
from core.jobs.registry import TASKS
from core.outbox.config import decrypt_password
from core.outbox.models import MailSettings, Notification, OptOut
from core.training.models import TrainedModel
from core.uploads.models import Upload
from evaluation.models import Round
from evaluation.services.rounds import mark_round_changed
from grading.models import ResultVersion, RoundRule
from predictor.models import GradebookRow
from tests.predictor.helpers import build_class_rows
from tests.support.helpers import (
    get_text,
    run_queued_jobs,
    submit_form,
    submit_preview,
    upload_file,
)
from tests.support.users import create_client
from xuejian import database
from xuejian.backup import archive, restore
from xuejian.paths import BASE_DIR

RELEASES_DIRECTORY = Path(__file__).parent / "fixtures" / "releases"
COPIES_OF_THE_DEMO = sorted(RELEASES_DIRECTORY.glob("*/demo-*"))
FORMAT_VERSIONS = ["1"]

pytestmark = pytest.mark.django_db


@pytest.fixture(
    scope="class",
    params=[(version, source) for version in FORMAT_VERSIONS for source in ("database", "backup")],
    ids="-".join,
)
def release(request, django_db_setup, django_db_blocker, tmp_path_factory):
    """Replace the test database with a release's data, upgraded as a command would upgrade it."""
    version, source = request.param
    if source == "database" and connection.vendor != "sqlite":
        pytest.skip("a SQLite file opens only on SQLite")
    directory = RELEASES_DIRECTORY / version
    expected = json.loads((directory / "expected.json").read_text())
    data_directory = tmp_path_factory.mktemp("data")
    with (
        django_db_blocker.unblock(),
        override_settings(SECRET_KEY=expected["secret_key"], DATA_DIR=data_directory),
        time_machine.travel(datetime.fromisoformat(expected["created"]).timestamp()),
    ):
        if source == "database":
            open_database_file(directory / "database.sqlite3.xz", data_directory)
        else:
            restore.restore_backup(directory / "backup.zip")
        yield SimpleNamespace(source=source, directory=directory, **expected)
        call_command("flush", interactive=False, verbosity=0)


def open_database_file(compressed_path, directory):
    path = directory / "release.sqlite3"
    path.write_bytes(lzma.decompress(compressed_path.read_bytes()))
    connection.ensure_connection()
    with closing(sqlite3.connect(path)) as released:
        released.backup(connection.connection)
    with translation.override("en"):  # restores the language that the command activates
        database.prepare_database()


def sign_in(username):
    return create_client(User.objects.get(username=username))


def get_current_model(label):
    """Return the model that a released table has become, following renames in migrations."""
    app_label, name = label.split(".")
    for (app, _), migration in sorted(MigrationLoader(None).disk_migrations.items()):
        for operation in migration.operations:
            if app == app_label and isinstance(operation, RenameModel):
                # The name of a many-to-many table starts with that of its model.
                model_name, separator, field = name.partition("_")
                if model_name == operation.old_name_lower:
                    name = operation.new_name_lower + separator + field
            elif app == app_label and isinstance(operation, RenameField):
                prefix = f"{operation.model_name_lower}_"
                if name == prefix + operation.old_name:
                    name = prefix + operation.new_name
    return apps.get_model(app_label, name)


def find_tables_with_lost_rows(backup_path):
    with ZipFile(backup_path) as zipped:
        row_counts = {
            table: sum(1 for _ in archive.read_rows(zipped, table))
            for table in archive.verify_archive(backup_path).columns
        }
    assert sum(row_counts.values()) > 1000
    return [
        table
        for table, row_count in row_counts.items()
        if get_current_model(table)._base_manager.count() < row_count
    ]


def get_results():
    return {
        f"{version.round.term.code} v{version.number}": {
            number: list(values)
            for number, *values in version.results.values_list(
                "teacher__username", "score", "grade", "rank"
            )
        }
        for version in ResultVersion.objects.all()
    }


def get_forecasts():
    rows = GradebookRow.objects.filter(
        snapshot__is_latest=True,
        snapshot__teaching_class__course__code="F1",
        snapshot__teaching_class__teachers__username="teacher",
        predicted__isnull=False,
    )
    values = rows.values_list("student__number", "predicted", "alert")
    return {number: [predicted, alert] for number, predicted, alert in values}


def undo_upload(username, file_name):
    upload = Upload.objects.get(file_name=file_name)
    sign_in(username).post(reverse("uploads:undo", args=[upload.pk]))
    run_queued_jobs()
    upload.refresh_from_db()
    assert upload.status == "undone"


def count_mail(student_number):
    return Notification.objects.filter(student__number=student_number).count()


class TestReleasedData:
    def test_no_row_is_lost(self, release):
        assert find_tables_with_lost_rows(release.directory / "backup.zip") == []
        assert (get_results(), get_forecasts()) == (release.results, release.forecasts)

    def test_a_converted_cap_is_rounded_down_in_a_new_rule(self, release):
        rules = [
            (row.rule, row.reset_converted_rounding(row.rule)) for row in RoundRule.objects.all()
        ]
        assert {old.scale.share_rounding for old, _new in rules} == {"half-up", "down"}
        assert {new.scale.share_rounding for _old, new in rules} == {"down"}

    def test_passwords_still_work(self, release, settings):
        settings.PASSWORD_HASHERS = global_settings.PASSWORD_HASHERS
        client = Client()
        submit_form(client, "/sign-in/", username="teacher", password="a made-up password")
        assert "How this was computed" in get_text(client.get("/my-results/"))

    def test_every_mail_keeps_its_address_status_and_token(self, release):
        with ZipFile(release.directory / "backup.zip") as zipped:
            columns = archive.verify_archive(release.directory / "backup.zip").columns[
                "outbox.mail"
            ]
            rows = archive.read_rows(zipped, "outbox.mail")
            mails = [dict(zip(columns, row, strict=True)) for row in rows]
        # A restore marks waiting mail as unknown, because it may have been sent since.
        changed_statuses = {"waiting": "unknown"} if release.source == "backup" else {}
        expected = {
            (
                mail["id"],
                mail["token"],
                mail["to"],
                changed_statuses.get(mail["status"], mail["status"]),
            )
            for mail in mails
        }
        stored = Notification.objects.values_list("pk", "token", "deliveries__address", "status")
        assert (len(expected), set(stored)) == (466, expected)

    def test_the_mail_password_is_encrypted(self, release):
        mail_settings = MailSettings.load()
        assert b"made-up" not in bytes(mail_settings.encrypted_password)
        assert decrypt_password(mail_settings) == "made-up-mail-password"

    def test_every_stored_job_names_a_task_and_its_parameters(self, release):
        for job in Job.objects.all():
            task = TASKS[job.task]
            signature(task.function).bind(None, **job.arguments)
            assert job.is_manual == task.is_manual

    def test_rescoring_changes_no_result_and_drafts_no_correction(self, release):
        for round_ in Round.objects.all():
            mark_round_changed(round_)
        run_queued_jobs()
        assert get_results() == release.results

    def test_only_published_versions_keep_their_combined_source_labels(self, release):
        stored = set(ResultVersion.objects.values_list("published", "combines_staff_sources"))
        assert {(bool(published), combines) for published, combines in stored} == {
            (True, True),
            (False, False),
        }

    def test_a_hidden_comment_stays_hidden_and_the_others_stay_released(self, release):
        text = get_text(sign_in("teacher").get("/my-results/"))
        assert "示例：已隐藏的评语" not in text
        assert "。" in text

    def test_a_stored_model_forecasts_the_same_and_mails_nobody_again(self, release):
        counts_before = TrainedModel.objects.filter(source="marks").count(), count_mail("low")
        rows = build_class_rows({"low": 35, "high": 97, "new": 35}, 3)
        course = Course.objects.get(code="F1")
        upload_file(sign_in("teacher"), "gradebook", rows, term=release.term, course=course.code)
        forecasts = get_forecasts()
        assert forecasts.pop("new")[0] == pytest.approx(release.forecasts["low"][0])
        assert forecasts == {
            number: [pytest.approx(predicted), alert]
            for number, (predicted, alert) in release.forecasts.items()
        }
        assert (
            TrainedModel.objects.filter(source="marks").count(),
            count_mail("low"),
        ) == counts_before

    def test_old_uploads_can_be_undone(self, release):
        undo_upload("office", "more-ratings.csv")
        assert "T2000" not in get_results()[f"{release.term} v1"]

        undo_upload("teacher", "second.csv")
        assert get_forecasts()["low"][0] > release.forecasts["low"][0]

        assert User.objects.get(username="T1002").email == "changed@example.edu"
        undo_upload("office", "more-staff.csv")
        assert User.objects.get(username="T1002").email != "changed@example.edu"

    def test_links_in_old_mail_still_work(self, release):
        visitor = Client()
        submit_form(visitor, release.opt_out_path, "stop")
        assert OptOut.objects.filter(student__number="low", topic="warning").exists()

        passwords = dict.fromkeys(("new_password1", "new_password2"), "another made-up password")
        submit_form(visitor, release.invitation_path, **passwords)
        assert User.objects.get(username="T2000").check_password("another made-up password")

        readers = {
            "/forecasts/cases/": "counsellor",
            "/my-results/": "teacher",
            "/requests/": "expert",
        }
        statuses = {
            path: sign_in(readers[path]).get(path).status_code for path in release.mailed_paths
        }
        assert statuses == dict.fromkeys(readers, 200)

    def test_waiting_work_finishes_in_a_database_and_is_suspended_in_a_backup(self, release):
        waiting_jobs = Job.objects.filter(status="queued")
        if release.source == "backup":
            assert Counter(Job.objects.exclude(status="done").values_list("status")) == {
                ("failed",): 4
            }
            return
        job_ids = list(waiting_jobs.values_list("pk", flat=True))
        run_queued_jobs()
        assert list(Job.objects.filter(pk__in=job_ids).values_list("status")) == [("done",)] * 5
        upload = submit_preview(
            sign_in("office"), Upload.objects.get(file_name="waiting.csv"), "confirm"
        )
        assert upload.status == "stored"
        upload = submit_preview(
            sign_in("office"), Upload.objects.get(file_name="unread.csv"), "confirm"
        )
        assert (upload.status, Student.objects.get(number="late").name) == ("stored", "示例新生")

    def test_every_stored_report_model_upload_and_audit_entry_can_be_shown(self, release):
        run_queued_jobs()
        office = sign_in("office")
        for model in TrainedModel.objects.filter(active=True):
            assert "Which inputs matter" in get_text(office.get(model.get_absolute_url()))
        for round_ in Round.objects.all():
            for number in ("teacher", "T1003", "T1004"):
                url = reverse(
                    "grading:report", args=[round_.pk, User.objects.get(username=number).pk]
                )
                assert office.get(url).status_code == 200
        for upload in Upload.objects.filter(status="stored"):
            assert upload.file_name in get_text(office.get(upload.get_absolute_url()))
        office.cookies["django_language"] = "zh-hans"
        assert "Overrode" not in get_text(office.get(reverse("roster:audit")))


@pytest.mark.parametrize(
    "path", COPIES_OF_THE_DEMO, ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_a_copy_of_the_demo_opens_whole(path, transactional_db, settings, tmp_path):
    if path.suffix == ".zip":
        restore.restore_backup(path)
    elif connection.vendor == "sqlite":
        settings.DATA_DIR = tmp_path
        open_database_file(path, tmp_path)
    else:
        pytest.skip("a SQLite file opens only on SQLite")
    assert find_tables_with_lost_rows(path.with_name("demo-backup.zip")) == []
    results = get_results()
    for round_ in Round.objects.all():
        mark_round_changed(round_)
    run_queued_jobs()
    assert get_results() == results

    teacher = sign_in("teacher")
    row = GradebookRow.objects.filter(snapshot__is_latest=True, alert="warning").first()
    assert "How this was computed" in get_text(teacher.get(reverse("grading:own")))
    assert f"{row.predicted:.1f}" in get_text(teacher.get(row.get_absolute_url()))
    assert TrainedModel.objects.values("source").distinct().count() == 3


def iter_msgids(value):
    if isinstance(value, dict):
        if value.keys() == {"text", "params"}:
            yield value["text"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from iter_msgids(item)


@pytest.mark.parametrize("version", FORMAT_VERSIONS)
def test_every_stored_message_keeps_its_translation(version):
    path = RELEASES_DIRECTORY / version / "backup.zip"
    with ZipFile(path) as zipped:
        tables = archive.verify_archive(path).columns
        msgids = set(iter_msgids([list(archive.read_rows(zipped, table)) for table in tables]))
    assert len(msgids) > 30
    catalog = polib.pofile(str(BASE_DIR / "locale/zh_Hans/LC_MESSAGES/django.po"))
    assert msgids - {entry.msgid for entry in catalog.translated_entries()} == set()
