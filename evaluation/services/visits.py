"""Logging a classroom visit, deleting one, and the teacher's reply to its advice."""

import datetime
from dataclasses import asdict, dataclass

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.locks import acquire_advisory_lock
from core.campus.models import AuditEvent, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation import emails, permissions
from evaluation.models import Observation, SchemeAssignment
from evaluation.services import observations, rounds


@dataclass(frozen=True, kw_only=True)
class VisitRecord:
    """What an observer enters. Each field is stored in the `Observation` field of its name."""

    date: datetime.date
    teaching_class_id: int | None = None
    first_period: int | None = None
    last_period: int | None = None
    room: str = ""
    expected_count: int | None = None
    present_count: int | None = None
    advice: str = ""
    points: dict[str, float] | None = None


@transaction.atomic
def save_visit(
    visit: Observation,
    record: VisitRecord,
    user: User,
    assignment: SchemeAssignment | None = None,
    grade: str = "",
) -> Observation:
    """Store `record` in `visit`, which is unsaved for an unannounced one, and return the row.

    The points count for `assignment`, one of `get_scoring_options`. A repeated submission returns
    the stored visit unchanged. An unannounced visit completes a matching assigned one.
    """
    permissions.check_can_log_visit(user, visit, record.teaching_class_id)
    _lock_observer(user.pk)
    duplicate = _find_overlapping_visit(visit, record)
    if duplicate and visit.answered is None and _has_record(duplicate, record):
        return duplicate
    if duplicate:
        text = _(
            "You have already logged this lesson. To change it, open it under Visits. "
            "For another lesson on that day, give each its periods."
        )
        raise ActionNotAllowedError(text)
    assignment = _lock_scoring_option(assignment, user) if assignment and record.points else None
    if visit.pk is None:
        visit = _find_assigned_visit(visit, record, assignment) or visit
    if visit.pk is not None:
        visit = _lock_open_visit(visit)
    if visit.reply and record.advice != visit.advice:
        raise ActionNotAllowedError(_("The teacher has replied, so the advice cannot be changed."))
    changed_rounds = {item.round for item in (visit.assignment, assignment) if item}
    if record.advice != visit.advice:
        visit.is_advice_read = False
        if record.advice:
            emails.announce_advice(visit.teacher)
    for name, value in asdict(record).items():
        setattr(visit, name, value)
    visit.assignment, visit.answered = assignment, timezone.now()
    visit.points = record.points if assignment else None
    visit.save()
    observations.replace_overall_grade(visit, grade)
    action = N_("Logged a visit to %(teacher)s in %(term)s.")
    AuditEvent.record_hidden_from(visit.teacher, user, action, term=visit.term.code)
    for round_ in changed_rounds:
        rounds.mark_round_changed(round_)
    return visit


@transaction.atomic
def delete_visit(visit: Observation, user: User) -> None:
    """Delete `visit` with its score, advice and reply."""
    _lock_observer(visit.rater_id)
    if visit.assignment:
        rounds.lock_round(visit.assignment.round)
    visit = _reload_visit(visit)
    permissions.check_can_delete_visit(user, visit)
    visit.delete()
    action = N_("Deleted a visit to %(teacher)s in %(term)s.")
    AuditEvent.record_hidden_from(visit.teacher, user, action, term=visit.term.code)
    if visit.assignment:
        rounds.mark_round_changed(visit.assignment.round)


@transaction.atomic
def save_reply(visit: Observation, reply: str, user: User) -> None:
    """Store or replace the teacher's reply, and notify the observer if it differs."""
    _lock_observer(visit.rater_id)
    visit = _reload_visit(visit)
    permissions.check_can_reply(user, visit)
    if reply != visit.reply:
        visit.reply, visit.replied, visit.is_advice_read = reply, timezone.now(), True
        visit.save(update_fields=["reply", "replied", "is_advice_read"])
        emails.announce_reply(visit.rater, user)


def erase_expired_visits(before: str) -> None:
    """Erase the texts of the visits in the terms whose code is lower than `before`.

    The rows stay, since a correction rescores the round from them and quotas count them.
    """
    expired = Observation.objects.filter_with_text().filter(term__code__lt=before)
    expired.update(advice="", reply="", replied=None, room="")


def _lock_observer(user_id: int) -> None:
    """Serialize the changes to one observer's visits, so that no lesson is inserted twice."""
    acquire_advisory_lock(f"visits.{user_id}")


def _find_overlapping_visit(visit: Observation, record: VisitRecord) -> Observation | None:
    """Return another logged visit to the same lesson. A visit without periods spans its day."""
    same_day = Observation.objects.filter_logged().filter(
        rater=visit.rater, teacher=visit.teacher, date=record.date
    )
    if record.first_period:
        overlaps = Q(first_period__lte=record.last_period, last_period__gte=record.first_period)
        same_day = same_day.filter(overlaps | Q(first_period=None))
    return same_day.exclude(pk=visit.pk).first()


def _has_record(visit: Observation, record: VisitRecord) -> bool:
    return all(getattr(visit, name) == value for name, value in asdict(record).items())


def _find_assigned_visit(
    visit: Observation, record: VisitRecord, assignment: SchemeAssignment | None
) -> Observation | None:
    """Return a pending visit whose class, date and source are unset or equal to the given ones."""
    pending = Observation.objects.filter_pending().filter(
        Q(teaching_class=None) | Q(teaching_class=record.teaching_class_id),
        Q(date=None) | Q(date=record.date),
        Q(assignment=None) | Q(assignment=assignment),
        term=visit.term,
        rater=visit.rater,
        teacher=visit.teacher,
    )
    return pending.order_by("pk").first()


def _lock_scoring_option(option: SchemeAssignment, user: User) -> SchemeAssignment:
    """Return the stored assignment for `option`, after opening the term's round if it has none."""
    permissions.check_can_score_visit(user, option.source)
    if option.pk is None:
        round_ = rounds.open_round(option.round.term.code)
        stored = round_.assignments.filter(source=option.source, version=option.version).first()
        if stored is None:
            text = _("The round's scheme has just changed. Open the page again.")
            raise ActionNotAllowedError(text)
        option = stored
    observations.lock_open_assignment(option)
    return option


def _lock_open_visit(visit: Observation) -> Observation:
    if visit.assignment:
        rounds.lock_round(visit.assignment.round)
    visit = _reload_visit(visit)
    if visit.is_closed:
        raise ActionNotAllowedError(_("This round is published, so it takes no more observations."))
    return visit


def _reload_visit(visit: Observation) -> Observation:
    if current := Observation.objects.select_for_update().filter(pk=visit.pk).first():
        return current
    raise ActionNotAllowedError(
        _("This request was withdrawn or has closed, so nothing was saved.")
    )
