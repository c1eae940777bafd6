"""Forecasts from gradebooks, and start-of-term forecasts from transcripts."""

from django.db.models import Exists, F, OuterRef, Prefetch
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from core.campus.models import MANAGER_ROLES, Role, Student, TeachingClass, Term
from core.campus.permissions import check_role
from predictor.models import AlertKind, GradebookRow, GradebookSnapshot, TermForecast
from predictor.permissions import STUDENT_CARE_ROLES, TEACHING_ROLES
from predictor.queries import term_forecasts
from xuejian.api.authentication import TokenRequest
from xuejian.api.schemas import Page, PageQuery, TermCode, with_errors

router = Router(tags=["forecasts"])


class StudentTermQuery(PageQuery):
    term: TermCode
    student_id: str = ""


class ForecastQuery(StudentTermQuery):
    course: str = Field("", description="A course code.")
    alert: list[AlertKind] = Field([], description="Only rows with one of these alerts.")


class ForecastItem(BaseModel):
    student_id: str
    course: str
    class_name: str
    full_marks: float = Field(description="The scale of `predicted`, `low` and `high`.")
    predicted: float | None
    low: float | None
    high: float | None
    fail_probability: float | None
    risk_rank: int | None = Field(description="1 is most at risk in the class.")
    alert: AlertKind | None
    is_pending: bool = Field(description="True until a worker has forecast the latest marks.")
    is_from_other_courses: bool = Field(description="True if the course has too little history.")


class CourseForecastItem(BaseModel):
    course: str
    credits: float | None
    predicted: float | None
    low: float | None
    high: float | None
    fail_probability: float | None


class TermForecastItem(BaseModel):
    student_id: str
    current_level: str = Field(description="Blank for no credit warning.")
    expected_failed_credits: float
    warning_probability: float = Field(description="Of being at any level when the term ends.")
    worsening_probability: float = Field(description="Of ending above `current_level`.")
    courses: list[CourseForecastItem]


@router.get("/forecasts", response=with_errors(Page[ForecastItem]), url_name="forecasts")
def list_forecasts(request: TokenRequest, query: Query[ForecastQuery]) -> Page[ForecastItem]:
    """Return each student's forecast and alert in the latest unfinished gradebook of each class."""
    check_role(request.user, *TEACHING_ROLES, Role.COUNSELLOR)
    term = get_object_or_404(Term, code=query.term)
    snapshots = GradebookSnapshot.objects.in_progress().filter(teaching_class__term=term)
    if query.course:
        snapshots = snapshots.filter(teaching_class__course__code=query.course)
    rows = GradebookRow.objects.visible_to(request.user)
    if request.user.has_role(*MANAGER_ROLES):
        rows = rows.filter(snapshot__in=snapshots)
    else:  # with IN, SQLite would look up each of the user's students in every class of the term
        rows = rows.filter(Exists(snapshots.filter(pk=OuterRef("snapshot"))))
    if query.student_id:
        rows = rows.filter(student__number=query.student_id)
    if query.alert:
        rows = rows.filter(alert__in=query.alert)
    with_classes = GradebookSnapshot.objects.select_related("teaching_class__course").only(
        "forecast_full_marks", "pending", "pooled_model", "teaching_class"
    )
    rows = (
        rows.defer("marks", "excused")
        .order_by("snapshot_id", "student_id")
        .prefetch_related(
            Prefetch("student", Student.objects.only("number")), Prefetch("snapshot", with_classes)
        )
    )
    return query.build_page(ForecastItem, rows, _build_forecast_item)


@router.get(
    "/term-forecasts", response=with_errors(Page[TermForecastItem]), url_name="term-forecasts"
)
def list_term_forecasts(
    request: TokenRequest, query: Query[StudentTermQuery]
) -> Page[TermForecastItem]:
    """Return each student's start-of-term forecast."""
    check_role(request.user, *STUDENT_CARE_ROLES)
    term = get_object_or_404(Term, code=query.term)
    forecasts = term_forecasts.list_term_forecasts(request.user).filter(term=term)
    if query.student_id:
        forecasts = forecasts.filter(student__number=query.student_id)
    classes = TeachingClass.objects.filter(term=term).order_by()
    course_codes = dict(classes.values_list("pk", "course__code"))

    def build_item(forecast: TermForecast) -> TermForecastItem:
        courses = [
            dict(zip(CourseForecastItem.model_fields, [course_codes[pk], *values], strict=True))
            for pk, *values in forecast.courses
            if pk in course_codes  # the class may have been deleted since
        ]
        return TermForecastItem.model_validate(
            vars(forecast) | {"student_id": vars(forecast)["number"], "courses": courses}
        )

    rows = forecasts.annotate(number=F("student__number")).order_by("student_id")
    return query.build_page(TermForecastItem, rows, build_item)


def _build_forecast_item(row: GradebookRow) -> ForecastItem:
    snapshot = row.snapshot
    return ForecastItem(
        student_id=row.student.number,
        course=snapshot.teaching_class.course.code,
        class_name=snapshot.teaching_class.name,
        full_marks=snapshot.forecast_full_marks,
        predicted=row.predicted_points,
        low=row.low_points,
        high=row.high_points,
        fail_probability=row.fail_probability,
        risk_rank=row.risk_rank,
        alert=AlertKind(row.alert) if row.alert else None,
        is_pending=snapshot.pending,
        is_from_other_courses=snapshot.pooled_model_id is not None,
    )
