"""Changing a course's alert rules, weights, column matches and teachers."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone, translation

from core.campus.models import AuditEvent, Course, User
from core.i18n import N_, TextParameter, TranslatableText
from predictor.calculation.marks import ColumnMatches
from predictor.models import (
    AlertMailMode,
    AlertRules,
    BackTest,
    ColumnMatch,
    GradebookSnapshot,
    UnverifiedClass,
    lock_course,
)
from predictor.permissions import check_can_manage_course
from predictor.services import invalidation
from predictor.tasks import forecast_course

_REASON_RULES_CHANGED = TranslatableText(N_("The alert rules have changed."))
# The form's labels cannot serve: a stored msgid must not contain a bare percent sign.
_SETTING_LABELS = {
    "mode": N_("Mail to students"),
    "wait_minutes": N_("Waiting time in minutes"),
    "pass_mark": N_("Pass mark"),
    "warn_below": N_("Warn below"),
    "encourage_above": N_("Encourage above"),
    "watch_from": N_("Watch from this chance of failing"),
    "exam_weight": N_("Exam's share of the course total"),
}


@transaction.atomic
def set_alert_rules(course: Course | None, values: Mapping[str, Any], user: User) -> None:
    """Save the rules of `course`, or the school's for None, and redo the forecasts they change."""
    check_can_manage_course(user, course)
    snapshots = GradebookSnapshot.objects.in_progress()
    if course:
        course_ids = {course.pk}
    else:
        snapshots = snapshots.filter(teaching_class__term__ends__gte=timezone.localdate())
        course_ids = set(snapshots.values_list("teaching_class__course", flat=True))
    for course_id in sorted(course_ids):
        lock_course(course_id)
    edited_id = course.pk if course else None
    old_settings = {pk: _get_effective_settings(pk) for pk in {*course_ids, edited_id}}
    AlertRules.objects.update_or_create(course=course, defaults=values)
    BackTest.objects.filter(**{"course": course} if course else {}).delete()
    for course_id in sorted(course_ids):
        if _get_effective_settings(course_id) != old_settings[course_id]:
            invalidation.invalidate_forecasts(
                snapshots.for_course(course_id), _REASON_RULES_CHANGED
            )
            forecast_course.enqueue(course_id=course_id)
    _record_rule_changes(course, old_settings[edited_id], _get_effective_settings(edited_id), user)


@transaction.atomic
def match_columns(course: Course, keys: list[str], matches: ColumnMatches, user: User) -> None:
    """Replace the matches of the columns in `keys`. Other columns keep theirs."""
    check_can_manage_course(user, course)
    lock_course(course.pk)
    old_matches = ColumnMatch.get_matches(course.pk)
    ColumnMatch.objects.filter(course=course, key__in=keys).delete()
    ColumnMatch.objects.bulk_create(
        ColumnMatch(course=course, key=key, matched_key=matched_key, name=name)
        for key, (matched_key, name) in matches.items()
    )
    if ColumnMatch.get_matches(course.pk) != old_matches:
        invalidation.invalidate_history(course.pk)
        forecast_course.enqueue(course_id=course.pk)
        AuditEvent.record(user, N_("Matched the columns of %(course)s."), course=str(course))


@transaction.atomic
def set_coursework_weights(
    course: Course,
    keys: Collection[str],
    weights: Mapping[str, float],
    grade_points: Mapping[str, float],
    user: User,
) -> None:
    """Replace the course's `grade_points`, and the weights of the columns in `keys`.

    Empty `weights` for some `keys` remove the weights of the other columns too.
    """
    check_can_manage_course(user, course)
    lock_course(course.pk)
    rules, _created = AlertRules.objects.get_or_create(course=course)
    new_weights = rules.coursework_weights | weights if weights or not keys else {}
    if new_weights != rules.coursework_weights:
        BackTest.objects.filter(course=course).delete()
        snapshots = GradebookSnapshot.objects.for_course(course.pk)
        invalidation.invalidate_forecasts(snapshots, _REASON_RULES_CHANGED)
        forecast_course.enqueue(course_id=course.pk)
        action = N_("Changed the coursework weights of %(course)s.")
        AuditEvent.record(user, action, course=str(course))
    if grade_points != rules.grade_points:
        action = N_("Changed what grades are worth in %(course)s.")
        AuditEvent.record(user, action, course=str(course))
    rules.coursework_weights, rules.grade_points = new_weights, grade_points
    rules.save(update_fields=["coursework_weights", "grade_points"])


@transaction.atomic
def confirm_guest_teacher(guest: User, course: Course, user: User) -> None:
    """Make `guest` one of the course's own teachers."""
    check_can_manage_course(user, course)
    lock_course(course.pk)
    classes = guest.classes.filter(course=course)
    deleted_count, _ = UnverifiedClass.objects.filter(teaching_class__in=classes).delete()
    if deleted_count:
        invalidation.invalidate_history(course.pk)
        forecast_course.enqueue(course_id=course.pk)
        action = N_("Confirmed that %(name)s teaches %(course)s.")
        AuditEvent.record(user, action, name=str(guest), course=str(course))


def _get_effective_settings(course_id: int | None) -> dict[str, Any]:
    rules = AlertRules.get_effective(course_id)
    return {name: getattr(rules, name) for name in AlertRules.SETTINGS}


def _record_rule_changes(
    course: Course | None, old: Mapping[str, Any], new: Mapping[str, Any], user: User
) -> None:
    """Write an audit event, with the old and the new value, for each setting that changed."""
    if course:
        action = N_("Changed the alert rules of %(course)s. %(setting)s: %(old)s → %(new)s")
    else:
        action = N_("Changed the school's alert rules. %(setting)s: %(old)s → %(new)s")
    for name, label in _SETTING_LABELS.items():
        if old[name] != new[name]:
            AuditEvent.record(
                user,
                action,
                course=str(course or ""),
                setting=TranslatableText(label),
                old=_format_setting(old[name]),
                new=_format_setting(new[name]),
            )


def _format_setting(value: str | float) -> TextParameter:
    if not isinstance(value, str):
        return f"{value:g}"
    with translation.override(None):  # an untranslated label is its msgid
        return TranslatableText(str(AlertMailMode(value).label))
