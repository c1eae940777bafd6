"""Rules for an office to start from."""

from typing import NamedTuple

from core.i18n import N_
from evaluation.calculation.sources import COLLEGE, PEER, STUDENT, SUPERVISOR
from grading.calculation.grade_scale import GradeBand, GradeScale
from grading.calculation.rule import Rule

_INDIVIDUAL_LESSONS = "个别课"
_UNCOUNTED_TYPE_LABELS = {
    "重修": N_("retakes"),
    "辅修": N_("minors"),
    "合上": N_("co-taught classes"),
}
COURSE_TYPE_LABELS = {_INDIVIDUAL_LESSONS: N_("individual lessons")} | _UNCOUNTED_TYPE_LABELS
"""They explain the presets' course types, whose names must match those in the office's files."""


class RulePreset(NamedTuple):
    label: str
    rule: Rule


def _build_four_grades(*, has_limits: bool) -> GradeScale:
    return GradeScale(
        (
            GradeBand("excellent", 90, 0.2 if has_limits else None),
            GradeBand("good", 80, 0.8 if has_limits else None),
            GradeBand("pass", 60),
            GradeBand("fail"),
        )
    )


_TIER_SHARES = {"A": 0.1, "B": 0.3, "C": 0.65, "D": 0.85, "E": None}
_TIERS = (*(GradeBand(name, 60, share) for name, share in _TIER_SHARES.items()), GradeBand("fail"))

PRESETS = {
    "students": RulePreset(N_("Students only, five grades"), Rule()),
    "share-limits": RulePreset(
        N_("Students 70, supervisors 30; four grades with share limits"),
        Rule(
            trim=0.1,
            source_weights={STUDENT: 0.7, SUPERVISOR: 0.3},
            source_trims={SUPERVISOR: 0.1},
            type_weights={_INDIVIDUAL_LESSONS: {STUDENT: 0.4, SUPERVISOR: 0.6}},
            scale=_build_four_grades(has_limits=True),
        ),
    ),
    "student-led": RulePreset(
        N_("Students 70, supervisors 10, college 20"),
        Rule(source_weights={STUDENT: 0.7, SUPERVISOR: 0.1, COLLEGE: 0.2}),
    ),
    "college-led": RulePreset(
        N_("Students 30, supervisors 20, college 50; four grades"),
        Rule(
            source_weights={STUDENT: 0.3, SUPERVISOR: 0.2, COLLEGE: 0.5},
            if_missing={SUPERVISOR: COLLEGE},
            type_weights={_INDIVIDUAL_LESSONS: {STUDENT: 0.1, SUPERVISOR: 0.3, COLLEGE: 0.6}},
            scale=_build_four_grades(has_limits=False),
        ),
    ),
    "peers": RulePreset(
        N_("Students 40, peers 20, college 40"),
        Rule(source_weights={STUDENT: 0.4, PEER: 0.2, COLLEGE: 0.4}),
    ),
    "regular-classes": RulePreset(
        N_("Students only; retake, minor and co-taught classes not counted"),
        Rule(uncounted_types=tuple(sorted(_UNCOUNTED_TYPE_LABELS))),
    ),
    "tiers": RulePreset(N_("Tiers A to E by quota"), Rule(scale=GradeScale(_TIERS))),
}
