"""Changing a class's teachers in the roster when a ratings file gives it to another teacher."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import batched

from core.campus.bulk import MAX_QUERY_PARAMETERS, insert_rows
from core.campus.models import TeachingClass, Term
from core.campus.queries import get_current_user_pks
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.importers import ImportResult
from core.uploads.models import Upload
from evaluation import permissions
from evaluation.importers.overlap import RatingOverlap
from evaluation.importers.teachers import describe_examples
from evaluation.models import ClassRatings

UNDO_KEY = "class_teachers"
"""In `Upload.undo_data`: [class id, old teacher ids, new teacher ids] for each changed class."""

_CHANGED_CLASSES = N_(
    "Classes whose teacher changes in the roster, and with it who can open their gradebook: "
    "%(count)s, such as %(names)s."
)
_LATER_UPLOAD = N_("The later upload of %(file)s lists some of the same rows. Undo that one first.")

_TeacherLink = TeachingClass.teachers.through


def replace_former_teachers(
    term: Term,
    overlap: RatingOverlap,
    upload: Upload,
    result: ImportResult,
) -> None:
    """Replace each former teacher in the roster's class, if that is in the owner's scope.

    Call it after the batch is stored. A teacher who still has ratings in the class stays.
    """
    if not overlap.reassigned:
        return
    classes = TeachingClass.objects.filter(term=term).order_by()
    class_ids = {
        (code, name): pk
        for pk, code, name, college_id in classes.values_list(
            "pk", "course__code", "name", "course__college"
        )
        if permissions.can_manage_college(upload.owner, college_id)
    }
    listed_ids = _load_teacher_ids(term)
    current = ClassRatings.objects.filter_current().filter(batch__assignment__round__term=term)
    rated = set(current.values_list("course", "class_name", "teacher"))
    file_teacher_ids = defaultdict(set)
    stored = current.filter(batch__upload=upload)
    for course, class_name, teacher_id in stored.values_list("course", "class_name", "teacher"):
        file_teacher_ids[course, class_name].add(teacher_id)
    changes, labels = [], []
    for rows in overlap.reassigned.values():
        key = rows[0].key
        old_ids = listed_ids[class_ids.get(key, 0)]
        former_ids = {row.teacher_id for row in rows if (*key, row.teacher_id) not in rated}
        if old_ids & former_ids:
            new_ids = (old_ids - former_ids) | file_teacher_ids[key]
            changes.append((class_ids[key], sorted(old_ids), sorted(new_ids)))
            labels.append(" ".join(key))
            result.record_change(UNDO_KEY, key, sorted(old_ids))
    if changes:
        _write_teacher_ids({pk: set(new_ids) for pk, _old_ids, new_ids in changes})
        result.undo_data[UNDO_KEY] = changes
        result.changes += describe_examples(_CHANGED_CLASSES, labels)


def restore_former_teachers(upload: Upload, term: Term) -> None:
    """Revert `replace_former_teachers` in the classes whose teachers have not changed since."""
    if changes := upload.undo_data.get(UNDO_KEY):
        current_pks, listed_ids = get_current_user_pks(), _load_teacher_ids(term)
        _write_teacher_ids(
            {
                class_id: {current_pks[pk] for pk in old_ids if pk in current_pks}
                for class_id, old_ids, new_ids in changes
                if listed_ids[class_id] == {current_pks.get(pk) for pk in new_ids}
            }
        )


def check_no_later_ratings(upload: Upload) -> None:
    """Raise `InputError` if a later upload rates a class that `upload` gave to another teacher.

    The undo would restore the former teacher's ratings beside those of the later upload.
    """
    tombstones = ClassRatings.objects.filter(batch__upload=upload, response_count=0)
    if not (tombstone := tombstones.select_related("batch__assignment").first()):
        return
    assignment = tombstone.batch.assignment
    later = (
        ClassRatings.objects.exclude_undone()
        .filter(
            batch__gt=tombstone.batch_id,
            batch__assignment__round=assignment.round_id,
            batch__assignment__source=assignment.source,
        )
        .order_by("-batch")
    )
    keys = set(tombstones.values_list("course", "class_name"))
    for *key, file_name in later.values_list("course", "class_name", "batch__upload__file_name"):
        if tuple(key) in keys:
            raise InputError([Problem(TranslatableText(_LATER_UPLOAD, {"file": file_name}))])


def _load_teacher_ids(term: Term) -> defaultdict[int, set[int]]:
    """Return the ids of the roster's teachers by class id."""
    teacher_ids = defaultdict(set)
    links = _TeacherLink.objects.filter(teachingclass__term=term)
    for class_id, teacher_id in links.values_list("teachingclass", "user"):
        teacher_ids[class_id].add(teacher_id)
    return teacher_ids


def _write_teacher_ids(teacher_ids: Mapping[int, set[int]]) -> None:
    for class_ids in batched(teacher_ids, MAX_QUERY_PARAMETERS, strict=False):
        _TeacherLink.objects.filter(teachingclass__in=class_ids).delete()
    insert_rows(
        _TeacherLink,
        [
            {"teachingclass_id": class_id, "user_id": teacher_id}
            for class_id, ids in teacher_ids.items()
            for teacher_id in ids
        ],
    )
