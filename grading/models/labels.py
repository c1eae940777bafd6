"""Display names of stored values: grades, review flags and the choices of a rule."""

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from grading.calculation.grades import describe_grade
from grading.calculation.teacher_results import ReviewFlag

FLAG_LABELS = {
    ReviewFlag.TIE: _("Tie to settle"),
    ReviewFlag.UNSCORED: _("Method does not apply"),
    ReviewFlag.BORDERLINE: _("Borderline"),
    ReviewFlag.METHODS_DIFFER: _("Methods differ"),
    ReviewFlag.LOW_RESPONSE_RATE: _("Low response rate"),
    ReviewFlag.SOURCE_MISSING: _("Source missing"),
    ReviewFlag.DECIDED: _("Decided by the office"),
}
METHOD_LABELS = {
    "weighted": _("Weighted score"),
    "steady": _("Steady score"),
    "fuzzy": _("Fuzzy comprehensive evaluation"),
    "network": _("A trained network"),
}
FUZZY_OPERATOR_LABELS = {
    "weighted-average": _("Weighted average"),
    "max-min": _("Max-min"),
    "max-product": _("Max-product"),
}
SHARE_ROUNDING_LABELS = {
    "down": _("Round down"),
    "half-up": _("Round half up"),
    "up": _("Round up"),
}
GROUP_LABELS = {"college": _("Their college"), "university": _("The university")}


def get_grade_label(grade: str) -> str:
    return describe_grade(grade).render(gettext)


def get_flag_labels(flags: str) -> list[str]:
    return [str(FLAG_LABELS[ReviewFlag(flag)]) for flag in flags.split()]
