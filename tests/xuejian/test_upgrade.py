"""Upgrading an edited database of format 1 with the real command."""

import lzma
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from zipfile import ZipFile

import psycopg
import pytest
from django.db import connection

from core.campus.models import User
from predictor.models import Case, TalkRecord
from tests.support.helpers import get_text
from tests.support.installation import Installation
from tests.test_releases import RELEASES_DIRECTORY

MIGRATE_TO_FORMAT_1 = """
import django
django.setup()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
executor = MigrationExecutor(connection)
app_labels = "campus evaluation grading jobs outbox predictor training uploads xuejian".split()
executor.migrate([(app_label, "0001_initial") for app_label in app_labels])
"""
PLANT_SECRETS = """
    UPDATE uploads_waitingfile SET content = CAST('PLANTED' AS BLOB);
    UPDATE outbox_mail SET secret = 1, text = 'PLANTED' WHERE id = 1;
    UPDATE outbox_mailsettings SET password = 'PLANTED';
"""
# In format 1, a student had a case for each class.
ADD_SECOND_OPEN_CASE = """
    UPDATE predictor_case SET student_id = 541 WHERE id = 15;
    UPDATE predictor_case SET closed = opened WHERE id = 14;
"""


def get_database_path(installation):
    return installation.directory / "data" / "xuejian.sqlite3"


def open_database(installation):
    return closing(sqlite3.connect(get_database_path(installation)))


def install_format_1(installation):
    path = get_database_path(installation)
    path.parent.mkdir()
    path.write_bytes(lzma.decompress((RELEASES_DIRECTORY / "1/database.sqlite3.xz").read_bytes()))


@pytest.fixture(scope="session")
def upgraded_installation(tmp_path_factory):
    """One upgrade for several tests, because running the migrations takes over 10 s."""
    installation = Installation(tmp_path_factory.mktemp("upgraded"))
    install_format_1(installation)
    with open_database(installation) as database:
        database.executescript(PLANT_SECRETS + ADD_SECOND_OPEN_CASE)
    assert b"PLANTED" in get_database_path(installation).read_bytes()
    installation.run("migrate")
    return installation


def test_migrate_plan_and_check_change_nothing(installation):
    def dump_database():
        with open_database(installation) as database:
            return list(database.iterdump())

    install_format_1(installation)
    expected = dump_database()
    assert "uploads.0002" in installation.run("migrate", "--plan").stdout
    installation.run("migrate", "--check", status=1)
    assert dump_database() == expected
    assert not (installation.directory / "data" / "backups").exists()


def test_an_upgrade_leaves_no_pending_file_or_secret_in_its_backup_or_in_plaintext(
    upgraded_installation,
):
    directory = upgraded_installation.directory / "data"
    (backup_path,) = (directory / "backups").iterdir()
    with ZipFile(backup_path) as backup:
        assert backup.read("uploads.waitingfile.jsonl") == b""
        assert b"waiting.csv" not in backup.read("uploads.upload.jsonl")
        assert [name for name in backup.namelist() if b"PLANTED" in backup.read(name)] == []
    assert [path for path in directory.glob("*.sqlite3*") if b"PLANTED" in path.read_bytes()] == []


def test_an_upgrade_removes_pending_files_from_postgresqls_tables(installation, postgresql):
    def count_plaintext_files():
        database.execute("CHECKPOINT")
        paths = (directory / "base").glob("*/[0-9]*")
        return sum(b"PLANTED" in path.read_bytes() for path in paths)

    installation.env["DATABASE_URL"] = postgresql
    subprocess.run([sys.executable, "-c", MIGRATE_TO_FORMAT_1], env=installation.env, check=True)
    with psycopg.connect(postgresql, autocommit=True) as database:
        directory = Path(database.execute("SHOW data_directory").fetchone()[0])
        database.execute(
            "INSERT INTO uploads_upload (id, kind, file_name, status, created, options, columns, "
            'sheet, subject, changes, notes, "overlaps", before) VALUES '
            "(1, 'ratings', '', 'refused', now(), '{}', '{}', '', '', '[]', '[]', false, '{}')"
        )
        database.execute("INSERT INTO uploads_waitingfile VALUES (1, 'PLANTED', 'PLANTED')")
        assert count_plaintext_files() == 1
        code = "from core.uploads import models, storage\n"
        code += "print(storage.read_pending_file(models.Upload.objects.get()))"
        assert installation.run("shell", "--no-imports", "-c", code).stdout == "b'PLANTED'\n"
        assert count_plaintext_files() == 0


def read_schema(installation):
    """Return the columns, the foreign keys and the partial indexes of every table."""
    queries = [
        'SELECT t.name, c.name, "notnull" FROM sqlite_schema t, pragma_table_info(t.name) c',
        'SELECT t.name, "table", "from" FROM sqlite_schema t, pragma_foreign_key_list(t.name)',
        "SELECT t.name, i.name FROM sqlite_schema t, pragma_index_list(t.name) i WHERE partial",
    ]
    with open_database(installation) as database:
        return [set(database.execute(query)) for query in queries]


def test_the_migrations_give_the_schema_of_a_new_database(upgraded_installation, installation):
    assert "No migrations to apply" in installation.run("migrate").stdout
    assert read_schema(upgraded_installation) == read_schema(installation)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="a SQLite file opens only on SQLite")
def test_open_cases_are_merged_and_their_notes_stay_private(
    upgraded_installation, transactional_db, create_client
):
    connection.ensure_connection()
    with open_database(upgraded_installation) as database:
        database.backup(connection.connection)

    case = Case.objects.get(student=541)
    assert list(case.referrals.values_list("teaching_class", "digest")) == [(482, 342), (722, 463)]
    assert Case.objects.get(pk=14).referrals.get().is_retracted
    assert (case.notes.count(), TalkRecord.objects.count()) == (2, 0)
    pages = [
        get_text(create_client(User.objects.get(username=name)).get(case.get_absolute_url()))
        for name in ("counsellor", "office")
    ]
    assert ["示例：已与学生谈话。" in page for page in pages] == [True, False]
