"""Restoring a backup into an empty installation, in one transaction."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from django.core.management.color import no_style
from django.db import DatabaseError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import Model
from django.utils.translation import gettext

from core.accounts.models import SignOnProvider
from core.campus.models import AuditEvent, College, Course, Student, User
from core.encryption import DecryptionError, decrypt_bytes
from core.i18n import N_, TranslatableText
from core.outbox.models import MailSettings, MessengerSettings
from core.uploads.models import Upload
from xuejian.backup import archive, pending_work, schema
from xuejian.terminal import build_input_error

_NOT_EMPTY = N_(
    "This installation is not empty, so nothing was restored. Point XUEJIAN_DATA_DIR at a new "
    "folder, or DATABASE_URL at a new database."
)
_UNREADABLE_SECRET = N_(
    "%(name)s: the stored secret was encrypted with another SECRET_KEY. Set that key, or enter "
    "the secret again on the settings page."
)


def is_installation_empty() -> bool:
    """Return whether no user has added data. Rows such as the built-in schemes do not count."""
    return not any(model.objects.exists() for model in (User, College, Student, Course, Upload))


def restore_backup(path: Path) -> list[TranslatableText]:
    """Restore `path` and return notes to print, or raise `InputError` and change nothing."""
    manifest = archive.verify_archive(path)
    models = _get_manifest_models(manifest, path)
    try:
        with schema.schema_transaction():
            if not is_installation_empty():
                raise build_input_error(_NOT_EMPTY)
            _drop_tables()
            schema.create_tables(models.values(), manifest.migrations)
            _load_tables(models, manifest, path)
            schema.apply_migrations()
            action = N_("Restored the backup of %(time)s.")
            AuditEvent.record(None, action, time=manifest.made)
            return [
                TranslatableText(action, {"time": manifest.made}),
                *pending_work.suspend_pending_work(),
                *_report_unreadable_secrets(),
            ]
    except DatabaseError as error:
        text = N_("The database did not take the backup, so nothing was restored: %(cause)s")
        cause = str(error).partition("\n")[0]  # PostgreSQL's further lines quote the row
        raise build_input_error(text, cause=cause) from None


def _report_unreadable_secrets() -> Iterator[TranslatableText]:
    """Yield a note for each stored secret that was encrypted under another key."""
    ciphertexts = {
        **{
            gettext("Mail settings"): item.encrypted_password for item in MailSettings.objects.all()
        },
        **{
            str(provider.get_protocol_display()): provider.encrypted_client_secret
            for provider in SignOnProvider.objects.all()
        },
        **{str(item): item.encrypted_secret for item in MessengerSettings.objects.all()},
    }
    for name, ciphertext in ciphertexts.items():
        try:
            if ciphertext:
                decrypt_bytes(ciphertext)
        except DecryptionError:
            yield TranslatableText(_UNREADABLE_SECRET, {"name": name})


def _get_manifest_models(manifest: archive.BackupManifest, path: Path) -> dict[str, type[Model]]:
    if not schema.are_migrations_known(manifest.migrations):
        raise build_input_error(archive.NEWER_VERSION, path=str(path))
    models = schema.get_historical_models(manifest.migrations)
    expected = {table: set(schema.get_columns(model)) for table, model in models.items()}
    if expected != {table: set(columns) for table, columns in manifest.columns.items()}:
        text = N_("%(path)s was made by a version of Xuejian whose tables this one does not know.")
        raise build_input_error(text, path=str(path))
    return models


def _drop_tables() -> None:
    """Drop this project's tables. Unapplying migrations would fail on an irreversible one."""
    migrations = schema.get_applied_migrations()
    with connection.schema_editor() as editor:
        for model in schema.get_historical_models(migrations).values():
            if not model._meta.auto_created:
                editor.delete_model(model)
    recorder = MigrationRecorder(connection)
    for app, name in migrations:
        recorder.record_unapplied(app, name)


def _load_tables(
    models: dict[str, type[Model]], manifest: archive.BackupManifest, path: Path
) -> None:
    with ZipFile(path) as zip_file:
        for table, model in models.items():
            _insert_rows(model, manifest.columns[table], archive.read_rows(zip_file, table))
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), list(models.values())):
            cursor.execute(statement)
    connection.check_constraints()


def _insert_rows(model: type[Model], columns: list[str], rows: Iterator[list[Any]]) -> None:
    # Raw SQL takes 1.2 s for 100,000 students where bulk_create takes 4.5 s, and bulk_create would
    # overwrite `auto_now` fields.
    quote = connection.ops.quote_name
    fields = [schema.get_columns(model)[column] for column in columns]
    table, names = quote(model._meta.db_table), (quote(str(field.column)) for field in fields)
    statement = (
        f"INSERT INTO {table} ({', '.join(names)}) VALUES ({', '.join(['%s'] * len(fields))})"
    )
    with connection.cursor() as cursor:
        prepared = (
            [
                field.get_db_prep_save(field.to_python(value), cursor.db)
                for field, value in zip(fields, row, strict=True)
            ]
            for row in rows
        )
        while batch := list(islice(prepared, schema.BATCH_SIZE)):
            cursor.executemany(statement, batch)
