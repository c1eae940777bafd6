"""Who may upload, undo and remove files."""

from typing import Any

from core.campus.models import User
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from core.uploads.importers import IMPORTERS, Importer, build_undo_scope_error
from core.uploads.models import Upload


def get_allowed_importers(user: User) -> dict[str, Importer[Any]]:
    return {
        kind: importer
        for kind, importer in IMPORTERS.items()
        if user.is_active and user.has_role(*importer.roles)
    }


def check_can_upload(user: User, kind: str) -> None:
    if kind not in get_allowed_importers(user):
        message = TranslatableText(N_("You may no longer upload this kind of file."))
        raise InputError([Problem(message)])


def check_can_undo(user: User, upload: Upload) -> None:
    importer = get_allowed_importers(user).get(upload.kind)
    if importer is None or not (user.is_office or upload.owner_id == user.pk):
        raise build_undo_scope_error()
    importer.check_undo_permission(upload, user)


def can_remove_pending_files(user: User) -> bool:
    return user.is_office
