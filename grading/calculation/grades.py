"""The grades that a result can have, and the reasons for having none."""

from core.i18n import N_, TranslatableText
from evaluation.parsers import grades
from evaluation.parsers.grades import get_standard_grade

__all__ = [
    "EXEMPT",
    "FAIL",
    "GRADE_LABELS",
    "NO_GRADE",
    "UNGRADED",
    "WITHHELD",
    "describe_grade",
    "describe_rule_grade",
    "get_standard_grade",
]

FAIL = grades.GRADES[-1]

WITHHELD, EXEMPT, UNGRADED = "withheld", "exempt", "ungraded"
NO_GRADE = (WITHHELD, EXEMPT, UNGRADED)

GRADE_LABELS = {
    **grades.GRADE_LABELS,
    "ordinary": N_("Ordinary"),
    WITHHELD: N_("Withheld"),
    EXEMPT: N_("Exempt"),
    UNGRADED: N_("No grade"),
}
"""The built-in grades. Any other grade is a name that the office gave."""

_KEYS_BY_CHINESE_LABEL = {
    "优秀": "excellent",
    "良好": "good",
    "中等": "average",
    "合格": "pass",
    "不合格": FAIL,
    "一般": "ordinary",
}


def describe_grade(grade: str) -> TranslatableText:
    """Return the label of `grade`, translatable if it is a built-in grade's key or label."""
    key = _KEYS_BY_CHINESE_LABEL.get(grade, grade.casefold())
    return describe_rule_grade(key if key in _KEYS_BY_CHINESE_LABEL.values() else grade)


def describe_rule_grade(grade: str) -> TranslatableText:
    """Return the label of `grade` as the rule names it: only a built-in key is translatable."""
    if grade in GRADE_LABELS:
        return TranslatableText(GRADE_LABELS[grade])
    return TranslatableText("%(value)s", {"value": grade})
