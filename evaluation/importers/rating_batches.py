"""Storing a file's responses, in addition to or in place of those that its classes have."""

from collections.abc import Sequence
from typing import Any

from core.campus.bulk import insert_rows
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.calculation.rating_sets import EncodedRatings
from evaluation.importers.overlap import RatingOverlap
from evaluation.importers.scheme_selection import get_source
from evaluation.importers.teachers import (
    OWN_RESULT,
    TeacherMatch,
    describe_examples,
    format_row_label,
    reject_rows,
)
from evaluation.models import ClassRatings, Comment, RatingBatch, RatingSource, SchemeAssignment
from evaluation.services.comment_copies import get_reviews

REPLACE, ADD = "replace", "add"

_AMBIGUOUS_CLASS = TranslatableText(
    N_(
        "This teacher has ratings from a file with other columns for course and class, so "
        "responses could be counted twice. Give this file the same columns, or undo that "
        "upload first."
    )
)
_PROTECTED_TEACHER = TranslatableText(
    N_("This class has ratings under another teacher, whose result you may not change.")
)
_CO_TEACHING_REMEDY = TranslatableText(
    N_(
        "If both teach the class, choose “Add to them” (--add on the command line), or list both "
        "for it in the roster of classes."
    )
)
_REASSIGNED_CLASSES = N_(
    "Classes that this file gives to another teacher: %(count)s, such as %(names)s. "
    "The former teacher's ratings in them no longer count."
)
_CO_TAUGHT_CLASSES = N_(
    "Classes in which another teacher keeps their ratings, as a co-teacher: %(count)s, "
    "such as %(names)s."
)


def is_source_upload(upload: Upload) -> bool:
    """Return whether `upload` is from a source other than students.

    Two visits often give a teacher the same score, so only the user can identify a repeated one.
    """
    return get_source(upload.options) != RatingSource.STUDENT


def has_new_ratings(overlap: RatingOverlap, class_count: int, upload: Upload) -> bool:
    """Return whether a file of `class_count` classes has anything to store in the chosen mode."""
    if is_source_upload(upload) and (mode := upload.options.get("mode")):
        return mode == ADD or len(overlap.identical) < class_count
    return len(overlap.already_stored) < class_count


def offer_adding_visits(upload: Upload, result: ImportResult) -> None:
    """Offer the modes, with a note, for a source's file that only repeats stored scores."""
    if is_source_upload(upload):
        result.overlaps = True
        text = N_(
            "These scores equal the stored ones, so none is added. Choose “Add to them” (--add on "
            "the command line) for further visits with the same scores."
        )
        result.notes.append(TranslatableText(text))


def check_overlap(
    overlap: RatingOverlap, match: TeacherMatch, upload: Upload, result: ImportResult
) -> None:
    """Raise `InputError` if the file cannot be stored in the chosen mode by this owner."""
    mode, is_source = _get_mode(upload), is_source_upload(upload)
    conflicts = overlap.matched.keys() - (set() if is_source else overlap.identical)
    # `upload.overlaps` makes the preview offer the modes even if the file is refused below.
    result.overlaps = upload.overlaps = bool(conflicts or overlap.reassigned)
    reject_rows((match.rows[index] for index in sorted(overlap.ambiguous)), _AMBIGUOUS_CLASS)
    unchanged = _get_repeated(overlap, upload) if mode == ADD else overlap.identical
    own_indexes = [index for index in _get_own_indexes(match, upload) if index not in unchanged]
    reject_rows((match.rows[index] for index in own_indexes), OWN_RESULT)
    changed = overlap.matched.keys() - unchanged
    if is_source and conflicts and not upload.options.get("mode"):
        raise _build_mode_error(
            N_("Teachers who already have scores from this source: %(count)s."),
            N_(
                "Choose “Add to them” for further visits, or “Replace them” for corrected scores, "
                "and preview again."
            )
            if upload.owner
            else N_("Give --replace or --add."),
            count=len(conflicts),
        )
    if not mode and (count := len(changed | overlap.reassigned.keys())):
        message = N_("Classes that already have other ratings: %(count)s.")
        raise _build_mode_error(message, N_("Give --replace or --add."), count=count)
    if mode == REPLACE:
        _check_reassignment_scope(overlap, match, upload)
    elif changed and not overlap.can_add:
        message = N_(
            "Class means, and responses of different schemes, cannot be added to one another."
        )
        raise _build_mode_error(message, N_("Replace them instead."))
    elif changed and overlap.is_cumulative and not is_source:
        raise _build_mode_error(
            N_(
                "The file contains the responses that are stored, so adding would count them twice."
            ),
            N_("Replace them instead, or first undo the upload that this file continues."),
        )


def store_batch(
    ratings: EncodedRatings,
    match: TeacherMatch,
    teacher_ids: Sequence[int],
    overlap: RatingOverlap,
    assignment: SchemeAssignment,
    upload: Upload,
    result: ImportResult,
) -> None:
    """Store the classes of `ratings` as a new batch. `check_overlap` must have passed."""
    mode = _get_mode(upload)
    repeated = _get_repeated(overlap, upload)
    skipped = repeated.union(_get_own_indexes(match, upload))
    indexes = [index for index in range(len(teacher_ids)) if index not in skipped]
    batch = RatingBatch.objects.create(
        upload=upload,
        assignment=assignment,
        leaves=[leaf.key for leaf in assignment.version.tree.leaves],
        options=ratings.options,
        replaces=mode != ADD,
    )
    rows = [
        {
            "batch_id": batch.pk,
            "teacher_id": teacher_ids[index],
            "course": ratings.keys[index][0],
            "course_name": ratings.course_names[index],
            "class_name": ratings.keys[index][1],
            "course_type": ratings.course_types.get(index, ""),
            "response_count": ratings.response_counts[index],
            "answers": ratings.answers[index],
        }
        for index in indexes
    ]
    insert_rows(ClassRatings, rows)
    pks = batch.classes.order_by("pk").values_list("pk", flat=True)
    comment_count = _store_comments(
        ratings, teacher_ids, dict(zip(indexes, pks, strict=True)), assignment
    )
    if batch.replaces:
        insert_rows(ClassRatings, _build_tombstones(overlap, batch))

    counts = {
        "forms": sum(ratings.response_counts[index] for index in indexes),
        "classes": len(indexes),
        "teachers": len({teacher_ids[index] for index in indexes}),
    }
    text = N_("Responses: %(forms)s, in classes: %(classes)s, of teachers: %(teachers)s.")
    if is_source_upload(upload):
        text = N_("Scores: %(forms)s, of teachers: %(teachers)s.")
    result.changes.append(TranslatableText(text, counts))
    if comment_count:
        result.changes.append(
            TranslatableText(N_("Comments: %(count)s."), {"count": comment_count})
        )
    _describe_overlap(overlap, match, upload, result)


def _get_mode(upload: Upload) -> str:
    """Return REPLACE, ADD, or "" for a command with neither option. A page preselects REPLACE."""
    return str(upload.options.get("mode") or (REPLACE if upload.owner else ""))


def _get_repeated(overlap: RatingOverlap, upload: Upload) -> set[int]:
    """Return the indexes of the classes whose students' responses adding would count twice."""
    skips_repeats = _get_mode(upload) == ADD and not is_source_upload(upload)
    return overlap.already_stored if skips_repeats else set()


def _get_own_indexes(match: TeacherMatch, upload: Upload) -> list[int]:
    if upload.owner_id is None:
        return []
    return [index for index, pk in enumerate(match.teacher_ids) if pk == upload.owner_id]


def _build_mode_error(message: str, remedy: str, **params: int) -> InputError:
    return InputError([Problem(TranslatableText(message, params), TranslatableText(remedy))])


def _check_reassignment_scope(overlap: RatingOverlap, match: TeacherMatch, upload: Upload) -> None:
    protected_rows = [
        match.rows[index]
        for index, stored_rows in overlap.reassigned.items()
        if not all(
            permissions.can_change_ratings(upload.owner, stored.teacher_id, stored.college_id)
            for stored in stored_rows
        )
    ]
    if protected_rows:
        raise InputError(
            Problem(
                _PROTECTED_TEACHER, _CO_TEACHING_REMEDY, row.sheet, row.cell, format_row_label(row)
            )
            for row in protected_rows
        )


def _build_tombstones(overlap: RatingOverlap, batch: RatingBatch) -> list[dict[str, Any]]:
    keys = {(row.teacher_id, *row.key) for rows in overlap.reassigned.values() for row in rows}
    return [
        {
            "batch_id": batch.pk,
            "teacher_id": teacher_id,
            "course": course,
            "class_name": class_name,
            "response_count": 0,
            "answers": b"",
        }
        for teacher_id, course, class_name in sorted(keys)
    ]


def _store_comments(
    ratings: EncodedRatings,
    teacher_ids: Sequence[int],
    pks_by_index: dict[int, int],
    assignment: SchemeAssignment,
) -> int:
    """Insert the comments of the stored classes, and return their number.

    A review applies to a text about a teacher in a round, so each comment inherits that of
    any earlier copy, even one in a replaced batch or another class.
    """
    if not ratings.comments:
        return 0
    reviews = get_reviews(assignment.round_id, set(teacher_ids))
    rows = [
        {
            "ratings_id": pks_by_index[index],
            "text": text,
            **reviews.get((teacher_ids[index], text), {}),
        }
        for index, text in ratings.comments
        if index in pks_by_index
    ]
    insert_rows(Comment, rows)
    return len(rows)


def _describe_overlap(
    overlap: RatingOverlap, match: TeacherMatch, upload: Upload, result: ImportResult
) -> None:
    mode, repeated = _get_mode(upload), _get_repeated(overlap, upload)
    affected_rows = (*overlap.matched.values(), *overlap.reassigned.values())
    result.record_change("ratings", [row.pk for rows in affected_rows for row in rows])
    if count := len(overlap.matched.keys() - (repeated if mode == ADD else overlap.identical)):
        text = (
            N_("Classes whose stored responses these are added to: %(count)s.")
            if mode == ADD
            else N_("Classes whose stored responses these replace: %(count)s.")
        )
        result.changes.append(TranslatableText(text, {"count": count}))
    if repeated:
        text = N_("Classes left out because just these responses are stored already: %(count)s.")
        result.notes.append(TranslatableText(text, {"count": len(repeated)}))
    if mode == ADD and overlap.is_cumulative and is_source_upload(upload):
        text = N_(
            "The file repeats stored scores. If they are the same visits, adding counts them twice."
        )
        result.notes.append(TranslatableText(text))
    separator = " + " if mode == ADD else " → "
    examples = [
        f"{' '.join(row.key)} ({row.teacher_number}{separator}{match.numbers[index]})"
        for index, (row, *_others) in overlap.reassigned.items()
    ]
    if mode == ADD:
        result.notes += describe_examples(_CO_TAUGHT_CLASSES, examples)
    elif examples:
        result.changes += describe_examples(_REASSIGNED_CLASSES, examples)
        result.expectations.append(_CO_TEACHING_REMEDY)
