"""The five grades, best first. Observers answer in them, and results are graded in them."""

from core.i18n import N_

GRADE_LABELS = {
    "excellent": N_("Excellent"),
    "good": N_("Good"),
    "average": N_("Average"),
    "pass": N_("Pass"),
    "fail": N_("Fail"),
}
GRADES = tuple(GRADE_LABELS)

_GRADES_BY_NAME = {
    name: grade
    for grade, names in zip(
        GRADES, ("优秀 优", "良好 良", "中等 中", "合格 及格", "不合格 不及格"), strict=True
    )
    for name in (grade, *names.split())
}


def get_standard_grade(name: str) -> str:
    """Return the built-in grade that the office's `name` means, or else `name` itself."""
    return _GRADES_BY_NAME.get(name.casefold(), name)
