"""The demo's yearly assessment, with a veto and a sign-off, and a certificate."""

from dataclasses import replace

from django.conf import settings

from core.campus.models import Institution, Role, User
from core.jobs.registry import run_jobs_in_foreground
from evaluation.models import Round
from grading.calculation.grade_scale import GradeBand, GradeScale
from grading.models import DecisionKind
from grading.permissions import get_signing_college
from grading.queries.sign_offs import compute_form_token
from grading.services import certificates, decisions, publication, sign_offs, years
from xuejian.demo.university import TEACHERS

_SCALE = GradeScale(
    (
        GradeBand("excellent", 90, 0.2),
        GradeBand("good", 80, 0.8),
        GradeBand("pass", 60),
        GradeBand("fail"),
    )
)


def create_sample_year(term_code: str, office: User, teacher: User) -> None:
    """Send the year of `term_code` for review, and issue `teacher` a certificate of its terms."""
    academic_year = Round.objects.get(term__code=term_code).academic_year
    with run_jobs_in_foreground():
        year = years.open_year(academic_year, office)
        rule = replace(year.round_rule.rule, scale=_SCALE)
        years.set_year_rule(year, rule, replace(year.year_rule.settings, streak_years=3), office)
        vetoed = User.objects.get(username=TEACHERS[8].number)
        reason = "（示例）本学年发生一次严重教学事故。"
        decisions.create_provision(
            year, vetoed, DecisionKind.VETO, _SCALE.names[-1], reason, office
        )
    publication.send_for_review(year, office)
    signer = User.objects.get(username=Role.COLLEGE)
    token = compute_form_token(year.result_versions.get(), get_signing_college(signer).pk)
    sign_offs.sign_off_results(year, signer, token)
    if not Institution.load().name:
        Institution(pk=1, name="示例大学").save()
    certificates.issue_certificates([teacher], [academic_year], settings.LANGUAGE_CODE, office)
