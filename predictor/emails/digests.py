"""The message that lists a counsellor's new cases."""

from collections.abc import Sequence

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Student, User
from core.outbox.config import get_site_url
from core.outbox.models import Notification
from core.outbox.services.queueing import collapse_whitespace
from core.outbox.services.staff import use_mail_language
from predictor.emails.kinds import DIGEST
from predictor.models import CaseReferral


def build_digest(counsellor: User, referrals: Sequence[CaseReferral]) -> Notification:
    with use_mail_language():
        subject = _("Students who need your attention: %(count)s")
        opening = _("These students of yours were warned again in a course, a week or more later:")
    url = get_site_url() + reverse("predictor:cases")
    return Notification(
        kind=DIGEST,
        addressee=counsellor,
        subject=subject % {"count": len({referral.case_id for referral in referrals})},
        text="\n".join([opening, "", *map(_format_referral_line, referrals), "", url]),
    )


def format_student_reference(student: Student) -> str:
    """Return the text that identifies `student` in a digest. Erasure finds their line by it."""
    return f"({collapse_whitespace(student.number)})"


def _format_referral_line(referral: CaseReferral) -> str:
    student, course = referral.case.student, referral.teaching_class.course
    return collapse_whitespace(f"- {student.name} {format_student_reference(student)} {course}")
