"""Issuing links and slips. Whoever holds one can sign in as its student, so this is audited."""

from itertools import batched
from typing import NamedTuple

from django.db import transaction
from django.utils.translation import gettext as _

from core.accounts.models import StudentToken
from core.accounts.students import tokens
from core.campus.locks import yield_write_lock
from core.campus.models import AuditEvent, Student, User
from core.exceptions import ActionNotAllowedError
from core.i18n import N_
from surveys import permissions, queries
from surveys.models import Survey, SurveyState

MAX_SLIPS = 500
_LINK_BATCH_SIZE = 10_000  # per transaction


class SignInSlip(NamedTuple):
    student: Student
    url: str
    code: str


def issue_survey_links(survey: Survey, user: User | None) -> list[tuple[str, str]]:
    """Return the number and a new link of each participant. Earlier links stay valid."""
    _check_can_issue(survey, user)
    participants = Student.objects.filter(
        pk__in=queries.get_participations(survey).values("student")
    )
    numbers = dict(participants.values_list("pk", "number"))
    action = N_("Issued students' sign-in links for %(round)s: %(count)s.")
    AuditEvent.record(user, action, round=survey.describe_title(), count=len(numbers))
    urls: dict[int, str] = {}
    for batch in batched(numbers, _LINK_BATCH_SIZE, strict=False):
        if urls:
            yield_write_lock()
        urls |= tokens.issue_links(batch, survey.deadline, survey.link_purpose)
    return [(number, urls[pk]) for pk, number in numbers.items()]


@transaction.atomic
def issue_slips(survey: Survey, students: list[Student], user: User) -> list[SignInSlip]:
    """Return a new slip for each of `students`, and revoke their earlier slips."""
    _check_can_issue(survey, user)
    if not students:
        raise ActionNotAllowedError(_("No such student has a questionnaire left to answer."))
    if len(students) > MAX_SLIPS:
        text = _("At most %(count)s slips are printed at a time. Choose a home class.")
        raise ActionNotAllowedError(text % {"count": MAX_SLIPS})
    pks = [student.pk for student in students]
    StudentToken.objects.filter(student__in=pks, purpose=survey.slip_purpose).delete()
    urls = tokens.issue_links(pks, survey.deadline, survey.slip_purpose)
    codes = tokens.issue_codes(pks, survey.deadline, survey.slip_purpose)
    action = N_("Printed students' sign-in slips for %(round)s: %(count)s, of %(classes)s.")
    cohorts = tuple(sorted({student.cohort or "—" for student in students}))
    AuditEvent.record(user, action, round=survey.describe_title(), count=len(pks), classes=cohorts)
    return [SignInSlip(student, urls[student.pk], codes[student.pk]) for student in students]


def _check_can_issue(survey: Survey, user: User | None) -> None:
    permissions.check_can_manage(user, survey)
    if survey.state != SurveyState.OPEN:
        raise ActionNotAllowedError(_("Links and slips are issued only while a survey is open."))
