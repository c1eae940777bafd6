"""Backing up and restoring the test database, in this process."""

import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from django.apps import apps
from django.core.management import call_command
from django.db import connection
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from core.accounts.models import SignOnProtocol, SignOnProvider
from core.accounts.sign_on.config import get_provider_config
from core.campus.models import AuditEvent, College, Student, User
from core.encryption import encrypt_bytes
from core.exceptions import InputError
from core.jobs.models import Job
from core.outbox.messengers.registry import create_transport
from core.outbox.models import MessengerSettings, Notification
from core.outbox.services.staff import notify_staff
from core.uploads.models import PendingFileChunk, Upload
from tests.support.helpers import preview_upload, upload_file
from tests.support.messengers import enable_channels
from xuejian.backup import archive, schema
from xuejian.backup.dump import create_backup
from xuejian.backup.restore import restore_backup

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "backup.zip"


def get_models():
    return schema.get_historical_models(schema.get_applied_migrations())


def dump_tables():
    return {
        name: list(model._base_manager.order_by("pk").values())
        for name, model in get_models().items()
    }


def flush_database():
    call_command("flush", interactive=False)


def read_members(path):
    with zipfile.ZipFile(path) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def rewrite_member(path, name, change):
    before = read_members(path)
    with zipfile.ZipFile(path, "w") as zip_file:
        for member, content in before.items():
            zip_file.writestr(member, change(content) if member == name else content)


def rewrite_manifest(path, change):
    def rewrite(content):
        manifest = json.loads(content)
        change(manifest)
        return json.dumps(manifest)

    rewrite_member(path, "xuejian-backup.json", rewrite)


def test_every_row_is_restored_and_sequences_continue(users, create_client, path):
    office = create_client(users.office)
    rows = [["课程代码", "教学班", "教师工号"], ["007", "一班", "teacher"]]
    upload_file(office, "classes", rows, term="2026-2027-1")
    before = dump_tables()
    create_backup(path)
    flush_database()
    restore_backup(path)
    AuditEvent.objects.latest("pk").delete()
    assert dump_tables() == before
    assert College.objects.create(name="New").pk > users.arts.pk
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_restore_under_another_key_names_the_secrets_to_enter_again(users, path, settings):
    def read_secrets():
        transport = create_transport(MessengerSettings.objects.get())
        return transport.config.secret, get_provider_config("oidc").client_secret

    enable_channels("wecom", secret="made-up")
    SignOnProvider.objects.create(
        protocol="oidc",
        url="https://id.example.edu",
        encrypted_client_secret=encrypt_bytes(b"made-up"),
    )
    create_backup(path)
    original_key, settings.ENCRYPTION_SECRET = settings.ENCRYPTION_SECRET, "another key"
    flush_database()
    notes = restore_backup(path)
    assert [note.params["name"] for note in notes[1:]] == [str(SignOnProtocol.OIDC.label), "WeCom"]
    assert read_secrets() == (None, None)
    settings.ENCRYPTION_SECRET = original_key
    assert read_secrets() == ("made-up", "made-up")


def test_no_table_refers_to_one_that_is_not_backed_up():
    backed_up = get_models()
    targets = {
        field.related_model._meta.label_lower
        for name in backed_up
        for field in apps.get_model(name)._meta.concrete_fields
        if field.is_relation
    }
    assert {"campus.user"} <= targets <= backed_up.keys()


def test_pending_files_previews_sessions_and_plaintext_links_are_excluded(
    users, create_client, path
):
    office = create_client(users.office)
    rows = [["课程代码", "教学班"], ["1", "PLANTED"]]
    assert preview_upload(office, "classes", rows, term="2026-2027-1").status == "previewed"
    notify_staff("invitation", [(users.teacher, "Welcome", "PLANTED link")], secret=True)
    create_backup(path)
    content = b"".join(read_members(path).values())
    assert b"office@example.edu" in content
    assert (b"PLANTED" in content, office.session.session_key.encode() in content) == (False, False)
    flush_database()
    restore_backup(path)
    assert (Upload.objects.count(), PendingFileChunk.objects.count()) == (0, 0)


def test_a_backup_is_a_snapshot_and_blocks_no_writer(users, path, monkeypatch):
    def create_student(name):
        Student.objects.create(number=name, college=College.objects.create(name=name))
        connection.close()

    def write_rows(zip_file, table, rows, write=archive.write_rows):
        write(zip_file, table, rows)
        with ThreadPoolExecutor() as executor:
            executor.submit(create_student, table).result()

    monkeypatch.setattr(archive, "write_rows", write_rows)
    create_backup(path)
    assert read_members(path)["campus.student.jsonl"] == b""
    assert read_members(path)["campus.college.jsonl"].count(b"\n") == 2
    assert Student.objects.count() == len(get_models())


def test_restoring_suspends_pending_notifications_and_jobs(users, path):
    for status in ("held", "waiting", "sending", "failed", "sent"):
        Notification.objects.create(subject=status, status=status)
    Job.objects.create(task="forecast", arguments={}, queue="training")
    create_backup(path)
    flush_database()
    notes = [note.render() for note in restore_backup(path)]
    assert {
        notification.subject: (notification.status, notification.needs_review)
        for notification in Notification.objects.all()
    } == {
        "held": ("held", True),
        "waiting": ("unknown", False),
        "sending": ("unknown", False),
        "failed": ("failed", True),
        "sent": ("sent", False),
    }
    assert Job.objects.get().status == "failed"
    assert "after the backup was made: 4." in notes[1]


def test_an_installation_in_use_is_not_restored_into(users, path):
    create_backup(path)
    before = dump_tables()
    with pytest.raises(InputError, match="not empty"):
        restore_backup(path)
    assert dump_tables() == before


CORRUPTIONS = {
    "not a backup": lambda path: path.write_text("学号,姓名"),
    "Cannot read": lambda path: path.unlink(),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-40]),
    "later version": lambda path: rewrite_manifest(
        path, lambda manifest: manifest["migrations"].append(["campus", "9"])
    ),
    "a later version": lambda path: rewrite_manifest(
        path, lambda manifest: manifest.update(format=archive.FORMAT_VERSION + 1)
    ),
    "does not know": lambda path: rewrite_manifest(
        path, lambda manifest: manifest["columns"]["campus.user"].pop()
    ),
    "did not take": lambda path: rewrite_member(path, "campus.college.jsonl", lambda content: b""),
}


@pytest.mark.parametrize("cause", CORRUPTIONS)
def test_a_file_that_cannot_be_restored_is_refused_by_name_and_changes_nothing(users, path, cause):
    create_backup(path)
    CORRUPTIONS[cause](path)
    flush_database()
    before = dump_tables()
    with pytest.raises(InputError, match=cause):
        restore_backup(path)
    assert dump_tables() == before


def test_a_corrupt_byte_is_detected_unless_it_changes_no_data(users, path):
    create_backup(path)
    original, original_members = path.read_bytes(), read_members(path)

    @settings(max_examples=200, suppress_health_check=list(HealthCheck))
    @given(st.integers(0, len(original) - 1), st.integers(1, 255))
    def check_flipped_byte(offset, bits):
        path.write_bytes(
            original[:offset] + bytes([original[offset] ^ bits]) + original[offset + 1 :]
        )
        with suppress(InputError):
            archive.verify_archive(path)
            assert read_members(path) == original_members

    check_flipped_byte()


def test_a_backup_that_fails_keeps_the_previous_file(users, path, monkeypatch):
    def raise_disk_full(*arguments):
        raise OSError(28, "No space left on device")

    create_backup(path)
    original = path.read_bytes()
    monkeypatch.setattr(archive, "write_rows", raise_disk_full)
    with pytest.raises(InputError, match="No space left"):
        create_backup(path)
    assert {entry: entry.read_bytes() for entry in path.parent.iterdir()} == {path: original}


def test_the_command_replaces_only_a_backup_and_never_with_an_empty_one(users, path):
    path.write_text("marks")
    with pytest.raises(InputError, match="exists and is not a backup"):
        call_command("backup", path)
    path.unlink()
    call_command("backup", path)
    User.objects.create(username="LATER")
    call_command("backup", path)
    flush_database()
    with pytest.raises(InputError, match="Did you mean restore"):
        call_command("backup", path)
    assert b"LATER" in read_members(path)["campus.user.jsonl"]


def test_the_command_warns_of_an_empty_installation(command):
    assert "is empty" in command.run("backup", "first.zip").stderr
    User.objects.create(username="first")
    assert "is empty" not in command.run("backup", "second.zip").stderr
