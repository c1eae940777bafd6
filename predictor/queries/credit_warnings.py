"""Credit warnings and transcript summaries, for pages and dashboards."""

from typing import Any, NamedTuple

from django.db.models import Count, Q
from django.utils.translation import gettext as _

from core.campus.models import Student, User
from core.i18n import N_
from predictor.models import CreditSettings, CreditWarning, CreditWarningStatus, TranscriptPart
from predictor.queries.term_forecasts import get_student_term_forecast
from predictor.queries.transcripts import load_transcript
lazy from predictor.calculation.credit_warnings import measure_courses, measure_students
lazy from predictor.calculation.warning_lists import list_courses

_CONDITION_TEXTS = {
    "failed_credits_over": N_("Failed credits: %(value)s, which is over %(threshold)s."),
    "failed_credits_at_least": N_("Failed credits: %(value)s, which is %(threshold)s or more."),
    "gpa_under": N_("GPA: %(value)s, which is under %(threshold)s."),
    "credits_behind_plan_over": N_(
        "Credits behind the plan: %(value)s, which is over %(threshold)s."
    ),
    "failed_courses_at_least": N_("Failed courses: %(value)s, which is %(threshold)s or more."),
    "last_term_failed_courses_at_least": N_(
        "Courses failed in the term: %(value)s, which is %(threshold)s or more."
    ),
    "last_term_earned_credits_under": N_(
        "Credits earned in the term: %(value)s, which is under %(threshold)s."
    ),
    "disciplinary_record": N_("A disciplinary record is in force."),
}


class CreditWarningSummary(NamedTuple):
    proposed_count: int
    in_force_count: int
    unreceived_count: int
    """The warnings in force for which no receipt is recorded."""
    lifted_count: int


class TranscriptSummary(NamedTuple):
    earned_credits: float
    failed_credits: float
    gpa: float | None
    failed_courses: list[Any]
    """A `WarningCourse` for each course that is not yet passed."""


class WarningDetails(NamedTuple):
    warning: CreditWarning
    reasons: list[str]


def get_credit_warning_summary(user: User) -> CreditWarningSummary:
    """Return the counts of the warnings that `user` may see."""
    in_force = Q(status=CreditWarningStatus.CONFIRMED)
    counts = CreditWarning.objects.visible_to(user).aggregate(
        proposed_count=Count("pk", filter=Q(status=CreditWarningStatus.PROPOSED)),
        in_force_count=Count("pk", filter=in_force),
        unreceived_count=Count("pk", filter=in_force & Q(received=None)),
        lifted_count=Count("pk", filter=Q(status=CreditWarningStatus.LIFTED)),
    )
    return CreditWarningSummary(**counts)


def describe_warning(warning: CreditWarning) -> WarningDetails:
    """Return `warning` with a translated sentence for each condition that it met."""
    reasons = [
        _(_CONDITION_TEXTS[key]) % {"threshold": f"{threshold:g}", "value": f"{value:g}"}
        for key, threshold, value in warning.conditions
    ]
    return WarningDetails(warning, reasons)


def get_transcript_summary(student: Student) -> TranscriptSummary | None:
    """Return the student's totals under the stored rule, or None if they have no attempt."""
    if not TranscriptPart.objects.filter(student=student).exists():
        return None
    transcript, rule = load_transcript(student), CreditSettings.load().rule
    if transcript.attempts.empty:
        return None
    courses = measure_courses(transcript.attempts, rule)
    totals = measure_students(transcript.students, courses, rule).iloc[0]
    return TranscriptSummary(
        float(totals["earned_credits"]),
        float(totals["failed_credits"]),
        float(totals["gpa"]) if totals["gpa_credits"] else None,
        [course for _student_id, course in list_courses(courses[~courses["passed"]])],
    )


def get_student_credit_context(student: Student) -> dict[str, Any]:
    """Return the context of `predictor/credits/student_sections.html`, which is for staff."""
    return {
        "transcript_summary": get_transcript_summary(student),
        "credit_warnings": CreditWarning.objects.filter(student=student).order_by("-pk"),
        "term_forecast": get_student_term_forecast(student),
    }
