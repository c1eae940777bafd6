"""The content of certificates, and whether it still agrees with the published results."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from core.campus.models import Course, Institution, User
from core.i18n import join_list
from evaluation.models import Round
from grading.calculation.breakdown import UNIVERSITY
from grading.models import Certificate, Result
from grading.models.labels import get_grade_label
from grading.queries.comparison import GroupRank, get_group_rank

type CertificateRow = dict[str, Any]
"""One published result, with the keys that `_build_row` gives it. They are stored as JSON."""

_CERTIFIED_KEYS = ("score", "grade", "rank", "group_size")


def get_published_years() -> list[str]:
    """Return the academic years that have published results, latest first."""
    rounds = Round.objects.filter(has_been_published=True).select_related("term")
    return sorted({round_.academic_year for round_ in rounds}, reverse=True)


def build_certificate_contents(
    teachers: Sequence[User], years: Collection[str]
) -> list[dict[str, Any]]:
    """Return the content of a certificate for each of `teachers`, in the active language."""
    rows = _get_rows_by_teacher([teacher.pk for teacher in teachers], years)
    institution = Institution.load().name
    return [
        {
            "institution": institution,
            "name": str(teacher),
            "staff_number": teacher.username,
            "college": teacher.college.name if teacher.college else "",
            "years": sorted(years),
            "rows": rows.get(teacher.pk, []),
        }
        for teacher in teachers
    ]


def find_corrections(
    certificate: Certificate,
) -> list[tuple[CertificateRow, CertificateRow | None]]:
    """Return (issued row, current row) for each certified result that has changed since issue.

    The current row is None if a correction has removed the teacher's result.
    """
    rows = _get_rows_by_teacher([certificate.teacher_id], certificate.content["years"])
    current_rows = {row["round_id"]: row for row in rows.get(certificate.teacher_id, [])}
    pairs = [(row, current_rows.get(row["round_id"])) for row in certificate.content["rows"]]
    return [
        (issued, current)
        for issued, current in pairs
        if current is None or any(issued[key] != current[key] for key in _CERTIFIED_KEYS)
    ]


def _get_rows_by_teacher(
    teacher_ids: Sequence[int], years: Iterable[str]
) -> dict[int, list[CertificateRow]]:
    """Return the results in effect, oldest first, with each year's result after its terms."""
    in_years = Q(pk__in=[])
    for year in years:
        in_years |= Q(version__round__term__code__startswith=year)
    results: QuerySet[Result] = (
        Result.including_years.filter_in_effect()
        .filter(in_years, teacher__in=teacher_ids)
        .select_related("college")
        .prefetch_related("version__round__term")
    )
    codes = {
        class_["course_code"]
        for result in results
        for class_ in result.breakdown.get("classes", [])
    }
    courses = Course.objects.exclude(name="").in_bulk(codes, field_name="code")
    rows: dict[int, list[CertificateRow]] = {}
    for result in sorted(results, key=_get_sort_key):
        rows.setdefault(result.teacher_id, []).append(_build_row(result, courses))
    return rows


def _get_sort_key(result: Result) -> tuple[str, bool, str, int]:
    round_ = result.version.round
    return round_.academic_year, round_.is_yearly, round_.term.code, round_.pk


def _build_row(result: Result, courses: Mapping[str, Course]) -> CertificateRow:
    round_, rank = result.version.round, _get_certified_rank(result)
    classes = result.breakdown.get("classes", [])
    counted = [
        class_ for class_ in classes if class_["score"] is not None and class_.get("counted", True)
    ]
    # A ratings file that has no course names leaves the code as the name.
    names = (class_["course_name"] for class_ in counted or classes)
    course_names = dict.fromkeys(str(courses.get(name, name)) for name in names)
    return {
        "round_id": round_.pk,
        "is_yearly": round_.is_yearly,
        "term": round_.academic_year if round_.is_yearly else round_.term.code,
        "round_name": _("Yearly assessment") if round_.is_yearly else round_.name,
        "courses": join_list(filter(None, course_names), _),
        "score": result.score,
        "grade": result.grade,
        "grade_label": get_grade_label(result.grade),
        "rank": rank and rank.rank,
        "group_size": rank and rank.size,
        "group": rank.group if rank else "",
    }


def _get_certified_rank(result: Result) -> GroupRank | None:
    """Return the rank that the report shows, or the university's if the report withholds it."""
    if result.rank is None:
        return None
    university_size = result.version.group_statistics[UNIVERSITY]["size"]
    return get_group_rank(result) or GroupRank(result.rank, university_size, _("University"))
