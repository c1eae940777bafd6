"""Saving and deleting one record. The caller takes `lock_roster` before it reads the record."""

from collections.abc import Collection

from django.db.models import Model

from core.campus.models import AuditEvent, College, Course, Student, TeachingClass, Term, User
from core.campus.queries import filter_unreferenced
from core.campus.role_changes import audit_role_changes, diff_roles
from core.campus.signals import roster_changed, student_majors_changed, student_statuses_changed
from core.exceptions import InputError, Problem
from core.i18n import N_, TranslatableText
from roster.permissions import check_can_edit

_MODEL_LABELS: dict[type[Model], str] = {
    User: N_("Member of staff"),
    Student: N_("Student"),
    Course: N_("Course"),
    TeachingClass: N_("Class"),
    College: N_("College"),
    Term: N_("Term"),
}
_FIELDS_AFFECTING_RESULTS: dict[type[Model], set[str]] = {
    User: {"college"},
    Course: {"kind", "college"},
    TeachingClass: {"teachers", "enrolment"},
    College: {"name"},
}
_IN_USE = TranslatableText(N_("Other data refers to this, so it cannot be deleted."))


def save_record(
    record: Model,
    changed_fields: Collection[str],
    actor: User,
    *,
    roles: Collection[str] = (),
    teachers: Collection[User] = (),
) -> None:
    """Save and audit `record`, with `roles` for a user and `teachers` for a class."""
    check_can_edit(actor)
    is_new = record.pk is None
    record.save()
    if is_new:
        _audit_record(actor, N_("%(kind)s: added %(name)s."), record)
    elif changed_fields:
        _audit_record(actor, N_("%(kind)s: changed %(name)s."), record)
    if isinstance(record, User):
        audit_role_changes(actor, diff_roles(record.username, record.roles, roles))
        record.set_roles(roles)
    elif isinstance(record, TeachingClass):
        record.teachers.set(teachers)
    elif isinstance(record, Student) and "status" in changed_fields:
        student_statuses_changed.send(Student)
    if {"major", "entry_year"}.intersection(changed_fields):
        student_majors_changed.send(Student)
    if _FIELDS_AFFECTING_RESULTS.get(type(record), set()).intersection(changed_fields):
        roster_changed.send(type(record))


def can_delete(record: Model) -> bool:
    return filter_unreferenced(type(record)._default_manager.filter(pk=record.pk)).exists()


def delete_record(record: Model, actor: User) -> None:
    """Delete and audit `record`. Raises `InputError` if other data refers to it."""
    check_can_edit(actor)
    if not can_delete(record):
        raise InputError([Problem(_IN_USE)])
    _audit_record(actor, N_("%(kind)s: deleted %(name)s."), record)
    record.delete()
    if isinstance(record, TeachingClass):
        roster_changed.send(TeachingClass)


def get_audit_name(record: Model) -> str:
    if isinstance(record, Student):
        return f"#{record.pk}"  # the log outlives the erasure of a student
    return record.username if isinstance(record, User) else str(record)


def _audit_record(actor: User, text: str, record: Model) -> None:
    kind = TranslatableText(_MODEL_LABELS[type(record)])
    AuditEvent.record(actor, text, kind=kind, name=get_audit_name(record))
