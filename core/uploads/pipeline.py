"""Parsing and storing an upload. The upload tasks, `xuejian load` and the demo all call these."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.db import connection, transaction

from core.campus.models import AuditEvent
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions
from core.uploads.importers import IMPORTERS, ImportResult, ParsedFile
from core.uploads.models import ColumnMapping, Upload, UploadStatus
from core.uploads.permissions import check_can_upload

# CPU time, so that a busy server refuses no file. The commit or rollback has the rest of 2 s.
MAX_WRITE_LOCK_SECONDS = 1.8

_TOO_LARGE_TO_STORE = Problem(
    TranslatableText(
        N_("The file is too large to store in one step without keeping other users waiting.")
    ),
    TranslatableText(N_("Split it into smaller files, for example one per college.")),
)


class _WriteLockTimeoutError(Exception):
    """It is no `InputError`, so that no importer handles it."""


def parse_upload(upload: Upload, book: Book) -> ParsedFile:
    mappings = ColumnMapping.objects.filter(owner_id=upload.owner_id or 0, kind=upload.kind)
    remembered = dict(mappings.values_list("fingerprint", "columns"))
    options = ParseOptions(columns=upload.columns, sheet=upload.sheet, remembered=remembered)
    contents: ParsedFile = IMPORTERS[upload.kind].parse_file(book, options, upload)
    return contents


def preview_import(upload: Upload, contents: ParsedFile) -> ImportResult:
    """Run the import, roll it back, and return what it would do."""
    with transaction.atomic():
        result = _run_importer(upload, contents)
        transaction.set_rollback(True)
    return result


def commit_import(
    upload: Upload, contents: ParsedFile, expected_fingerprint: str | None = None
) -> ImportResult:
    """Store `contents` atomically and set `upload.status` to stored.

    Nothing is stored, and the status stays, if the file changes nothing or if the result's
    fingerprint differs from `expected_fingerprint`.
    """
    with transaction.atomic():
        result = _run_importer(upload, contents)
        is_expected = (
            expected_fingerprint is None or expected_fingerprint == result.compute_fingerprint()
        )
        if not (result.changes and is_expected):
            transaction.set_rollback(True)
            return result
        record_result(upload, result)
        upload.status, upload.undo_data = UploadStatus.STORED, result.undo_data
        upload.clear_file_excerpts()
        upload.save()
        _save_column_mapping(upload, contents)
        AuditEvent.record(upload.owner, N_("Uploaded %(file)s."), file=upload.audit_label)
        IMPORTERS[upload.kind].enqueue_follow_up(upload)
    return result


def record_result(upload: Upload, result: ImportResult) -> None:
    upload.subject, upload.overlaps, upload.input_error = result.subject, result.overlaps, None
    upload.changes = serialize_messages(result.changes)
    upload.notes = serialize_messages(result.notes)


def serialize_messages(messages: list[TranslatableText]) -> list[dict[str, Any]]:
    return [message.to_json() for message in messages]


def _run_importer(upload: Upload, contents: ParsedFile) -> ImportResult:
    importer = IMPORTERS[upload.kind]
    if upload.owner is None:
        upload.save()  # a command's upload has no row yet, and the stored data refers to it
        return importer.store_contents(contents, upload)
    check_can_upload(upload.owner, upload.kind)
    with _limit_write_lock():
        return importer.store_contents(contents, upload)


@contextmanager
def _limit_write_lock() -> Iterator[None]:
    """On SQLite, raise `InputError` at the first query after `MAX_WRITE_LOCK_SECONDS`."""
    deadline = time.thread_time() + MAX_WRITE_LOCK_SECONDS
    is_enforced = connection.vendor == "sqlite"

    def check_deadline(execute: Callable[..., Any], *query: Any) -> Any:
        nonlocal is_enforced
        if is_enforced and time.thread_time() > deadline:
            is_enforced = False  # rolling back to a savepoint is a query too
            raise _WriteLockTimeoutError
        return execute(*query)

    try:
        with connection.execute_wrapper(check_deadline):
            yield
    except _WriteLockTimeoutError:
        raise InputError([_TOO_LARGE_TO_STORE]) from None


def _save_column_mapping(upload: Upload, contents: ParsedFile) -> None:
    if upload.owner and upload.columns:
        mapping, _ = ColumnMapping.objects.get_or_create(
            owner=upload.owner,
            kind=upload.kind,
            fingerprint=contents.report.layout,
            defaults={"columns": {}},
        )
        mapping.columns |= upload.columns
        mapping.save()
