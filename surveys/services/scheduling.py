"""Preparing, opening, extending and ending a survey. A `user` of None is the command line."""

from datetime import date

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.accounts.models import StudentToken
from core.campus.bulk import analyze_tables
from core.campus.models import AuditEvent, Student, TeachingClass, User
from core.campus.services import lock_roster
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from evaluation.services import rounds
from surveys import permissions, tasks
from surveys.models import Participation, Survey, SurveyClass, SurveyState
from surveys.services import closing, participation


def check_dates(opens: date, closes: date) -> None:
    if closes < max(opens, timezone.localdate()):
        raise ActionNotAllowedError(_("The last day is before today or before the first day."))


@transaction.atomic
def create_draft(survey: Survey, term: str, round_name: str, user: User | None) -> None:
    """Save the new `survey` for a round, which is created if the term lacks it."""
    permissions.check_can_manage(user, survey)
    check_dates(survey.opens, survey.closes)
    round_ = rounds.find_round(term, round_name) or rounds.open_round(term, round_name)
    rounds.lock_round(round_)
    if Survey.objects.filter(round=round_).exists():
        raise ActionNotAllowedError(
            _("This round has a survey already. For another, give a new round's name.")
        )
    if round_.revision:  # otherwise, undoing the upload that opened the round would delete it
        rounds.mark_round_changed(round_)
    else:
        round_.increment_revision()
    survey.round = round_
    survey.save()


@transaction.atomic
def update_draft(survey: Survey, user: User | None) -> None:
    """Save the dates and questions of `survey`."""
    permissions.check_can_manage(user, survey)
    check_dates(survey.opens, survey.closes)
    _lock_in_state(survey, SurveyState.DRAFT)
    survey.save(update_fields=["opens", "closes", "open_questions", "course_questions"])


@transaction.atomic
def delete_draft(survey: Survey, user: User) -> None:
    permissions.check_can_manage(user, survey)
    _lock_in_state(survey, SurveyState.DRAFT).delete()


def open_survey(survey: Survey, user: User | None) -> None:
    """Create the survey's classes and participations. It accepts responses from its first day."""
    permissions.check_can_manage(user, survey)
    with lock_roster():  # so that no concurrent enrolment is missed
        survey = _lock_in_state(survey, SurveyState.DRAFT)
        check_dates(survey.opens, survey.closes)
        assert survey.round, "a feedback survey is never a draft"
        rounds.lock_round(survey.round)
        if not (class_ids := participation.add_missing_classes(survey)):
            raise ActionNotAllowedError(
                _(
                    "No class of this term has both a teacher and students. Upload the classes and "
                    "the enrolments first."
                )
            )
        participation.update_participations(survey, class_ids)
        analyze_tables(Survey, SurveyClass, Participation, Student, TeachingClass)
        survey.state = SurveyState.OPEN
        survey.save(update_fields=["state"])
        _record_event(survey, user, N_("Opened the survey of %(round)s, until %(day)s."))
        tasks.send_survey_reminders.enqueue(survey_id=survey.pk)


def open_feedback(survey: Survey, teaching_class: TeachingClass, user: User) -> None:
    """Save and open the new `survey` as the mid-term feedback of `user` for one class."""
    permissions.check_teaches(user, teaching_class)
    check_dates(survey.opens, survey.closes)
    with lock_roster():
        running = Survey.objects.filter(owner=user, classes__teaching_class=teaching_class)
        if running.filter(state=SurveyState.OPEN).exists():
            raise ActionNotAllowedError(_("You already have an open survey for this class."))
        if not teaching_class.enrolments.exists():
            raise ActionNotAllowedError(
                _("This class has no enrolments. Ask the academic affairs office to upload them.")
            )
        survey.owner, survey.state = user, SurveyState.OPEN
        survey.save()
        survey.classes.create(teaching_class=teaching_class)
        participation.update_participations(survey, [teaching_class.pk])


@transaction.atomic
def extend_survey(survey: Survey, closes: date, user: User | None) -> None:
    """Move the last day to `closes`, and with it the expiry of the survey's links and slips."""
    permissions.check_can_manage(user, survey)
    survey = _lock_in_state(survey, SurveyState.OPEN)
    check_dates(survey.opens, closes)
    if closes <= survey.closes:
        raise ActionNotAllowedError(_("Choose a day after the present last day."))
    survey.closes = closes
    survey.save(update_fields=["closes"])
    tokens = StudentToken.objects.filter(purpose__in=[survey.link_purpose, survey.slip_purpose])
    tokens.update(expires=survey.deadline)
    _record_event(survey, user, N_("Extended the survey of %(round)s until %(day)s."))


@transaction.atomic
def close_survey(survey: Survey, user: User | None) -> None:
    """Stop accepting responses, and queue the job that stores them. Repeating it is harmless."""
    permissions.check_can_manage(user, survey)
    survey = _lock_in_state(survey, SurveyState.OPEN, SurveyState.CLOSING)
    if survey.state == SurveyState.OPEN:
        closing.begin_closing(survey, user)
    if survey.round_id:
        tasks.store_survey_responses.enqueue(survey_id=survey.pk)


def _lock_in_state(survey: Survey, *states: SurveyState) -> Survey:
    """Return the locked, current row of `survey`, or raise if it is in none of `states`."""
    locked = Survey.objects.select_for_update(no_key=True).filter(pk=survey.pk).first()
    if locked is None or locked.state not in states:
        text = _("This cannot be done, because the survey's status is “%(status)s”.")
        raise ActionNotAllowedError(text % {"status": (locked or survey).get_state_display()})
    return locked


def _record_event(survey: Survey, user: User | None, text: str) -> None:
    if survey.round:
        AuditEvent.record(user, text, round=survey.describe_title(), day=survey.closes.isoformat())
