"""The steps from an empty installation to the first published grade and the first forecast."""

from dataclasses import dataclass

from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from core.campus import terms
from core.campus.models import AccountState, Role, Student, User
from core.outbox.config import has_enabled_channel
from core.outbox.models import Notification
from evaluation.models import RatingBatch
from grading.models import ResultVersion
from predictor.models import GradebookRow, GradebookSnapshot


@dataclass(frozen=True)
class SetupStep:
    text: str
    hint: str
    url: str
    done: bool


def get_setup_steps() -> list[SetupStep]:
    """Return every step, or an empty list once all are done."""
    teachers = User.objects.with_role(Role.TEACHER)
    steps = [
        SetupStep(
            _("Upload the staff"),
            _("Their colleges decide ranks, and their addresses receive invitations."),
            _get_upload_url("staff"),
            teachers.filter(college__isnull=False).exists(),
        ),
        SetupStep(
            _("Set the mail server"),
            _("Or use WeCom or DingTalk. Until then, notifications stay in the outbox."),
            reverse("outbox:settings"),
            has_enabled_channel(),
        ),
        SetupStep(
            _("Invite the teachers"),
            _("Each gets a link for choosing a password, in a notification or from you."),
            reverse("roster:invitations"),
            teachers.filter(account_state=AccountState.ACTIVATED).exists()
            or Notification.objects.filter(kind="invitation").exists(),
        ),
        SetupStep(
            _("Upload a term's ratings"),
            _("If your questionnaire is not the built-in one, take the scheme from its columns."),
            _get_upload_url("ratings"),
            RatingBatch.objects.exists(),
        ),
        SetupStep(
            _("Check the results and publish them"),
            _("Enter your own regulation first, under the round's Rule."),
            reverse("grading:rounds"),
            ResultVersion.objects.filter_in_effect().exists(),
        ),
        SetupStep(
            _("Upload the students"),
            _("Alerts go to the addresses, and cases to the counsellors, in this file."),
            _get_upload_url("students"),
            Student.objects.exclude(email="").exists(),
        ),
        SetupStep(
            _("Upload a past term's gradebook"),
            _("With its exam marks, for at least 30 students. Teachers can do this themselves."),
            _get_upload_url("gradebook", term=terms.get_term_code(timezone.localdate(), 1)),
            GradebookSnapshot.objects.filter(finished=True).exists(),
        ),
        SetupStep(
            _("Upload this term's gradebook of the same course"),
            _("Forecasts and alerts follow by themselves."),
            _get_upload_url("gradebook"),
            GradebookRow.objects.filter(predicted__isnull=False).exists(),
        ),
    ]
    return [] if all(step.done for step in steps) else steps


def _get_upload_url(kind: str, **query: str) -> str:
    return reverse("uploads:new", args=[kind], query=query)
