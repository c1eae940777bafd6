"""Merging a duplicate member of staff or student (`source`) into the record to keep (`target`).

Each merge is atomic. It raises `ActionNotAllowedError`, changing nothing, if it would give anybody
a role or if a row of `source` cannot be moved.
"""

import logging
from collections.abc import Collection

from django.db import IntegrityError, transaction
from django.db.models import Exists, Model, OuterRef
from django.utils.translation import gettext as _

from core.campus import signals
from core.campus.models import AuditEvent, Role, Student, User
from core.campus.queries import get_referring_fields
from core.campus.services import lock_roster
from core.campus.staff_numbers import format_retired_number
from core.exceptions import ActionNotAllowedError
from core.i18n import N_, join_list
from core.uploads.models import ColumnMapping, Upload, UploadStatus
from roster.permissions import check_can_edit, check_can_merge_staff
from roster.services.records import get_audit_name

MERGED_FIELDS: dict[type[Model], tuple[str, ...]] = {
    User: ("name", "email", "title", "college"),
    Student: (
        "name",
        "email",
        "cohort",
        "college",
        "counsellor",
        "parent_email",
        "status",
        "major",
        "entry_year",
        "parent_phone",
    ),
}

logger = logging.getLogger(__name__)


def merge_staff(
    source: User, target: User, actor: User, source_fields: Collection[str] = ()
) -> None:
    """Move everything of `source` to `target`, and retire `source`.

    `target` takes the value of `source` in its blank fields and in `source_fields`.
    """
    check_can_merge_staff(actor, source, target)
    with lock_roster():
        source, target = _lock_records(source, target)
        check_staff_mergeable(source, target)
        _copy_fields(source, target, source_fields)
        source.set_roles([])
        target.classes.add(*source.classes.all())
        source.classes.clear()
        _delete_superseded_column_mappings(source, target)
        _move_references(source, target, actor)
        _audit_merge(
            N_("Merged the member of staff %(source)s into %(target)s."), source, target, actor
        )
        source.username = format_retired_number(source)
        source.is_active, source.merged_into = False, target
        source.set_unusable_password()
        source.save()
        _send_merged(source, target, actor)


def merge_students(
    source: Student, target: Student, actor: User, source_fields: Collection[str] = ()
) -> None:
    """Move everything of `source` to `target`, and delete `source`.

    `target` takes the value of `source` in its blank fields and in `source_fields`.
    """
    check_can_edit(actor)
    with lock_roster():
        source, target = _lock_records(source, target)
        target.is_confirmed |= source.is_confirmed
        _copy_fields(source, target, source_fields)
        _move_references(source, target, actor)
        _update_undo_data(source, target)
        _audit_merge(N_("Merged the student %(source)s into %(target)s."), source, target, actor)
        Student.objects.filter(pk=source.pk).delete()
        _send_merged(source, target, actor)


def check_staff_mergeable(source: User, target: User) -> None:
    """Raise `ActionNotAllowedError` if the merge would drop an account or a role, or add a role."""
    numbers = {"source": source.username, "target": target.username}
    if source.merged_into_id or target.merged_into_id:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    if source.is_activated:
        text = _("%(source)s can sign in. Keep that record instead, or deactivate it first.")
        raise ActionNotAllowedError(text % numbers)
    if extra_roles := [str(role.label) for role in Role if role in source.roles - target.roles]:
        text = _(
            "%(source)s has roles that %(target)s lacks: %(roles)s. A merge gives nobody a role, "
            "so first give them to %(target)s or take them from %(source)s."
        )
        raise ActionNotAllowedError(text % (numbers | {"roles": join_list(extra_roles, _)}))


def _lock_records[M: (User, Student)](source: M, target: M) -> tuple[M, M]:
    """Lock both rows and return their current state."""
    if source.pk == target.pk:
        raise ActionNotAllowedError(_("Choose two different records."))
    records = type(source)._default_manager.select_for_update().in_bulk([source.pk, target.pk])
    if len(records) < 2:
        raise ActionNotAllowedError(_("Someone has already dealt with this."))
    return records[source.pk], records[target.pk]


def _copy_fields(source: Model, target: Model, source_fields: Collection[str]) -> None:
    for name in MERGED_FIELDS[type(source)]:
        value = getattr(source, name)
        if value and (name in source_fields or not getattr(target, name)):
            setattr(target, name, value)
    target.save()


def _delete_superseded_column_mappings(source: User, target: User) -> None:
    superseding = ColumnMapping.objects.filter(
        owner=target, kind=OuterRef("kind"), fingerprint=OuterRef("fingerprint")
    )
    ColumnMapping.objects.filter(Exists(superseding), owner=source).delete()


def _update_undo_data(source: Student, target: Student) -> None:
    """Rewrite the undo data of students files, whose format `importers.changeset` describes.

    The overwritten values of `source` are dropped, because erasing `target` would not find them.
    No undo deletes or unconfirms `target` any more, since it now stands for `source` too.
    """
    uploads = Upload.objects.filter(kind="students", status=UploadStatus.STORED)
    for upload in uploads.only("undo_data").iterator(chunk_size=1):
        changes = upload.undo_data.get("students", {})
        if {source.pk, target.pk}.isdisjoint(changes.get("named", [])):
            continue
        changes["named"] = [target.pk if pk == source.pk else pk for pk in changes["named"]]
        changes["entries"] = [
            [pk, row_hash, old_values]
            for pk, row_hash, old_values in changes["entries"]
            if pk != source.pk and (pk != target.pk or old_values is not None)
        ]
        if source.is_confirmed and target.pk in changes.get("confirmed", []):
            changes["confirmed"].remove(target.pk)
        upload.save(update_fields=["undo_data"])


def _move_references(source: Model, target: Model, actor: User) -> None:
    """Let the apps resolve their conflicts, then point every foreign key at `target`."""
    responses = signals.merging.send(type(source), source=source, target=target, actor=actor)
    skipped_models: set[object] = {
        model for _receiver, models in responses for model in models or ()
    }
    for field in get_referring_fields(type(source)):
        if field.model in skipped_models:
            continue
        try:
            with transaction.atomic():
                rows = field.model._base_manager.filter(**{field.name: source})
                rows.update(**{field.name: target})
        except IntegrityError as error:
            logger.warning("A merge was refused by a unique constraint on %s.", field)
            text = _("Both records have entries that cannot be combined, so nothing was merged.")
            raise ActionNotAllowedError(text) from error


def _audit_merge(text: str, source: Model, target: Model, actor: User) -> None:
    AuditEvent.record(actor, text, source=get_audit_name(source), target=get_audit_name(target))


def _send_merged(source: Model, target: Model, actor: User) -> None:
    signals.merged.send(type(source), source=source, target=target, actor=actor)
    if isinstance(source, User):
        signals.roster_changed.send(User)
