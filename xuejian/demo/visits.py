"""The demo's visit quotas, and made-up visits in the current term."""

from datetime import timedelta

from django.utils import timezone

from core.campus.models import Role, Term, User
from evaluation import permissions
from evaluation.models import Observation, VisitQuota
from evaluation.queries.visits import get_taught_classes
from evaluation.services import visit_planning, visits

_ADVICE = [
    "导入自然，例题有层次。建议留出五分钟让学生当堂练习。",
    "板书清楚。后排学生参与较少，建议多走动、多提问。",
    "课件信息量偏大，建议每页只讲一个要点。",
]


def create_sample_visits(term_code: str) -> None:
    """Store quotas, three visits with advice by each observer's account, and one pending visit."""
    office, term = User.objects.get(username=Role.OFFICE), Term.objects.get(code=term_code)
    for quota in (
        VisitQuota(name="学院领导", role=Role.LEADER, visit_count=5),
        VisitQuota(name="同行教师", role=Role.PEER, visit_count=3),
        VisitQuota(name="校级督导", role=Role.SUPERVISOR, visit_count=8, week_count=16),
    ):
        quota.is_university_wide = quota.role == Role.SUPERVISOR
        visit_planning.save_quota(quota, office)
    for offset, role in enumerate((Role.SUPERVISOR, Role.PEER, Role.LEADER)):
        observer = User.objects.get(username=role)
        classes = get_taught_classes(term).filter(permissions.get_visit_scope(observer))
        *visited, unvisited = classes.order_by("user", "pk")[: 4 * (4 + offset) : 4 + offset]
        if role == Role.LEADER:
            visited[0] = classes.filter(user__username=Role.TEACHER)[0]
        for index, taught in enumerate(visited):
            enrolment = taught.teachingclass.enrolment
            record = visits.VisitRecord(
                date=max(term.starts, timezone.localdate() - timedelta(days=7 * index + offset)),
                teaching_class_id=taught.teachingclass_id,
                first_period=3,
                last_period=4,
                room=f"示例楼{201 + index}",
                expected_count=enrolment,
                present_count=enrolment - index,
                advice=_ADVICE[(index + offset) % len(_ADVICE)],
            )
            visit = Observation(term=term, teacher=taught.user, rater=observer, is_assigned=False)
            visits.save_visit(visit, record, observer)
    pending = Observation(
        term=term, teacher=unvisited.user, teaching_class=unvisited.teachingclass, rater=observer
    )
    visit_planning.assign_visit(pending, office)
