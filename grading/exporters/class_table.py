"""The table with a row for each teacher and class, for `xuejian export classes` and downloads."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext

from core.campus.staff_numbers import get_staff_number
from core.i18n import N_
from evaluation.calculation.sources import STUDENT
from evaluation.models.labels import get_source_label
from grading.models.labels import get_grade_label
from grading.queries.analysis import RoundAnalysis
from grading.queries.version_figures import get_enrolment
from numerics.grades import round_half_up

_COLUMN_LABELS = {
    "teacher_id": N_("Staff number"),
    "teacher_name": N_("Teacher"),
    "college": N_("College"),
    "title": N_("Job title"),
    "course": N_("Course code"),
    "course_name": N_("Course"),
    "course_type": N_("Course type"),
    "class": N_("Class"),
    "enrolment": N_("Enrolment"),
    "responses": N_("Responses"),
    "response_rate": N_("Response rate"),
    "counted": N_("Counts toward the result"),
    "teacher_score": N_("Teacher's score"),
    "grade": N_("Grade"),
}


def build_class_table(
    analysis: RoundAnalysis, *, is_translated: bool = False
) -> tuple[list[str], list[list[Any]]]:
    """Return the headers and rows. They end with a score column for each source.

    The students' score is the class's own. Any other source's is the teacher's.
    """
    records = list(_iter_records(analysis))
    sources = list(dict.fromkeys([STUDENT, *(key for _, scores in records for key in scores)]))
    if is_translated:
        headers = [
            *map(gettext, _COLUMN_LABELS.values()),
            *(gettext("Score from: %(source)s") % {"source": get_source_label(s)} for s in sources),
        ]
        for record, _scores in records:
            record["grade"] = get_grade_label(record["grade"])
    else:
        headers = [*_COLUMN_LABELS, *(f"{source}_score" for source in sources)]
    return headers, [
        [*map(record.get, _COLUMN_LABELS), *(_round_score(scores.get(key)) for key in sources)]
        for record, scores in records
    ]


def _iter_records(analysis: RoundAnalysis) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield each row's values and its scores by source. A teacher with no class has one row."""
    for result in analysis.results.select_related("teacher", "college").order_by(
        "teacher__username"
    ):
        teacher = {
            "teacher_id": get_staff_number(result.teacher),
            "teacher_name": result.teacher.name,
            "college": result.college and result.college.name,
            "title": result.teacher.title,
            "teacher_score": _round_score(result.score),
            "grade": result.grade,
        }
        scores = {item["source"]: item["score"] for item in result.breakdown["sources"]}
        if not result.breakdown["classes"]:
            yield teacher, scores
        for item in result.breakdown["classes"]:
            rate = item["response_rate"]
            record = {
                "course": item["course_code"],
                "course_name": item["course_name"],
                "course_type": analysis.get_course_type(
                    (result.teacher_id, item["course_code"], item["class_name"])
                ),
                "class": item["class_name"],
                "enrolment": get_enrolment(item),
                "responses": item["responses"],
                "response_rate": None if rate is None else Decimal(f"{rate:.4f}"),
                "counted": int(item["score"] is not None and item.get("counted", True)),
            }
            yield teacher | record, scores | {STUDENT: item["score"]}


def _round_score(score: float | None) -> Decimal | None:
    return None if score is None else Decimal(f"{round_half_up(score):.2f}")
