"""The jobs that preview and store an upload, and the periodic deletion of old files."""

from collections.abc import Callable
from typing import Any

from django.utils import translation

from core.exceptions import InputError
from core.i18n import N_, TranslatableText
from core.jobs.attempts import JobAttempt
from core.jobs.models import Queue
from core.jobs.registry import task
from core.jobs.worker import periodic_task
from core.spreadsheets import Book, TableError, get_error_report, load_book, write_error_report
from core.uploads import pipeline, storage
from core.uploads.importers import ImportResult, ParsedFile
from core.uploads.models import Upload, UploadStatus

_PREVIEW_OUTDATED = TranslatableText(
    N_("The stored data changed after your preview, so nothing was stored. Check this new one.")
)


@task("uploads.preview_upload", Queue.UPLOADS, minutes=15)
def preview_upload(attempt: JobAttempt, upload_id: int, language: str) -> None:
    _process_upload(attempt, upload_id, language, _preview_contents)


@task("uploads.store_upload", Queue.UPLOADS, minutes=15)
def store_upload(attempt: JobAttempt, upload_id: int, language: str) -> None:
    _process_upload(attempt, upload_id, language, _store_contents)


@periodic_task(Queue.UPLOADS, seconds=60)
def delete_old_files() -> None:
    storage.abandon_expired_uploads()
    storage.delete_orphaned_files()
    storage.truncate_wal_on_commit()  # a reader or a crash may have prevented the last attempt


def _process_upload(
    attempt: JobAttempt, upload_id: int, language: str, step: Callable[[Upload, ParsedFile], None]
) -> None:
    upload = Upload.objects.get(pk=upload_id)
    book = contents = None
    attempt.report_progress(0.1)
    try:
        book = load_book(storage.read_pending_file(upload))
        attempt.report_progress(0.6)
        with translation.override(language):  # for the labels of built-in indicators
            contents = pipeline.parse_upload(upload, book)
        attempt.report_progress(0.8)
        with attempt.finish_atomically():
            step(upload, contents)
    except InputError as error:
        with translation.override(language):
            _save_input_error(attempt, upload, error, book, contents)
    if upload.status == UploadStatus.STORED:
        storage.delete_pending_file(upload)


def _preview_contents(upload: Upload, contents: ParsedFile) -> None:
    _save_preview(upload, contents, pipeline.preview_import(upload, contents))


def _store_contents(upload: Upload, contents: ParsedFile) -> None:
    result = pipeline.commit_import(upload, contents, upload.preview_fingerprint)
    if upload.status != UploadStatus.STORED:
        result.notes.insert(0, _PREVIEW_OUTDATED)
        _save_preview(upload, contents, result)


def _save_preview(upload: Upload, contents: ParsedFile, result: ImportResult) -> None:
    pipeline.record_result(upload, result)
    upload.notes += pipeline.serialize_messages(result.expectations)
    upload.status, upload.parse_report = UploadStatus.PREVIEWED, contents.report.to_json()
    upload.preview_fingerprint = result.compute_fingerprint()
    upload.save()


def _save_input_error(
    attempt: JobAttempt,
    upload: Upload,
    error: InputError,
    book: Book | None,
    contents: ParsedFile | None,
) -> None:
    if contents and not isinstance(error, TableError):
        error = TableError(error.problems, contents.report, error.count)
    report = get_error_report(error)
    has_cells = any(problem.cell for problem in error.problems)
    workbook = write_error_report(book, error, translation.gettext) if book and has_cells else None
    upload.status, upload.changes, upload.notes = UploadStatus.REFUSED, [], []
    upload.parse_report = report.to_json() if report else None
    upload.input_error = _serialize_input_error(error) | {"has_rows": workbook is not None}
    with attempt.finish_atomically():
        upload.save()
        storage.save_error_report(upload, workbook)


def _serialize_input_error(error: InputError) -> dict[str, Any]:
    groups = [
        {
            "message": problems[0].message.to_json(),
            "remedy": problems[0].remedy and problems[0].remedy.to_json(),
            "cells": [
                {"sheet": problem.sheet, "cell": problem.cell, "value": problem.value}
                for problem in problems
                if problem.cell
            ],
        }
        for problems in error.group_by_cause()
    ]
    return {"groups": groups, "count": error.count}
