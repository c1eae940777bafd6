"""Creating or upgrading the database before a command uses it."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from datetime import timedelta

import django
from django.conf import settings
from django.db import DatabaseError, connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone, translation

from core.i18n import N_
from xuejian import data_directory, progress, terminal
from xuejian.backup import schema
lazy from xuejian.backup.dump import create_backup  # it needs the apps loaded

UPGRADE_BACKUP_RETENTION = timedelta(days=30)
_LOCK_TIMEOUT_SECONDS = 24 * 3600  # the lock's holder may be restoring a large backup


def prepare_database() -> None:
    """Set up Django, and apply any pending migrations in one transaction."""
    django.setup()
    translation.activate(terminal.get_terminal_language())
    with guard_migration() as has_pending_migrations:
        if has_pending_migrations:
            with progress.show_progress(N_("Preparing the database")), schema.schema_transaction():
                schema.apply_migrations()


@contextmanager
def guard_migration() -> Iterator[bool]:
    """Lock the installation, back up an outdated SQLite database, and yield whether it is outdated.

    Raise `InputError` if the database is unreachable or a later release has migrated it.
    """
    try:
        with lock_installation():
            applied_migrations = schema.get_applied_migrations()
            if not schema.are_migrations_known(applied_migrations):
                raise terminal.build_input_error(
                    N_(
                        "A later version of Xuejian has changed this database. Upgrade this one "
                        "first."
                    )
                )
            executor = MigrationExecutor(connection)
            plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
            if plan and applied_migrations and connection.vendor == "sqlite":
                _back_up_before_migration(plan[0][0])
            yield bool(plan)
    except DatabaseError as error:
        text = N_(
            "Cannot use the database: %(cause)s\n"
            "Check that it is running, and that DATABASE_URL or XUEJIAN_DATA_DIR is right."
        )
        raise terminal.build_input_error(text, cause=str(error).partition("\n")[0]) from None


def delete_old_upgrade_backups() -> None:
    """Delete the automatic backups that are old enough to hold data that has since been erased."""
    cutoff = (timezone.now() - UPGRADE_BACKUP_RETENTION).timestamp()
    for path in (settings.DATA_DIR / "backups").glob("before-*.zip*"):
        if path.stat().st_mtime < cutoff:
            path.unlink()


def lock_installation() -> AbstractContextManager[None]:
    """Return a lock that blocks other commands at startup and ends with this process."""
    return _hold_file_lock() if connection.vendor == "sqlite" else _hold_advisory_lock()


def _back_up_before_migration(migration: Migration) -> None:
    directory = settings.DATA_DIR / "backups"
    directory.mkdir(mode=0o700, exist_ok=True)
    # A name without a timestamp, so that a migration that keeps failing cannot fill the disk.
    path = directory / f"before-{migration.app_label}-{migration.name}.zip"
    create_backup(path)
    terminal.print_note(N_("Upgrading the database. Its backup is %(path)s."), path=str(path))


@contextmanager
def _hold_file_lock() -> Iterator[None]:
    # An exclusive transaction on an empty SQLite file is a portable file lock.
    path = data_directory.ensure_private_file(settings.DATA_DIR / data_directory.LOCK_FILE_NAME)
    with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_SECONDS)) as lock:
        lock.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def _hold_advisory_lock() -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(hashtext('xuejian.installation'))")
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(hashtext('xuejian.installation'))")
