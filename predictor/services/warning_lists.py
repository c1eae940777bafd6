"""Bringing the stored credit warnings into line with the transcripts and the rule."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from django.db import transaction
from django.utils import timezone

from core.campus.bulk import MAX_QUERY_PARAMETERS, insert_rows, update_rows
from core.i18n import N_, TranslatableText
from core.outbox.models import Notification, NotificationStatus
from core.outbox.services.queueing import queue_notifications, withdraw_notifications
from predictor.emails.credit_warnings import build_warning_notifications
from predictor.models import CreditSettings, CreditWarning, lock_transcripts
from predictor.models import CreditWarningStatus as Status
from predictor.models.credit_warnings import CreditWarningQuerySet
from predictor.queries.transcripts import load_transcript
lazy from predictor.calculation.warning_lists import assess_students, describe_warnings

_ENDED = TranslatableText(N_("The credit warning ended before this was sent."))
_JSON_FIELDS = ("conditions", "courses")
_KEY_FIELDS = ("id", "student_id", "term", "level", "severity", "status")
_FIGURE_FIELDS = ("needs_parent_notice", "earned_credits", "failed_credits", "gpa", *_JSON_FIELDS)

type WarningFields = dict[str, Any]


@dataclass(frozen=True)
class WarningListResult:
    settings: CreditSettings
    """As they were before the transcripts were read."""
    due: dict[int, WarningFields]
    """The warning that each student's transcript calls for, by student id."""
    left_ids: set[int]
    """The students who have left, and get no new warning."""
    unplanned_ids: set[int]
    """The students who lack the planned credits that the rule needs."""


@dataclass
class _ListChanges:
    created: list[WarningFields] = field(default_factory=list)
    deleted_ids: list[int] = field(default_factory=list)
    lifted_ids: list[int] = field(default_factory=list)
    reinstated_ids: list[int] = field(default_factory=list)
    revised: dict[int, WarningFields] = field(default_factory=dict)


def compute_warning_list() -> WarningListResult:
    """Assess every student, without a lock. Raise InputError if the rule cannot be applied."""
    settings = CreditSettings.load()
    rule = settings.rule
    assessment = assess_students(load_transcript(), rule)
    students = assessment.students
    lacks_plan = students["planned_credits"].isna() & rule.uses_condition(
        "credits_behind_plan_over"
    )
    return WarningListResult(
        settings,
        describe_warnings(assessment, rule),
        set(students.index[students["has_left"]]),
        set(students.index[lacks_plan]),
    )


@transaction.atomic
def store_warning_list(result: WarningListResult) -> None:
    """Store `result`, unless an input has changed since. That change has queued another job."""
    lock_transcripts()
    settings = CreditSettings.load()
    if settings.revision != result.settings.revision:
        return
    severities = {level.name: rank for rank, level in enumerate(reversed(settings.rule.levels), 1)}
    stored, changes = _load_warnings(result.due), _ListChanges()
    for student_id in sorted(stored.keys() | result.due.keys()):
        rows, due = stored[student_id], result.due.get(student_id)
        is_issued = _plan_issued_warning(rows, due, severities, changes)
        if due and (
            is_issued or student_id in result.left_ids or _is_withheld(rows, due, settings)
        ):
            due = None
        proposal = next((row for row in rows if row["status"] == Status.PROPOSED), None)
        if proposal and due and due.items() <= proposal.items():
            continue
        changes.deleted_ids += [proposal["id"]] if proposal else []
        if due:
            encoded = {name: json.dumps(due[name]) for name in _JSON_FIELDS}
            changes.created.append(due | encoded | {"student_id": student_id})
    _write_changes(changes)
    settings.computed_revision, settings.computed = settings.revision, timezone.now()
    settings.unplanned_count = len(result.unplanned_ids - result.left_ids)
    settings.save()


def end_warnings(warning_ids: Iterable[int], status: Status) -> None:
    """Give the warnings the final `status`, and withdraw their unsent mail."""
    for warnings in _filter_in_batches(list(warning_ids)):
        warnings.update(status=status, ended=timezone.now())
        unsent = Notification.objects.filter(pk__in=warnings.values("notification"))
        withdraw_notifications(unsent, _ENDED)


def queue_warning_notifications(warnings: Iterable[CreditWarning]) -> None:
    """Queue a message to each student who has an address, and store it with their warning."""
    notifications = build_warning_notifications(warnings)
    queue_notifications(notifications.values())
    for pk, notification in notifications.items():
        update_rows(CreditWarning, {"id": pk}, {"notification_id": notification.pk})


def _load_warnings(due: dict[int, WarningFields]) -> defaultdict[int, list[WarningFields]]:
    """Return the warnings by student id. Only those with the due term and level have figures."""
    rows = {row["id"]: row for row in CreditWarning.objects.order_by("pk").values(*_KEY_FIELDS)}
    due_ids = [pk for pk, row in rows.items() if _is_same_warning(row, due.get(row["student_id"]))]
    for warnings in _filter_in_batches(due_ids):
        for figures in warnings.order_by().values("id", *_FIGURE_FIELDS):
            rows[figures["id"]] |= figures
    by_student = defaultdict(list)
    for row in rows.values():
        by_student[row["student_id"]].append(row)
    return by_student


def _plan_issued_warning(
    rows: list[WarningFields],
    due: WarningFields | None,
    severities: dict[str, int],
    changes: _ListChanges,
) -> bool:
    """Revise, lift or reinstate one student's warnings. Return True if `due` is then in force."""
    if in_force := next((row for row in rows if row["status"] == Status.CONFIRMED), None):
        if due and _is_same_warning(in_force, due):
            if not due.items() <= in_force.items():
                changes.revised[in_force["id"]] = due
            return True
        # A level that the rule has renamed keeps its rank.
        severity = severities.get(in_force["level"], min(in_force["severity"], len(severities)))
        # If its term is later than the student's last, the marks behind it were undone.
        if due and due["severity"] >= severity and due["term"] >= in_force["term"]:
            return False
        changes.lifted_ids.append(in_force["id"])
    # With any other figures, no college has confirmed `due`.
    ended_ids = [
        row["id"]
        for row in rows
        if row["status"] in (Status.LIFTED, Status.SUPERSEDED)
        and due
        and due.items() <= row.items()
    ]
    changes.reinstated_ids += ended_ids[-1:]
    return bool(ended_ids)


def _is_withheld(rows: list[WarningFields], due: WarningFields, settings: CreditSettings) -> bool:
    """Return True if the office has not requested the term's list, or a college dismissed `due`."""
    return due["term"] > settings.listed_term or any(
        row["status"] == Status.DISMISSED and _is_same_warning(row, due) for row in rows
    )


def _is_same_warning(row: WarningFields, due: WarningFields | None) -> bool:
    return due is not None and (row["term"], row["level"]) == (due["term"], due["level"])


def _write_changes(changes: _ListChanges) -> None:
    now = timezone.now()
    for warnings in _filter_in_batches(changes.deleted_ids):
        warnings.delete()
    end_warnings(changes.lifted_ids, Status.LIFTED)
    for pk, fields in changes.revised.items():
        update_rows(CreditWarning, {"id": pk}, fields | {"revised": now})
    for warnings in _filter_in_batches(changes.reinstated_ids):
        warnings.update(status=Status.CONFIRMED, ended=None, revised=now)
        unsent = warnings.filter(notification__status=NotificationStatus.WITHDRAWN, received=None)
        queue_warning_notifications(unsent.select_related("student"))
    insert_rows(CreditWarning, changes.created)


def _filter_in_batches(warning_ids: Collection[int]) -> Iterator[CreditWarningQuerySet]:
    for ids in batched(warning_ids, MAX_QUERY_PARAMETERS, strict=False):
        yield CreditWarning.objects.filter(pk__in=ids)
