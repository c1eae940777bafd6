"""Cases as pages, printouts and dashboards show them."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from django.db.models import Count, Exists, F, Min, OuterRef, Prefetch, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext

from core.campus import terms
from core.campus.models import User
from core.i18n import join_list
from predictor.models import Case, CaseNote, CaseReferral, CaseStatus, TalkRecord
from predictor.models.cases import CaseQuerySet


class CaseSummary(NamedTuple):
    waiting_count: int
    in_progress_count: int
    handled_count: int

    @property
    def completion_rate(self) -> float | None:
        return self.handled_count / sum(self) if sum(self) else None


def get_case_summary(user: User) -> CaseSummary:
    """Return the counts of the cases that `user` may see, leaving out the retracted ones."""
    cases = Case.objects.visible_to(user).annotate_status()
    return CaseSummary(**cases.aggregate(**_build_status_counts()))


def list_cases(user: User) -> QuerySet[Case]:
    """Return the cases that `user` may see, those of students without a counsellor first."""
    referrals = CaseReferral.objects.select_related("teaching_class__course")
    cases = Case.objects.visible_to(user).annotate_status()
    ordered = cases.order_by(F("student__counsellor").asc(nulls_first=True), "pk")
    return ordered.prefetch_related("student__counsellor", Prefetch("referrals", referrals))


def describe_case_reason(case: Case) -> str:
    """Return the counsellor's reason for `case` and the courses that referred the student."""
    courses = (str(referral.teaching_class.course) for referral in case.referrals.all())
    return join_list(filter(None, dict.fromkeys([case.reason, *courses])), gettext)


def list_completion_rates(cases: CaseQuerySet) -> list[dict[str, Any]]:
    """Return a record for each current counsellor of `cases`, lowest completion rate first."""
    has_talk = Exists(TalkRecord.objects.filter(case=OuterRef("pk")))
    groups: list[Any] = list(
        cases.exclude_retracted()
        .annotate_status()
        .values(counsellor_id=F("student__counsellor"))
        .annotate(case_count=Count("pk"), talk_count=Count("pk", filter=Q(has_talk)))
        .annotate(**_build_status_counts())
        .order_by("counsellor_id")
    )
    counsellor_ids = [group["counsellor_id"] for group in groups]
    counsellors = User.objects.select_related("college").in_bulk(counsellor_ids)
    records = [
        {
            **group,
            "counsellor": counsellors.get(group["counsellor_id"]),
            "talk_rate": 100 * group["talk_count"] / group["case_count"],
            "completion_rate": 100 * group["handled_count"] / group["case_count"],
        }
        for group in groups
    ]
    return sorted(records, key=lambda record: record["completion_rate"])


def list_talks(student_ids: Collection[int]) -> dict[int, list[TalkRecord]]:
    """Return the talk records by student id, newest first. The caller checks who may see them."""
    talks = defaultdict(list)
    stored = TalkRecord.objects.filter(case__student__in=student_ids)
    for talk in stored.select_related("case", "author"):
        talks[talk.case.student_id].append(talk)
    return dict(talks)


def get_referral_statuses(class_id: int) -> dict[int, tuple[int, CaseStatus]]:
    """Return, by student id, the case id and the status of their last referral from a class."""
    cases = Case.objects.filter(referrals__teaching_class=class_id).annotate_status()
    rows = cases.order_by("referrals__pk").values_list(
        "student", "pk", F("status"), "referrals__is_retracted"
    )
    return {
        student_id: (case_id, CaseStatus.RETRACTED if is_retracted else CaseStatus(status))
        for student_id, case_id, status, is_retracted in rows
    }


def get_oldest_case_terms() -> set[str]:
    """Return the term codes of the oldest talk record, note and case that retention would erase."""
    is_erasable = ~Q(reason="") | Q(referrals=None, talks=None, notes=None)
    times = (
        Case.objects.filter(is_erasable).aggregate(time=Min("opened")),
        TalkRecord.objects.aggregate(time=Min("created")),
        CaseNote.objects.aggregate(time=Min("created")),
    )
    return {terms.get_term_code(timezone.localdate(row["time"])) for row in times if row["time"]}


def _build_status_counts() -> dict[str, Count]:
    return {
        "waiting_count": Count("pk", filter=Q(status=CaseStatus.WAITING)),
        "in_progress_count": Count("pk", filter=Q(status=CaseStatus.IN_PROGRESS)),
        "handled_count": Count("pk", filter=Q(status=CaseStatus.HANDLED)),
    }
