"""The demo's published rounds, appeals and exemptions."""

from datetime import timedelta

from django.db.models import F

from core.campus.models import Role, User
from evaluation.models import Round
from grading.calculation.grades import EXEMPT
from grading.models import Appeal, Result, ResultVersion
from grading.services import appeals, comments, decisions, publication
from xuejian.demo.university import TEACHERS


def publish_past_rounds(past_terms: list[str]) -> None:
    """Publish the rounds, with an answered and an unanswered appeal against the last.

    The first round's appeal deadline has passed, so that a visitor can make it final.
    """
    office = User.objects.get(username=Role.OFFICE)
    for term in past_terms:
        round_ = Round.objects.get(term__code=term)
        comments.release_comments(round_, office)
        publication.publish_draft(round_, office, round_.result_versions.get().digest)
    ResultVersion.objects.filter(round__term__code=past_terms[0]).update(
        **{name: F(name) - timedelta(weeks=26) for name in ("published", "appeals_until")}
    )
    results = Result.objects.filter(version__round=round_).exclude(score=None)
    own_result = results.get(teacher__username=Role.TEACHER)
    grounds = "（示例）有学生反映问卷选项点反了，请核查。"
    appeals.submit_appeal(own_result, grounds, own_result.teacher)
    answer = "（示例）已核对原始问卷，未发现异常，维持原结果。"
    appeals.answer_appeal(Appeal.objects.get(), answer, office)
    lowest_result = results.latest("rank")
    grounds = "（示例）本学期中途接手了这个教学班，部分问卷评的是前任教师，请核查。"
    appeals.submit_appeal(lowest_result, grounds, lowest_result.teacher)


def create_sample_exemptions(round_: Round) -> None:
    """Store an exemption by the office, and one that the college proposes."""
    for role, teacher, reason in (
        (Role.OFFICE, TEACHERS[5], "（示例）本学期赴外校访学，中途离岗。"),
        (Role.COLLEGE, TEACHERS[6], "（示例）病假两个月，课程由他人代上。"),
    ):
        exempted, author = (User.objects.get(username=name) for name in (teacher.number, role))
        decisions.create_decision(round_, exempted, EXEMPT, reason, author)
