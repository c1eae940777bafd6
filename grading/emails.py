"""Emails about results. They link to a page, and never contain a score or a grade."""

from django.urls import reverse
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from core.campus.models import Role, User
from core.outbox.kinds import KIND_LABELS
from core.outbox.services.staff import NotifyResult, notify_with_link, use_mail_language
from core.ui.times import format_local_time
from grading.models import Appeal, ImprovementPlan, ResultVersion

KIND_LABELS["review"] = gettext_lazy("Request to review results")
KIND_LABELS["results"] = gettext_lazy("Published results")
KIND_LABELS["plan"] = gettext_lazy("Improvement plan")
KIND_LABELS["appeal"] = gettext_lazy("Answer to an appeal")


def request_review(version: ResultVersion) -> NotifyResult:
    """Email the staff of each college that has a result in `version`."""
    reviewers = User.objects.with_role(Role.COLLEGE).filter(
        is_active=True, college__in=version.results.values("college")
    )
    with use_mail_language():
        subject = _("Please review the results of %(round)s") % {"round": version.round}
        body = _("The office asks you to check your college's results before they are published.")
        path = reverse("grading:results", args=[version.round_id])
        return notify_with_link("review", reviewers, subject, body, path)


def announce_results(version: ResultVersion, teachers: list[User]) -> NotifyResult:
    """Email `teachers` a link to their report, or the news that `version` has none for them."""
    graded_ids = set(version.results.values_list("teacher", flat=True))
    graded = [teacher for teacher in teachers if teacher.pk in graded_ids]
    removed = [teacher for teacher in teachers if teacher.pk not in graded_ids]
    path = reverse("grading:own", query={"round": version.round_id})
    with use_mail_language():
        params = {
            "round": version.round,
            "deadline": format_local_time(version.appeals_until),
        }
        if version.is_correction:
            subject = _("Your result for %(round)s has been corrected") % params
        else:
            subject = _("Your result for %(round)s is published") % params
        body = _("Your report is ready to read. You may appeal until %(deadline)s.") % params
        announced = notify_with_link("results", graded, subject, body, path)
        subject = _("Your result for %(round)s has been withdrawn") % params
        body = _("The corrected results have none for you. If that is wrong, tell the office.")
        withdrawn = notify_with_link("results", removed, subject, body, reverse("grading:own"))
    return NotifyResult(
        mailed=announced.mailed + withdrawn.mailed,
        not_mailed=announced.not_mailed + withdrawn.not_mailed,
    )


def announce_answer(appeal: Appeal) -> NotifyResult:
    round_, teacher = appeal.result.version.round, appeal.appellant
    with use_mail_language():
        subject = _("Your appeal about %(round)s has been answered") % {"round": round_}
        body = _("The office's answer is at the top of your report.")
        path = reverse("grading:report", args=[round_.pk, teacher.pk])
        return notify_with_link("appeal", [teacher], subject, body, path)


def announce_plan_change(plan: ImprovementPlan) -> NotifyResult:
    """Email the teacher a link to `plan`. The text does not say that it is an improvement plan."""
    with use_mail_language():
        subject = _("There is news on the follow-up to %(round)s") % {"round": plan.round}
        body = _("Please read it, and see whether anything is asked of you.")
        return notify_with_link("plan", [plan.teacher], subject, body, plan.get_absolute_url())
