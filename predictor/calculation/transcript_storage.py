"""Stored transcripts as layers: each upload holds only the attempts that it changed.

An attempt's key is its student, course, term and sitting. The latest batch with a key gives all
the attempts of that key.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.util import hash_pandas_object

from predictor.parsers.transcript import MARK_ROLES, ParsedTranscript

ATTEMPT_DTYPE = np.dtype(
    [
        ("course", "<u4"),
        ("term", "<u2"),
        ("sitting", "u1"),
        ("outcome", "u1"),
        ("course_type", "u1"),
        ("credits", "<f8"),
        ("mark", "<f8"),
    ]
)
"""The stored format: changing it, or the codes below, needs a migration."""
FAILED, PASSED, REMOVED = 0, 1, 2
GRADE_FLAG = 4
"""Added to FAILED or PASSED if the mark is the value of a grade such as 不及格."""
UNKNOWN_TYPE, COMPULSORY, ELECTIVE = 0, 1, 2

_VALUE_COLUMNS = ["outcome", "course_type", "credits", "mark"]


class EncodedBatch(NamedTuple):
    terms: list[str]
    courses: list[list[str]]
    """A [code, name] for each index. A file without codes has the name as both."""
    parts: list[tuple[int, bytes]]
    """A (student id, array of ATTEMPT_DTYPE) for each part."""


@dataclass(frozen=True)
class TranscriptChanges:
    batch: EncodedBatch
    added_count: int
    corrected_count: int
    removed_count: int
    omitted_count: int
    """The stored attempts of the file's students, in the file's terms, that the file lacks."""


def decode_attempts(batches: Sequence[EncodedBatch]) -> pd.DataFrame:
    """Return the current attempts of `batches`, oldest first, as `ParsedTranscript.attempts`."""
    rows = _select_current(_decode_rows(batches))
    return rows.assign(
        passed=rows["outcome"] & PASSED != 0,
        is_grade=rows["outcome"] & GRADE_FLAG != 0,
        compulsory=rows["course_type"] != ELECTIVE,
    )


def compute_changes(
    stored_batches: Sequence[EncodedBatch],
    transcript: ParsedTranscript,
    student_ids: Mapping[str, int],
    *,
    drops_omitted: bool,
) -> TranscriptChanges:
    """Return the batch that brings `stored_batches` up to date with `transcript`.

    `student_ids` maps each of the file's student numbers to the id that the parts use.
    """
    file_batch = _encode_transcript(transcript, student_ids)
    rows = _decode_rows([*stored_batches, file_batch])
    is_listed = rows["batch"] == len(stored_batches)
    stored, listed = _select_current(rows[~is_listed]), rows[is_listed]
    # A file without 课程性质 does not erase it.
    stored_types = stored.drop_duplicates("key").set_index("key")["course_type"]
    inherited_types = stored_types.reindex(listed["key"], fill_value=UNKNOWN_TYPE).to_numpy()
    listed["course_type"] = listed["course_type"].where(
        listed["course_type"] != UNKNOWN_TYPE, inherited_types
    )
    attempts = listed[listed["outcome"] != REMOVED].drop_duplicates(["key", *_VALUE_COLUMNS])

    old_hashes, new_hashes = _hash_by_key(stored), _hash_by_key(attempts)
    shared_keys = new_hashes.index.intersection(old_hashes.index)
    corrected_keys = shared_keys[old_hashes.loc[shared_keys] != new_hashes.loc[shared_keys]]
    is_added, is_corrected = (
        ~attempts["key"].isin(shared_keys),
        attempts["key"].isin(corrected_keys),
    )
    absent = stored[~stored["key"].isin(shared_keys)]
    is_deferred = absent["key"].isin(listed["key"])
    is_omitted = (
        ~is_deferred
        & absent["student_id"].isin(student_ids.values())
        & absent["term"].isin(file_batch.terms)
    )
    removed = absent[is_deferred | (is_omitted & drops_omitted)]
    changed = pd.concat(
        [attempts[is_added | is_corrected], removed.assign(outcome=REMOVED, mark=np.nan)]
    )
    return TranscriptChanges(
        _encode_rows(changed, file_batch.terms),
        int(is_added.sum()),
        len(corrected_keys),
        len(removed),
        int(is_omitted.sum()),
    )


def summarize_students(
    transcript: ParsedTranscript, student_ids: Mapping[str, int]
) -> dict[int, tuple[str, float | None, bool | None]]:
    """Return each student's last term, planned credits and disciplinary record, or None."""
    rows = pd.concat([transcript.attempts, transcript.deferred])
    students = transcript.students.join(rows.groupby("student_id")["term"].max())
    students["term"] = students["term"].fillna(students["term"].cat.categories[-1])
    has_records = transcript.has_column("disciplinary_record")
    # Two spellings of a number may stand for one stored student.
    totals = students.groupby(np.array([student_ids[number] for number in students.index]))[
        ["term", "planned_credits", "disciplinary_record"]
    ].max()
    return {
        pk: (term, None if np.isnan(planned) else planned, has_record if has_records else None)
        for pk, term, planned, has_record in totals.itertuples()
    }


def _encode_transcript(
    transcript: ParsedTranscript, student_ids: Mapping[str, int]
) -> EncodedBatch:
    attempts = transcript.attempts
    outcomes = np.where(attempts["passed"], PASSED, FAILED) + GRADE_FLAG * attempts["is_grade"]
    rows = pd.concat(
        [attempts.assign(outcome=outcomes), transcript.deferred.assign(outcome=REMOVED)]
    )
    numbers = rows["student_id"].cat
    ids = np.array([student_ids[number] for number in numbers.categories], np.intp)
    rows["student_id"] = ids[numbers.codes]
    has_types = transcript.has_column("course_type")
    rows["course_type"] = np.where(rows["compulsory"], COMPULSORY, ELECTIVE) * has_types
    return _encode_rows(rows, sorted(rows["term"].unique()))


def _encode_rows(rows: pd.DataFrame, terms: list[str]) -> EncodedBatch:
    rows = rows.sort_values("student_id", kind="stable")
    array = np.empty(len(rows), ATTEMPT_DTYPE)
    course_columns = ["course", "course_name"]
    array["course"] = rows.groupby(course_columns, sort=False).ngroup()
    array["term"] = rows["term"].cat.set_categories(terms).cat.codes
    for name in ("sitting", *_VALUE_COLUMNS):
        array[name] = rows[name]
    ids, starts = np.unique(rows["student_id"], return_index=True)
    parts = [part.tobytes() for part in np.split(array, starts)[1:]]
    courses = rows[course_columns].drop_duplicates().to_numpy().tolist()
    return EncodedBatch(terms, courses, list(zip(ids.tolist(), parts, strict=True)))


def _decode_rows(batches: Sequence[EncodedBatch]) -> pd.DataFrame:
    """Return every row of `batches`, with its `batch` index and an integer `key`."""
    parts = [(index, *part) for index, batch in enumerate(batches) for part in batch.parts]
    array = np.frombuffer(b"".join(part[2] for part in parts), ATTEMPT_DTYPE)
    lengths = np.array([len(part[2]) // ATTEMPT_DTYPE.itemsize for part in parts], np.intp)
    batch_indexes, student_ids = (
        np.repeat(np.array([part[column] for part in parts], np.intp), lengths) for column in (0, 1)
    )

    def decode_column(field: str, labels: list[list[str]]) -> pd.Categorical[str]:
        offsets = np.cumsum([0, *map(len, labels)])
        values = pd.Categorical([label for batch in labels for label in batch], ordered=True)
        return values.take(offsets[batch_indexes] + array[field])

    rows = pd.DataFrame(
        {
            "batch": batch_indexes,
            "student_id": student_ids,
            "term": decode_column("term", [batch.terms for batch in batches]),
            **{
                name: decode_column(
                    "course", [[pair[index] for pair in b.courses] for b in batches]
                )
                for index, name in enumerate(["course", "course_name"])
            },
            **{name: array[name] for name in ("sitting", *_VALUE_COLUMNS)},
        }
    )
    rows["course"] = _resolve_course_names(rows)
    key = rows["student_id"]
    for name in ("course", "term"):
        key = key * len(rows[name].cat.categories) + rows[name].cat.codes
    return rows.assign(key=key * len(MARK_ROLES) + rows["sitting"])


def _resolve_course_names(rows: pd.DataFrame) -> pd.Series[str]:
    """Give a course that one file only named the code that another file gave the same student."""
    courses = rows["course"].copy()
    names = rows["course_name"].cat.set_categories(courses.cat.categories)
    lacks_code = names.cat.codes == courses.cat.codes
    if lacks_code.all() or not lacks_code.any():
        return courses
    # Two codes may share a name, so a match in the same term takes precedence.
    for columns in (["student_id", "course_name"], ["student_id", "course_name", "term"]):
        coded = rows.loc[~lacks_code, [*columns, "course"]].drop_duplicates(columns)
        matches = rows.loc[lacks_code, columns].reset_index().merge(coded)
        courses.loc[matches["index"]] = matches["course"].to_numpy()
    return courses


def _select_current(rows: pd.DataFrame) -> pd.DataFrame:
    is_latest = rows["batch"] == rows.groupby("key", sort=False)["batch"].transform("max")
    return rows[is_latest & (rows["outcome"] != REMOVED)].reset_index(drop=True)


def _hash_by_key(rows: pd.DataFrame) -> pd.Series[int]:
    """Return, for each key, a hash of its rows' values that does not depend on their order."""
    return hash_pandas_object(rows[_VALUE_COLUMNS], index=False).groupby(rows["key"]).sum()
