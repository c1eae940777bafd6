"""The text of reminders."""

from collections.abc import Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.campus.models import Student
from core.outbox.kinds import KIND_LABELS
from surveys.models import Survey

REMINDER_KIND, COUNSELLOR_KIND = "survey-reminder", "survey-unfinished"
KIND_LABELS[REMINDER_KIND] = gettext_lazy("Survey reminder")
KIND_LABELS[COUNSELLOR_KIND] = gettext_lazy("Unfinished surveys, for counsellors")


def build_reminder(
    survey: Survey, student: Student, class_names: Sequence[str], url: str
) -> tuple[str, str]:
    """Return the subject and body of a student's digest of unanswered questionnaires."""
    values = {
        "name": student,
        "day": survey.closes.isoformat(),
        "classes": "\n".join(f"- {name}" for name in class_names),
        "link": url,
    }
    body = _(
        "Dear %(name)s,\n\n"
        "Please rate these classes by the end of %(day)s. Your answers are anonymous.\n\n"
        "%(classes)s\n\n%(link)s\n\n"
        "The link signs you in, so do not forward it."
    )
    return _("Please rate your classes by %(day)s") % values, body % values


def build_counsellor_notice(survey: Survey, student_count: int) -> tuple[str, str]:
    body = _(
        "Your students who have not finished %(round)s: %(count)s. The last day is %(day)s. "
        "The list of their names is here:"
    ) % {"round": survey, "count": student_count, "day": survey.closes.isoformat()}
    return _("Students who have not finished the survey"), body
