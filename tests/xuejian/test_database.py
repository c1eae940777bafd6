"""Creating, upgrading and restoring real databases. A made-up app simulates later releases."""

import socket
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from tests.support.installation import Installation
from tests.xuejian.test_upgrade import read_schema
from xuejian import tasks

FIRST_MIGRATION = """
    operations = [migrations.CreateModel("Note", [
        ("id", models.BigAutoField(primary_key=True)), ("text", models.TextField()),
        ("blob", models.BinaryField()), ("number", models.FloatField()),
        ("at", models.DateTimeField(auto_now=True)), ("facts", models.JSONField(null=True)),
        ("by", models.ForeignKey("campus.User", models.PROTECT)),
    ])]
    dependencies = [("campus", "0001_initial")]
"""
SECOND_MIGRATION = """
    operations = [
        migrations.RenameField("Note", "text", "words"),
        migrations.RunSQL("UPDATE notes_note SET words = words || '!'", elidable=True),
    ]
    dependencies = [("notes", "0001_first")]
"""
SEED_MIGRATION = """
    operations = [migrations.RunPython(
        lambda apps, editor: apps.get_model("campus", "User").objects.create(username="seeded")
    )]
    dependencies = [("notes", "0001_first")]
"""
SETUP_CODE = """
from datetime import UTC, datetime
from xuejian.backup import schema
Note = schema.get_historical_models(schema.get_applied_migrations())["notes.note"]
expected = {
    "blob": bytes(range(256)), "number": 0.1 + 0.2, "facts": {"a": [1e-300, None, "007"]},
    "at": datetime(2026, 10, 1, 2, 3, 4, 567891, UTC),
}
"""
WRITE_CODE = """
Note.objects.create(pk=7, text="学\\u2028鉴\\r\\n", by_id=User.objects.create().pk, **expected)
Note.objects.update(at=expected["at"])
"""
CHECK_CODE = """
assert Note.objects.values("words", *expected).get() == expected | {"words": "学\\u2028鉴\\r\\n!"}
print(Note.objects.create(by_id=User.objects.get().pk, **expected).pk)
"""


def create_release(directory, *migrations):
    """Return an installation that has the made-up app with `migrations`."""
    package = directory / "notes" / "migrations"
    package.mkdir(parents=True, exist_ok=True)
    for path in (package, package.parent):
        (path / "__init__.py").touch()
    for name, body in zip(["0001_first", "0002_second"], migrations, strict=False):
        header = "from django.db import migrations, models\nclass Migration(migrations.Migration):"
        (package / f"{name}.py").write_text(header + body)
    (directory / "notes_settings.py").write_text(
        "from xuejian.settings import *\nINSTALLED_APPS += ['notes']"
    )
    installation = Installation(directory)
    installation.env |= {"DJANGO_SETTINGS_MODULE": "notes_settings", "PYTHONPATH": str(directory)}
    return installation


def run_shell(installation, code):
    code = f"from core.campus.models import User{SETUP_CODE}{code}"
    return installation.run("shell", "--no-imports", "-c", code).stdout.strip()


@pytest.fixture(scope="module")
def old_backup(tmp_path_factory):
    """The backup that the second release makes before it migrates the first release's database."""
    directory = tmp_path_factory.mktemp("old")
    run_shell(create_release(directory, FIRST_MIGRATION), WRITE_CODE)
    assert (
        "Upgrading the database"
        in create_release(directory, FIRST_MIGRATION, SECOND_MIGRATION).run("backup", "x").stderr
    )
    [backup] = (directory / "data" / "backups").iterdir()
    return backup


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return "" if request.param == "sqlite" else request.getfixturevalue("postgresql")


def test_a_later_release_restores_an_old_backup_exactly(old_backup, database_url, tmp_path):
    later = create_release(tmp_path, FIRST_MIGRATION, SECOND_MIGRATION)
    later.env["DATABASE_URL"] = database_url
    assert "Restored the backup of" in later.run("restore", old_backup).stderr
    assert run_shell(later, CHECK_CODE) == "8"


def test_commands_that_start_at_once_share_one_new_database(installation, database_url):
    installation.env["DATABASE_URL"] = database_url
    with ThreadPoolExecutor() as executor:
        results = executor.map(lambda name: installation.run("backup", name), ["a.zip", "b.zip"])
    assert [result.stderr.split()[0] for result in results] == ["Wrote", "Wrote"]


def test_a_database_that_a_later_release_has_migrated_is_refused(old_backup):
    earlier = Installation(old_backup.parents[2])
    assert "A later version" in earlier.run("backup", "y", status=1).stderr
    with closing(sqlite3.connect(old_backup.parents[1] / "xuejian.sqlite3")) as database:
        assert database.execute("SELECT count(words) FROM notes_note").fetchall() == [(1,)]


def test_an_unreachable_database_gets_a_plain_message(installation):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))  # and never listens
        port = closed_socket.getsockname()[1]
        installation.env["DATABASE_URL"] = f"postgres://me:hunter2@127.0.0.1:{port}/xuejian"
        stderr = installation.run("backup", "x", status=1).stderr
    assert ("Cannot use the database" in stderr, "hunter2" in stderr) == (True, False)


@pytest.mark.parametrize(
    ("days", "expected"), [(29, ["before-a-0002.zip", "manual.zip"]), (31, ["manual.zip"])]
)
def test_only_automatic_backups_are_deleted_after_30_days(settings, tmp_path, days, expected):
    settings.DATA_DIR, directory = tmp_path, tmp_path / "backups"
    directory.mkdir()
    for name in ("before-a-0002.zip", "manual.zip"):
        (directory / name).touch()
    with time_machine.travel(timezone.now() + timedelta(days=days)):
        tasks.delete_old_upgrade_backups()
    assert sorted(path.name for path in directory.iterdir()) == expected


def test_a_migration_that_is_not_elidable_makes_a_new_database_run_every_migration(tmp_path):
    shortcut = create_release(tmp_path / "shortcut", FIRST_MIGRATION)
    seeded = create_release(tmp_path / "seeded", FIRST_MIGRATION, SEED_MIGRATION)
    assert "No migrations to apply" in shortcut.run("migrate").stdout
    assert run_shell(seeded, "print(User.objects.get().username)") == "seeded"
    assert read_schema(shortcut) == read_schema(seeded)
