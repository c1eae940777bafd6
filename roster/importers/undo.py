"""Undoing an upload of staff, students or classes."""

from itertools import batched

from django.db.models import F, Model

from core.campus.bulk import MAX_QUERY_PARAMETERS, delete_unreferenced
from core.campus.models import AccountState, Course, Role, RoleGrant, User
from core.campus.queries import get_current_user_pks
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.models import Upload, UploadStatus
from roster.importers.bulk import (
    BULK_TABLES,
    CLASSES,
    COLLEGES,
    STAFF,
    STUDENTS,
    BulkTable,
    Row,
)
from roster.importers.changeset import (
    RowChange,
    UndoData,
    get_confirmed_pks,
    get_listed_pks,
    get_row_changes,
    hash_row,
)
from roster.permissions import OFFICE_ONLY_STAFF_FIELDS

_MAX_LISTED_NAMES = 10
_DEFAULT_ROLES = {Role.TEACHER, Role.COUNSELLOR}
"""The roles that a file gives to new people whoever uploads it."""

_LATER_UPLOAD = N_("The later upload of %(file)s lists some of the same rows. Undo that one first.")
_CHANGED_SINCE = N_("These have been changed since, so nothing was undone: %(names)s.")
_KEPT = N_("Kept, because other data or a password now belongs to them: %(names)s.")
_STUDENTS_KEPT = N_("Students who are kept, because marks or mail now belong to them: %(count)s.")


def undo_upload(upload: Upload) -> list[TranslatableText]:
    """Restore what `upload` overwrote and delete what it created. Return notes on what is kept.

    Raises `InputError` if a later upload or edit depends on its rows.
    """
    _check_no_later_upload(upload)
    written_tables = [
        (table, changes, table.read_rows())
        for table in reversed(BULK_TABLES)
        if (changes := get_row_changes(upload.undo_data, table))
    ]
    for table, changes, rows in written_tables:
        edited = [
            pk for pk, row_hash, _ in changes if pk in rows and hash_row(rows[pk]) != row_hash
        ]
        if edited:
            raise InputError([Problem(_list_names(_CHANGED_SINCE, table, edited))])
    for table in (STUDENTS, CLASSES):
        table.set_confirmed(get_confirmed_pks(upload.undo_data, table), False)
    notes = []
    for table, changes, rows in written_tables:
        _restore_old_values(table, changes, rows)
        if table is STAFF:
            _keep_needed_roles(upload, rows)
        created = {change.pk for change in changes if change.old_values is None} & rows.keys()
        if kept := _delete_created_rows(table, created):
            notes.append(_describe_kept_rows(table, kept))
    _revoke_staff_numbers(upload)
    return notes


def is_within_college(upload: Upload, college_id: int) -> bool:
    """Return True if undoing `upload` changes only what the staff of this college may change."""
    if get_row_changes(upload.undo_data, COLLEGES):
        return False
    course_colleges = dict(Course.objects.values_list("pk", "college_id"))
    for table in BULK_TABLES:
        if not (written_pks := _get_written_pks(upload.undo_data, table)):
            continue
        rows = table.read_rows()
        changes = {change.pk: change for change in get_row_changes(upload.undo_data, table)}
        for pk in written_pks & rows.keys():
            row, old_values = rows[pk], changes[pk].old_values if pk in changes else {}
            row_college = (
                course_colleges[row["course_id"]] if table is CLASSES else row["college_id"]
            )
            # A teacher or counsellor whom the upload created belongs to no other college.
            is_own_new_person = table is STAFF and old_values is None and row_college is None
            if row_college != college_id and not is_own_new_person:
                return False
            if _needs_office(table, row, old_values):
                return False
    return True


def _needs_office(table: BulkTable, row: Row, old_values: Row | None) -> bool:
    """Return True if only the office could have made this change, as a former member may have."""
    if old_values is None:
        return table is STAFF and bool(row["email"] or set(row["roles"]) - _DEFAULT_ROLES)
    if table is STAFF and not old_values.keys().isdisjoint(OFFICE_ONLY_STAFF_FIELDS):
        return True
    was_claimed = table is STUDENTS and old_values.get("college_id") is None
    return "college_id" in old_values and not was_claimed


def _get_written_pks(undo_data: UndoData, table: BulkTable) -> set[int]:
    changed_pks = {change.pk for change in get_row_changes(undo_data, table)}
    return changed_pks.union(get_confirmed_pks(undo_data, table))


def _check_no_later_upload(upload: Upload) -> None:
    # A later file that repeats a row changes nothing in it, but still relies on it.
    [table] = (table for table in BULK_TABLES if table.name == upload.kind)
    written_pks = _get_written_pks(upload.undo_data, table)
    later = Upload.objects.filter(kind=upload.kind, status=UploadStatus.STORED, pk__gt=upload.pk)
    for file_name, undo_data in later.values_list("file_name", "undo_data").iterator(chunk_size=1):
        if not written_pks.isdisjoint(get_listed_pks(undo_data, table)):
            raise InputError([Problem(TranslatableText(_LATER_UPLOAD, {"file": file_name}))])


def _restore_old_values(table: BulkTable, changes: list[RowChange], rows: dict[int, Row]) -> None:
    restored = [rows[pk] | old_values for pk, _, old_values in changes if old_values and pk in rows]
    # A former college, counsellor or teacher may have been deleted or merged since.
    for name, field in table.model_fields.items():
        if field.is_relation:
            current_pks = _get_current_pks(field.related_model)
            for row in restored:
                row[name] = current_pks.get(row[name])
    if table is CLASSES:
        current_pks = _get_current_pks(User)
        for row in restored:
            row["teachers"] = {current_pks[pk] for pk in row["teachers"] if pk in current_pks}
    table.write_rows(restored)


def _keep_needed_roles(upload: Upload, rows: dict[int, Row]) -> None:
    """Give back the role in `rows` that a later file of classes or students relies on."""
    later = Upload.objects.filter(status=UploadStatus.STORED, pk__gt=upload.pk)
    changed_pks = {change.pk for change in get_row_changes(upload.undo_data, STAFF)} & rows.keys()
    for table, role in ((CLASSES, Role.TEACHER), (STUDENTS, Role.COUNSELLOR)):
        listed = later.filter(kind=table.name).values_list("undo_data__staff__named", flat=True)
        pks = changed_pks.intersection(pk for named in listed for pk in named or ())
        grants = [RoleGrant(user_id=pk, role=role) for pk in pks if role in rows[pk]["roles"]]
        RoleGrant.objects.bulk_create(grants, ignore_conflicts=True)


def _revoke_staff_numbers(upload: Upload) -> None:
    """Make the users whom `upload` numbered known by name again, unless their number is in use."""
    if Upload.objects.filter(status=UploadStatus.STORED, pk__gt=upload.pk).exists():
        return  # a later file may have referred to them by number
    pending = User.objects.filter(account_state=AccountState.PENDING)
    revertible = pending.exclude(name="").exclude(name__in=User.objects.values("username"))
    for pk, number in upload.undo_data.get("numbered", []):
        revertible.filter(pk=pk, username=number).update(username=F("name"))


def _get_current_pks(model: type[Model]) -> dict[int, int]:
    """Map each stored primary key to itself, or to that of the user whom it was merged into."""
    if model is User:
        return get_current_user_pks()
    return {pk: pk for pk in model._default_manager.values_list("pk", flat=True)}


def _delete_created_rows(table: BulkTable, pks: set[int]) -> list[int]:
    """Delete those of `pks` that nothing refers to, and return the others."""
    deleted = []
    for batch in batched(pks, MAX_QUERY_PARAMETERS, strict=False):
        deleted += delete_unreferenced(table.model._default_manager.filter(pk__in=batch))
    kept = sorted(pks.difference(deleted))
    if table is STAFF:
        # Their classes and students need the default roles. Any other came only from the file.
        for batch in batched(kept, MAX_QUERY_PARAMETERS, strict=False):
            RoleGrant.objects.filter(user__in=batch).exclude(role__in=_DEFAULT_ROLES).delete()
    return kept


def _list_names(text: str, table: BulkTable, pks: list[int]) -> TranslatableText:
    names = tuple(map(str, table.model._default_manager.filter(pk__in=pks[:_MAX_LISTED_NAMES])))
    if len(pks) > _MAX_LISTED_NAMES:
        names = (*names, f"… ({len(pks)})")
    return TranslatableText(text, {"names": names})


def _describe_kept_rows(table: BulkTable, pks: list[int]) -> TranslatableText:
    if table is STUDENTS:  # the note is stored, and would outlive their erasure
        return TranslatableText(_STUDENTS_KEPT, {"count": len(pks)})
    return _list_names(_KEPT, table, pks)
