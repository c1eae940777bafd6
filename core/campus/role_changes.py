"""Describing changes of role, for the audit log and for an upload's preview."""

from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

from django.utils import translation

from core.campus.models import AuditEvent, Role, User
from core.i18n import N_, TranslatableText

_AUDIT_TEXTS = {
    True: N_("Gave %(person)s the role “%(role)s”."),
    False: N_("Took the role “%(role)s” from %(person)s."),
}
_SUMMARY_TEXTS = {
    True: N_("People who gain the role “%(role)s”: %(count)s."),
    False: N_("People who lose the role “%(role)s”: %(count)s."),
}


class RoleChange(NamedTuple):
    username: str
    role: str
    gained: bool


def diff_roles(username: str, old: Collection[str], new: Collection[str]) -> list[RoleChange]:
    return [RoleChange(username, role, role in new) for role in sorted({*old} ^ {*new})]


def audit_role_changes(actor: User | None, changes: Iterable[RoleChange]) -> None:
    labels = _get_role_labels()
    actions = (
        TranslatableText(_AUDIT_TEXTS[gained], {"person": username, "role": labels[role]})
        for username, role, gained in changes
    )
    AuditEvent.objects.bulk_create(AuditEvent.build_event(actor, action) for action in actions)


def summarize_role_changes(changes: Iterable[RoleChange]) -> list[TranslatableText]:
    labels = _get_role_labels()
    counts = Counter((change.role, change.gained) for change in changes)
    return [
        TranslatableText(_SUMMARY_TEXTS[gained], {"role": labels[role], "count": count})
        for (role, gained), count in sorted(counts.items())
    ]


def _get_role_labels() -> dict[str, TranslatableText]:
    with translation.override(None):  # stored messages are translated when they are read
        return {role.value: TranslatableText(str(role.label)) for role in Role}
