"""Building teachers' reports, with the same number of queries for one teacher or a college."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.urls import reverse

from core.campus.models import Term, User
from core.prepared_queries import IdPlaceholder, PreparedQuery
from core.ui.times import format_local_time
from evaluation.models import Round
from grading.calculation.breakdown import UNIVERSITY
from grading.models import Appeal, Decision, Result, ResultVersion
from grading.queries import comparison
from grading.queries.calculation_steps import CalculationStep, explain_result
from grading.queries.indicators import IndicatorSummary
from grading.queries.released_comments import TeacherComments, get_released_comments

_HISTORY_FIELDS = (
    "teacher", "pk", "version__round", "version__round__is_yearly",
    "version__round__term__code", "version__round__name",
    "classes", "responses", "score", "grade", "version__published",
)  # fmt: skip
_HISTORY_QUERY = PreparedQuery(
    lambda: (
        Result.including_years.filter_in_effect()
        .filter(teacher=IdPlaceholder("teacher"))
        .values_list(*_HISTORY_FIELDS)
    )
)
_RESULT_QUERY = PreparedQuery(
    lambda: Result.including_years.select_related("college", "version__round__term").filter(
        pk=IdPlaceholder("result")
    )
)
_APPEALS_QUERY = PreparedQuery(
    lambda: _get_teacher_appeals(IdPlaceholder("teacher")).filter(
        result__version__round=IdPlaceholder("round")
    )
)


class PublishedResult(NamedTuple):
    """One row of a teacher's history, for a term's round or for a year."""

    teacher_id: int
    result_id: int
    round_id: int
    is_yearly: bool
    term_code: str
    round_name: str
    classes: int
    responses: int
    score: float | None
    grade: str
    published: datetime | None

    @property
    def title(self) -> str:
        if self.is_yearly:
            return str(Round(term=Term(code=self.term_code), is_yearly=True))
        return Round.format_title(self.term_code, self.round_name)

    @property
    def published_at(self) -> str:
        return format_local_time(self.published)

    def get_absolute_url(self) -> str:
        return reverse("grading:report", args=[self.round_id, self.teacher_id])


@dataclass(frozen=True)
class TeacherReport:
    result: Result
    group_rank: comparison.GroupRank | None
    steady_score: float | None
    stability: float | None
    indicators: list[IndicatorSummary]
    history: list[PublishedResult]
    comments: TeacherComments
    decision: Decision | None
    steps: list[CalculationStep]


def build_reports(
    version: ResultVersion,
    results: Sequence[Result],
    histories: Mapping[int, Sequence[PublishedResult]],
    *,
    for_reviewer: bool,
) -> list[TeacherReport]:
    """Return a report for each of `results`, as its teacher sees it unless `for_reviewer`.

    `histories` is the output of `get_histories` for the results in effect that the reader may see.
    """
    comments = get_released_comments(version, results)
    decisions = Decision.objects.in_bulk(
        {result.breakdown["decision"] for result in results} - {None}
    )
    # Under a share limit, stability discloses the grade threshold, which is a colleague's score.
    shows_stability = for_reviewer or not version.rule.scale.has_limits
    combines_staff_sources = version.combines_staff_sources and not for_reviewer
    reports = []
    for result in results:
        result.version = version
        group = comparison.get_comparison_group(result)
        decision = decisions.get(result.breakdown["decision"])
        # The steady score discloses the mean of all teachers.
        shows_steady_score = for_reviewer or comparison.get_disclosable_size(result, UNIVERSITY)
        reports.append(
            TeacherReport(
                result=result,
                group_rank=comparison.get_group_rank(result),
                steady_score=result.steady_score if shows_steady_score else None,
                stability=result.stability if shows_stability else None,
                indicators=[
                    IndicatorSummary(version.get_tree(rating_set["assignment"]), rating_set, group)
                    for rating_set in result.breakdown["rating_sets"]
                ],
                history=[row for row in histories.get(result.teacher_id, []) if not row.is_yearly],
                comments=comments.get(result.teacher_id, TeacherComments()),
                decision=decision,
                steps=list(
                    explain_result(result, decision, combines_staff_sources=combines_staff_sources)
                ),
            )
        )
    return reports


def find_own_report(teacher: User, round_id: str) -> tuple[Result | None, list[PublishedResult]]:
    """Return the published result of `teacher` in `round_id`, and their history, oldest first.

    Without one, the result is that of their latest term, or else of their latest year.
    """
    history = _sort_history(_HISTORY_QUERY.fetch_rows(teacher=teacher.pk))
    requested = [row for row in history if str(row.round_id) == round_id]
    rows = requested or [row for row in history if not row.is_yearly] or history
    if not (rows and (results := _RESULT_QUERY.fetch_rows(result=rows[-1].result_id))):
        return None, history
    results[0].teacher = teacher
    return results[0], history


def get_appeals(result: Result) -> list[Appeal]:
    """Return the teacher's appeals against any version of the round, from merged accounts too."""
    return _APPEALS_QUERY.fetch_rows(teacher=result.teacher_id, round=result.version.round_id)


def get_appeals_without_result(teacher: User) -> QuerySet[Appeal]:
    """Return the appeals of `teacher` in rounds where a correction has removed their result."""
    round_ids = Result.including_years.filter_owned_by(teacher).values("version__round")
    appeals = _get_teacher_appeals(teacher.pk).exclude(result__version__round__in=round_ids)
    return appeals.select_related("result__version__round__term")


def _get_teacher_appeals(teacher_id: int | IdPlaceholder) -> QuerySet[Appeal]:
    accounts = User.objects.filter(Q(pk=teacher_id) | Q(merged_into=teacher_id))
    return Appeal.objects.filter(result__teacher__in=accounts)


def get_histories(results: QuerySet[Result]) -> dict[int, list[PublishedResult]]:
    """Return `results` by teacher id, oldest first."""
    histories: dict[int, list[PublishedResult]] = {}
    for row in _sort_history(results.values_list(*_HISTORY_FIELDS)):
        histories.setdefault(row.teacher_id, []).append(row)
    return histories


def _sort_history(rows: Iterable[tuple[Any, ...]]) -> list[PublishedResult]:
    return sorted(map(PublishedResult._make, rows), key=attrgetter("term_code", "round_id"))
