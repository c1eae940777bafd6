"""The overrides that put more teachers in a grade than the rule's share limit allows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from django.utils.translation import gettext as _

from core.campus.models import User
from core.i18n import join_list
from evaluation.models import Round
from grading.calculation.grade_scale import GradeScale
from grading.calculation.grades import EXEMPT
from grading.calculation.teacher_results import ReviewFlag
from grading.models import DecisionKind
from grading.models.labels import get_grade_label


class ExceededLimit(NamedTuple):
    group: str
    grade: str
    holder_count: int
    max_count: int
    teachers: dict[int, str]
    """The teachers whom an override puts past the limit: their names by id."""

    def describe(self) -> str:
        text = _(
            "%(group)s: the limit for %(grade)s or better is %(limit)s, and overrides make it "
            "%(count)s. Overridden past the limit: %(teachers)s."
        )
        return text % {
            "group": self.group,
            "grade": get_grade_label(self.grade),
            "limit": self.max_count,
            "count": self.holder_count,
            "teachers": join_list(self.teachers.values(), _),
        }


class _GroupMember(NamedTuple):
    teacher_id: int
    number: str
    name: str
    college: str | None
    score: float | None
    computed_grade: str
    flags: str
    is_outside_quota: bool | None


def find_exceeded_limits(
    round_: Round, user: User, new_decisions: Mapping[int, str] | None = None
) -> list[ExceededLimit]:
    """Return the limits exceeded under the decisions in force and `new_decisions`, by teacher id.

    The decisions are read from their own table, since the latest version may not have them yet.
    An override of `user` is not listed, since they may read it only in their published report.
    """
    rule, version = round_.round_rule.rule, round_.result_versions.first()
    if not (version and rule.scale.has_limits):
        return []
    in_force = round_.decisions.filter_in_force().values_list("teacher", "grade")
    decisions = dict(in_force.filter(kind=DecisionKind.GRADE))
    decisions |= new_decisions or {}
    for teacher_id, ceiling in in_force.filter(kind=DecisionKind.VETO):
        if grade := decisions.get(teacher_id):
            decisions[teacher_id] = rule.scale.apply_ceiling(rule.scale.find_grade(grade), ceiling)
    rows = version.results.order_by("college", "rank", "pk").values_list(
        "teacher", "teacher__username", "teacher__name", "college__name",
        "score", "computed_grade", "flags", "breakdown__is_outside_quota",
    )  # fmt: skip
    groups = defaultdict(list)
    for member in map(_GroupMember._make, rows):
        if decisions.get(member.teacher_id) != EXEMPT:
            college = member.college or _("No college")
            groups[college if rule.group == "college" else _("University")].append(member)
    return [
        limit
        for name, members in groups.items()
        for limit in _check_group(name, members, decisions, rule.scale, user.pk)
    ]


def find_limits_exceeded_by(
    round_: Round, teacher: User, grade: str, user: User
) -> list[ExceededLimit]:
    limits = find_exceeded_limits(round_, user, {teacher.pk: grade})
    return [limit for limit in limits if teacher.pk in limit.teachers]


def _check_group(
    group: str,
    members: Sequence[_GroupMember],
    decisions: Mapping[int, str],
    scale: GradeScale,
    hidden_id: int,
) -> Iterator[ExceededLimit]:
    scores = [member.score for member in members if member.score is not None]
    # A tied teacher holds no grade until the office decides it.
    grades = {
        member: scale.find_grade(decisions.get(member.teacher_id, member.computed_grade))
        for member in members
        if member.teacher_id in decisions or ReviewFlag.TIE not in member.flags.split()
    }
    for index, max_count in enumerate(scale.get_max_counts(len(scores))):
        covered = scale.names[: index + 1]
        holders = [
            member
            for member, grade in grades.items()
            if grade in covered and (index or not member.is_outside_quota)
        ]
        if scale.bands[index].max_share is None or len(holders) <= max_count:
            continue
        overridden = {
            member.teacher_id: f"{member.number} {member.name}".strip()
            for member in holders
            if member.teacher_id in decisions
            and member.teacher_id != hidden_id
            and (
                member.computed_grade not in covered
                or sum(score >= (member.score or 0) for score in scores) > max_count
            )
        }
        if overridden:
            yield ExceededLimit(group, scale.names[index], len(holders), max_count, overridden)
