"""Comparing a transcript with the stored ones before the write lock is taken, and storing it."""

from dataclasses import dataclass
from hashlib import sha256
from itertools import starmap
from typing import Any, NamedTuple

from django.db.models import Count, Sum

from core.campus.bulk import insert_rows, insert_tuples
from core.campus.models import Student
from core.exceptions import InputError
from core.i18n import N_, TranslatableText
from core.spreadsheets import Book, ParseOptions, ParseReport
from core.uploads.identities import PersonReference, resolve_upload_ids
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from predictor.calculation.transcript_storage import (
    TranscriptChanges,
    compute_changes,
    summarize_students,
)
from predictor.importers.classes import build_error
from predictor.models import (
    TranscriptBatch,
    TranscriptPart,
)
from predictor.parsers.transcript import ParsedTranscript, read_transcript
from predictor.queries.transcripts import load_batches, load_student_facts
from roster.importers.changeset import MAX_TEXT_LENGTH

_OMITTED_KEPT = N_(
    "Stored marks of these students and terms that the file omits, and that are kept: %(count)s."
)
_PART_COLUMNS = ("last_term", "planned_credits", "has_disciplinary_record", "attempts")


class TranscriptUpdate(NamedTuple):
    """What a file changes. A new student has a negative id until they are stored."""

    stored_state: tuple[Any, ...]
    new_students: dict[int, tuple[str, str]]
    """The number and name, by id."""
    parts: dict[int, tuple[Any, ...]]
    """The values of `_PART_COLUMNS`, by student id."""
    changes: TranscriptChanges
    changed_fact_count: int
    """The students whose planned credits or disciplinary record the file changes."""
    digest: str
    notes: list[TranslatableText]


@dataclass(frozen=True)
class TranscriptContents:
    transcript: ParsedTranscript
    update: TranscriptUpdate | None
    """None if the file has a doubtful student number, which `store_contents` then reports."""

    @property
    def report(self) -> ParseReport:
        return self.transcript.report


def read_contents(book: Book, options: ParseOptions, upload: Upload) -> TranscriptContents:
    transcript = read_transcript(book, options)
    try:
        return TranscriptContents(transcript, _plan_update(transcript, upload))
    except InputError:  # raised again later, when the preview has the parse report
        return TranscriptContents(transcript, None)


def store_update(contents: TranscriptContents, upload: Upload) -> ImportResult:
    """Store what the file changes. The caller holds the locks of the roster and the transcripts."""
    update = contents.update
    if update is None or update.stored_state != _read_stored_state():
        update = _plan_update(contents.transcript, upload)
    result = _describe_update(update, upload)
    if result.changes:
        result.undo_data["created_students"] = _write_update(update, upload)
    return result


def _read_stored_state() -> tuple[Any, ...]:
    """Return values that differ after a student or a batch is added, merged or deleted."""
    batch_ids = list(TranscriptBatch.objects.order_by("pk").values_list("pk", flat=True))
    counts = TranscriptPart.objects.aggregate(Count("student"))
    return batch_ids, counts, Student.objects.aggregate(Count("pk"), Sum("pk"))


def _plan_update(transcript: ParsedTranscript, upload: Upload) -> TranscriptUpdate:
    stored_state = _read_stored_state()
    notes: list[TranslatableText] = []
    student_ids, new_students = _resolve_students(transcript, upload, notes)
    changes = compute_changes(
        load_batches(TranscriptPart.objects.all()),
        transcript,
        student_ids,
        drops_omitted=upload.options.get("mode") == "replace",
    )
    arrays, digest = dict(changes.batch.parts), sha256(ascii(changes.batch.courses).encode())
    stored_plans, recorded_ids = load_student_facts()
    parts, changed_fact_count = {}, 0
    for pk, (last_term, planned, has_record) in summarize_students(transcript, student_ids).items():
        parts[pk] = last_term, planned, has_record, arrays.get(pk, b"")
        digest.update(parts[pk][-1])
        changed_fact_count += planned not in (None, stored_plans.get(pk)) or has_record not in (
            None,
            pk in recorded_ids,
        )
    return TranscriptUpdate(
        stored_state, new_students, parts, changes, changed_fact_count, digest.hexdigest(), notes
    )


def _resolve_students(
    transcript: ParsedTranscript, upload: Upload, notes: list[TranslatableText]
) -> tuple[dict[str, int], dict[int, tuple[str, str]]]:
    """Return the id for each of the file's student numbers, and `TranscriptUpdate.new_students`."""
    names = {str(number): name for number, name in transcript.students["student_name"].items()}
    if any(len(text) > MAX_TEXT_LENGTH for pair in names.items() for text in pair):
        raise build_error(N_("This is too long for a student number or a name."))
    numbers = resolve_upload_ids(upload, Student, starmap(PersonReference, names.items()), notes)
    ids = dict(Student.objects.order_by().values_list("number", "pk"))
    new_students: dict[int, tuple[str, str]] = {}
    for file_number, name in names.items():
        if (number := numbers[file_number]) not in ids:
            ids[number] = -1 - len(new_students)
            new_students[ids[number]] = number, name
    return {file_number: ids[number] for file_number, number in numbers.items()}, new_students


def _describe_update(update: TranscriptUpdate, upload: Upload) -> ImportResult:
    changes, terms = update.changes, update.changes.batch.terms
    counts = {
        N_("Marks added: %(count)s."): changes.added_count,
        N_("Stored marks that the file corrects: %(count)s."): changes.corrected_count,
        N_("Stored marks removed: %(count)s."): changes.removed_count,
        N_(
            "Students whose planned credits or disciplinary record change: %(count)s."
        ): update.changed_fact_count,
        N_("Students created: %(count)s."): len(update.new_students),
    }
    result = ImportResult(
        subject=" – ".join(dict.fromkeys([*terms[:1], *terms[-1:]])),
        changes=[
            TranslatableText(text, {"count": count}) for text, count in counts.items() if count
        ],
        notes=list(update.notes),
        overlaps=changes.omitted_count > 0,
    )
    if changes.omitted_count and upload.options.get("mode") != "replace":
        result.notes.append(TranslatableText(_OMITTED_KEPT, {"count": changes.omitted_count}))
    result.record_change(update.digest)
    return result


def _write_update(update: TranscriptUpdate, upload: Upload) -> list[int]:
    """Store the batch, and return the primary keys of the students whom it creates."""
    new_ids = {}
    if new_students := update.new_students:
        rows = [
            {"number": number, "name": name, "is_confirmed": False}
            for number, name in new_students.values()
        ]
        insert_rows(Student, rows)
        ids = dict(
            Student.objects.filter(is_confirmed=False).order_by().values_list("number", "pk")
        )
        new_ids = {key: ids[number] for key, (number, _name) in new_students.items()}
    batch = update.changes.batch
    TranscriptBatch.objects.create(upload=upload, terms=batch.terms, courses=batch.courses)
    parts = ((upload.pk, new_ids.get(pk, pk), *values) for pk, values in update.parts.items())
    insert_tuples(TranscriptPart, ("batch_id", "student_id", *_PART_COLUMNS), parts)
    return list(new_ids.values())
