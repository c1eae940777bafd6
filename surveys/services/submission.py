"""Storing one response. Nothing here may write a log line, an audit event or a time."""

import threading
from contextlib import nullcontext

from django.db import connection, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus.models import Student
from core.exceptions import ActionNotAllowedError
from surveys.calculation import ResponsePool, SurveyResponse
from surveys.models import Survey, SurveyClass, SurveyState

# Threads queue on this lock, because SQLite's busy handler sleeps while the database is free.
_SQLITE_SUBMISSION_LOCK = threading.Lock()

# Plain SQL: with these three queries in the ORM, a submission takes 9 ms of CPU instead of 5 ms.
_SELECT_IS_DONE = (
    "SELECT is_done FROM surveys_participation WHERE survey_class_id = %s AND student_id = %s"
)
# Every row of the class is rewritten. Otherwise PostgreSQL's `xmin` and `ctid` would show in which
# order the students answered, and who wrote the pool last.
_MARK_DONE = (
    "UPDATE surveys_participation SET is_done = (is_done OR student_id = %s) "
    "WHERE survey_class_id = %s"
)
_SELECT_NEXT_CLASS = """
    SELECT survey_class.id FROM surveys_participation participation
    JOIN surveys_surveyclass survey_class ON survey_class.id = participation.survey_class_id
    JOIN surveys_survey survey ON survey.id = survey_class.survey_id
    WHERE participation.student_id = %s AND NOT participation.is_done
        AND survey.state = %s AND %s BETWEEN survey.opens AND survey.closes
    ORDER BY survey.closes, survey_class.id LIMIT 1
"""


class AlreadySubmittedError(ActionNotAllowedError):
    """The student's response for this class is stored already."""


def check_can_submit(survey: Survey, survey_class: SurveyClass, is_done: bool | None) -> None:
    """Raise `ActionNotAllowedError`. `is_done` is None if the student is not a participant."""
    if is_done is None:
        raise build_not_enrolled_error()
    if is_done:
        text = _("You have already submitted for %(class)s. Only your first submission counts.")
        raise AlreadySubmittedError(text % {"class": survey_class})
    if survey_class.is_closed or not survey.is_accepting:
        raise ActionNotAllowedError(
            _("This survey is closed, or has not begun, so it accepts no answers.")
        )


def build_not_enrolled_error() -> ActionNotAllowedError:
    return ActionNotAllowedError(
        _(
            "This questionnaire is not for one of your classes. If you take this class, tell the "
            "academic affairs office."
        )
    )


def submit_response(
    survey: Survey, survey_class_id: int, student: Student, response: SurveyResponse
) -> None:
    """Add `response` to its class's pool and mark `student` as done, exactly once."""
    lock = _SQLITE_SUBMISSION_LOCK if connection.vendor == "sqlite" else nullcontext()
    with lock, transaction.atomic(), connection.cursor() as cursor:
        survey_class = SurveyClass.objects.select_for_update(no_key=True).get(pk=survey_class_id)
        cursor.execute(_SELECT_IS_DONE, [survey_class_id, student.pk])
        [is_done] = cursor.fetchone() or [None]
        check_can_submit(survey, survey_class, is_done)
        cursor.execute(_MARK_DONE, [student.pk, survey_class_id])
        pool = ResponsePool(**survey_class.responses)
        pool.add_response(response)
        survey_class.responses = pool.to_json()
        survey_class.save(update_fields=["responses"])


def find_next_class_id(student: Student) -> int | None:
    """Return the class of the first unanswered row of `queries.get_student_participations`."""
    with connection.cursor() as cursor:
        today = connection.ops.adapt_datefield_value(timezone.localdate())
        cursor.execute(_SELECT_NEXT_CLASS, [student.pk, SurveyState.OPEN.value, today])
        return int(row[0]) if (row := cursor.fetchone()) else None
