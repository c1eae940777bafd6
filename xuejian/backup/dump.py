"""Writing a backup while the site is in use."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.db import connection
from django.db.models import Model, Q, Value
from django.utils import timezone

from core.accounts.models import ApiToken
from core.i18n import N_
from core.jobs.models import Heartbeat
from core.outbox.models import Notification
from core.uploads.models import OPEN_STATUSES, PendingFile, Upload
from xuejian.backup import archive, schema
from xuejian.terminal import build_input_error

_ALL_ROWS = Q(pk__isnull=False)
_EXCLUDED_ROWS: dict[type[Model], Q] = {
    # A ratings file and its preview link students to ratings, and must not outlive the upload.
    PendingFile: _ALL_ROWS,
    Upload: Q(status__in=OPEN_STATUSES),
    Notification: Q(is_secret=True) & ~Q(text=""),  # a password link in plaintext
    Heartbeat: _ALL_ROWS,
    ApiToken: _ALL_ROWS,  # a restore would revive the tokens that were revoked since
}
# Written as blank in the backup before an upgrade. These are format 1's names, so they are fixed.
_PLAINTEXT_SECRET_COLUMNS = {("outbox.mailsettings", "password")}


def create_backup(path: Path) -> None:
    """Write a backup to `path`, or raise `InputError` and leave `path` unchanged."""
    try:
        with (
            _replace_atomically(path) as file,
            ZipFile(file, "w", ZIP_DEFLATED) as zip_file,
            _read_snapshot(),
        ):
            _write_tables(zip_file)
    except OSError as error:
        text = N_("Cannot write %(path)s: %(cause)s")
        raise build_input_error(text, path=str(path), cause=str(error.strerror)) from None


def _write_tables(zip_file: ZipFile) -> None:
    migrations = schema.get_applied_migrations()
    models = schema.get_historical_models(migrations)
    exclusions = _get_historical_exclusions(migrations)
    columns = {table: list(schema.get_columns(model)) for table, model in models.items()}
    timestamp = f"{timezone.localtime():%Y-%m-%d %H:%M %z}"
    archive.write_manifest(zip_file, archive.BackupManifest(timestamp, migrations, columns))
    for table, model in models.items():
        queryset = model._base_manager.exclude(_get_excluded_rows(exclusions, model))
        values = [
            Value("") if (table, column) in _PLAINTEXT_SECRET_COLUMNS else column
            for column in columns[table]
        ]
        rows = queryset.order_by("pk").values_list(*values).iterator(schema.BATCH_SIZE)
        archive.write_rows(zip_file, table, rows)


def _get_historical_exclusions(migrations: schema.MigrationKeys) -> dict[str, Q]:
    """Return `_EXCLUDED_ROWS` by model label, with the names that `migrations` give.

    The backup before an upgrade reads an earlier schema, whose models and fields may have been
    renamed since.
    """
    exclusions = {}
    for model, condition in _EXCLUDED_ROWS.items():
        label, field_names = schema.get_historical_names(model, migrations)
        exclusions[label] = _rename_fields(condition, field_names)
    return exclusions


def _rename_fields(node: Any, field_names: dict[str, str]) -> Any:
    """Return a copy of a `Q`, or of one of its (lookup, value) leaves, with its fields renamed."""
    if isinstance(node, Q):
        children = [_rename_fields(child, field_names) for child in node.children]
        return Q.create(children, node.connector, node.negated)
    name, separator, lookup = node[0].partition("__")
    return field_names.get(name, name) + separator + lookup, node[1]


def _get_excluded_rows(exclusions: dict[str, Q], model: type[Model], *referrers: type[Model]) -> Q:
    """Return a condition for the rows of `model` that are excluded or refer to an excluded row."""
    condition = exclusions.get(model._meta.label_lower, Q())
    for field in model._meta.concrete_fields:
        target = field.related_model
        if not isinstance(target, type) or target in (model, *referrers):
            continue
        if target_condition := _get_excluded_rows(exclusions, target, model, *referrers):
            condition |= Q(**{f"{field.name}__in": target._base_manager.filter(target_condition)})
    return condition


@contextmanager
def _read_snapshot() -> Iterator[None]:
    """Open a read-only snapshot of the database. `atomic` would take SQLite's write lock."""
    mode = "DEFERRED" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {mode}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


@contextmanager
def _replace_atomically(path: Path) -> Iterator[IO[bytes]]:
    """Yield a private temporary file, which replaces `path` once it is synced and verified."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".part")
    temporary_path = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        archive.verify_archive(temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
