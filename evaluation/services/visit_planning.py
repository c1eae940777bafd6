"""Assigning visits to observers, setting their quotas, and reminding them."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product
from typing import NamedTuple

from django.db import transaction
from django.utils import timezone

from core.campus.locks import acquire_advisory_lock
from core.campus.models import AuditEvent, Term, User
from core.i18n import N_
from core.outbox.services.staff import NotifyResult
from evaluation import emails, permissions
from evaluation.models import ArchivedVisitQuota, Observation, VisitQuota
from evaluation.queries.visit_progress import (
    IS_BELOW_QUOTA,
    annotate_quota_progress,
    get_live_quotas,
)


class AssignedVisits(NamedTuple):
    created: list[Observation]
    existing_ids: list[int]
    """The stored visits that matched one of the given ones."""


@transaction.atomic
def assign_visit(visit: Observation, user: User) -> NotifyResult | None:
    """Store the unsaved `visit` and notify its observer. Return None if it is assigned already."""
    if not store_assigned_visits(visit.term, [visit], user).created:
        return None
    action = N_("Arranged a visit to %(teacher)s in %(term)s.")
    AuditEvent.record_hidden_from(visit.teacher, user, action, term=visit.term.code)
    return emails.send_visit_assignments([visit.rater])


def store_assigned_visits(
    term: Term, visits: Sequence[Observation], user: User | None
) -> AssignedVisits:
    """Store those of the unsaved `visits` that `term` does not have yet.

    A visit with a date is new unless that lesson is pending or logged. One without a date is new
    unless its observer has a pending visit to that teacher and class.
    """
    for visit in visits:
        permissions.check_can_assign_visit(user, visit.teacher)
    acquire_advisory_lock("visit-assignments")
    stored_ids = _index_stored_visits(term)
    new_visits: dict[tuple[object, ...], Observation] = {}
    existing_ids = []
    for visit in visits:
        visit.planned_date, visit.planned_period = visit.date, visit.first_period
        lesson = visit.teaching_class_id, visit.date, visit.first_period
        if (key := (visit.rater_id, visit.teacher_id, *lesson)) in stored_ids:
            existing_ids.append(stored_ids[key])
        else:
            new_visits.setdefault(key, visit)
    return AssignedVisits(Observation.objects.bulk_create(new_visits.values()), existing_ids)


def _index_stored_visits(term: Term) -> dict[tuple[object, ...], int]:
    """Map each (observer, teacher, class, date, first period) that `term` has to its visit's id.

    A logged visit also matches its planned lesson, and one with a blank class or period.
    """
    stored = Observation.objects.filter(term=term).exclude_closed_requests()
    fields = ("rater", "teacher", "teaching_class", "date", "first_period")
    ids = {row[1:]: row[0] for row in stored.filter(answered=None).values_list("pk", *fields)}
    logged = stored.filter_logged().values_list("pk", *fields, "planned_date", "planned_period")
    for pk, rater_id, teacher_id, class_id, date, period, planned_date, planned_period in logged:
        lessons = {(date, period), (date, None), (planned_date, planned_period)}
        for lesson, matched_class_id in product(lessons, {class_id, None}):
            if lesson[0]:
                ids[rater_id, teacher_id, matched_class_id, *lesson] = pk
    return ids


@transaction.atomic
def remind_observers(term: Term, observers: Iterable[User], user: User) -> NotifyResult:
    """Email those of `observers` who are in the scope of `user` and below their quota."""
    permissions.check_manager(user)
    in_scope = User.objects.filter(user.get_scope_filter("college"))
    below_quota = annotate_quota_progress(in_scope, term).filter(IS_BELOW_QUOTA)
    ids = {observer.pk for observer in observers}
    recipients = [observer for observer in below_quota if observer.pk in ids]
    result = emails.send_quota_reminders(term, recipients)
    if result.mailed:
        action = N_("Reminded observers of their visits in %(term)s: %(count)s.")
        AuditEvent.record(user, action, term=term.code, count=len(result.mailed))
    return result


@transaction.atomic
def save_quota(quota: VisitQuota, user: User) -> None:
    permissions.check_office(user)
    archive_quotas()
    quota.save()
    _audit_quota_change(quota, user)


@transaction.atomic
def set_quota_members(quota: VisitQuota, members: Collection[User], user: User) -> None:
    permissions.check_office(user)
    archive_quotas()
    quota.members.set(members)
    _audit_quota_change(quota, user)


@transaction.atomic
def delete_quota(quota: VisitQuota, user: User) -> None:
    permissions.check_office(user)
    archive_quotas()
    quota.delete()
    AuditEvent.record(user, N_("Deleted the visit quota “%(name)s”."), name=quota.name)


@transaction.atomic
def archive_quotas() -> None:
    """Copy the quotas of each ended term once, so that later edits and roles do not change it."""
    acquire_advisory_lock("visit-quotas")
    ended_terms = Term.objects.filter(ends__lt=timezone.localdate())
    for term in ended_terms.exclude(pk__in=ArchivedVisitQuota.objects.values("term")):
        for quota in get_live_quotas(term):
            archived = ArchivedVisitQuota.objects.create(
                term=term, name=quota.name, required_count=quota.required_count
            )
            archived.members.add(*quota.get_holder_ids().filter(user__is_active=True))


def _audit_quota_change(quota: VisitQuota, user: User) -> None:
    AuditEvent.record(user, N_("Set the visit quota “%(name)s”."), name=quota.name)
