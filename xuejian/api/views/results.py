"""Teachers' results for a round or an academic year, with the fields of `xuejian export`."""

from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Query, Router
from pydantic import BaseModel, Field

from core.campus.models import MANAGER_ROLES, Role, User
from core.campus.permissions import check_role
from core.campus.staff_numbers import get_staff_number
from evaluation.models import Round
from grading.calculation.breakdown import UNIVERSITY
from grading.exporters import result_table
from grading.models import Result
from grading.queries import comparison
from xuejian.api.authentication import TokenRequest
from xuejian.api.errors import ApiError, ErrorCode
from xuejian.api.schemas import Page, PageQuery, RoundQuery, with_errors
from xuejian.api.shortcuts import get_round_or_404

router = Router(tags=["results"])

_PUBLISHED_HELP = "Use the published version, even if the owner may see a later draft."


class ResultQuery(RoundQuery):
    published: bool = Field(False, description=_PUBLISHED_HELP)


class YearlyResultQuery(PageQuery):
    year: str = Field(pattern=r"^20[0-9]{2}-20[0-9]{2}$", examples=["2026-2027"])
    published: bool = Field(False, description=_PUBLISHED_HELP)


class ResultItem(BaseModel):
    teacher_id: str
    teacher_name: str
    classes: int | None
    responses: int | None
    score: float | None
    low: float | None
    high: float | None
    steady_score: float | None
    grade: str = Field(description="A built-in key such as `excellent`, or the rule's own name.")
    rank: int | None = Field(description="In the university.")


@router.get("/results", response=with_errors(Page[ResultItem]), url_name="results")
def list_results(
    request: TokenRequest, response: HttpResponse, query: Query[ResultQuery]
) -> Page[ResultItem]:
    """Return a round's results by rank.

    The office and college staff get the latest version, which may be a draft. A teacher gets their
    own published result. The headers `Result-Version` and `Result-Stage` name the version.
    """
    check_role(request.user, Role.TEACHER, *MANAGER_ROLES)
    return _build_result_page(request.user, get_round_or_404(query), query, response)


@router.get("/yearly-results", response=with_errors(Page[ResultItem]), url_name="yearly-results")
def list_yearly_results(
    request: TokenRequest, response: HttpResponse, query: Query[YearlyResultQuery]
) -> Page[ResultItem]:
    """Return the results of an academic year's assessment, as `/results` does for a round."""
    check_role(request.user, Role.TEACHER, *MANAGER_ROLES)
    year = get_object_or_404(Round.including_years, is_yearly=True, term__code=f"{query.year}-1")
    return _build_result_page(request.user, year, query, response)


def _build_result_page(
    user: User, round_: Round, query: ResultQuery | YearlyResultQuery, response: HttpResponse
) -> Page[ResultItem]:
    versions = round_.result_versions.all()
    if query.published or not user.has_role(*MANAGER_ROLES):
        versions = versions.filter_in_effect()
    if (version := versions.first()) is None:
        return Page[ResultItem](count=0, items=[])
    if version.is_stale and not version.is_public:
        raise ApiError(ErrorCode.RESULTS_OUTDATED)
    response["Result-Version"], response["Result-Stage"] = version.number, version.stage

    managed = version.results.filter_managed_by(user)
    own = version.results.filter_owned_by(user)
    is_own_managed = managed.filter(teacher=user).exists()

    def build_item(result: Result) -> ResultItem:
        row = result_table.build_row(get_staff_number(result.teacher), result.teacher.name, result)
        item = ResultItem(**dict(zip(result_table.HEADERS, row, strict=True)))
        if result.teacher_id == user.pk and not is_own_managed:
            _hide_group_figures(item, result)
        return item

    results = (managed | own).select_related("teacher").defer("breakdown")
    ordered = results.order_by(F("rank").asc(nulls_last=True), "teacher__username")
    return query.build_page(ResultItem, ordered, build_item)


def _hide_group_figures(item: ResultItem, result: Result) -> None:
    """Clear the fields of `item` that the teacher's own report withholds."""
    if not comparison.get_disclosable_size(result, UNIVERSITY):
        item.steady_score = None
    group_rank = comparison.get_group_rank(result)
    if not (group_rank and group_rank.group == _("University")):
        item.rank = None
