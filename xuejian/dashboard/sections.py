from collections.abc import Iterator
from functools import partial

from core.campus.models import MANAGER_ROLES, Role, User
from evaluation.models.quotas import VISITOR_ROLES
from xuejian.dashboard.caching import DashboardCache
from xuejian.dashboard.experts import build_expert_section
from xuejian.dashboard.rounds import build_round_sections
from xuejian.dashboard.students import build_student_section
from xuejian.dashboard.teachers import build_teacher_sections
from xuejian.dashboard.visits import build_coverage_section, build_observer_section
from xuejian.dashboard.widgets import DashboardSection


def build_sections(user: User, cache: DashboardCache) -> Iterator[DashboardSection]:
    """Yield the dashboard's sections for each role of `user`."""
    if user.has_role(*MANAGER_ROLES):
        yield from build_round_sections(user, cache)
        if section := cache.get_or_build("visits", partial(build_coverage_section, user)):
            yield section
    if user.has_role(*MANAGER_ROLES, Role.COUNSELLOR):
        yield cache.get_or_build("students", partial(build_student_section, user))
    if user.has_role(Role.TEACHER):
        yield from build_teacher_sections(user)
    if user.has_role(*VISITOR_ROLES) and (section := build_observer_section(user)):
        yield section
    if user.has_role(Role.EXPERT):
        yield build_expert_section(user)
