"""Survey completion. No route reads a survey's responses."""

from django.db.models import Exists, F, Func, OuterRef, QuerySet, Subquery
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from pydantic import BaseModel, Field

from core.campus.models import Student
from core.campus.permissions import check_role
from surveys import queries
from surveys.models import Participation, Survey, SurveyState
from surveys.permissions import PARTICIPATION_ROLES
from xuejian.api.authentication import TokenRequest
from xuejian.api.schemas import Page, RoundQuery, with_errors
from xuejian.api.shortcuts import get_round_or_404

router = Router(tags=["surveys"])


class ParticipationQuery(RoundQuery):
    student_id: str = ""
    unfinished: bool = Field(False, description="Only students who have questionnaires left.")


class ParticipationItem(BaseModel):
    student_id: str
    due: int = Field(description="The number of classes that the student is asked to rate.")
    done: int


@router.get(
    "/participation", response=with_errors(Page[ParticipationItem]), url_name="participation"
)
def list_participation(
    request: TokenRequest, query: Query[ParticipationQuery]
) -> Page[ParticipationItem]:
    """Return how many questionnaires each student has completed in a survey that was opened."""
    check_role(request.user, *PARTICIPATION_ROLES)
    opened_surveys = Survey.objects.exclude(state=SurveyState.DRAFT)
    survey = get_object_or_404(opened_surveys, round=get_round_or_404(query))
    # Grouping all 320,000 rows for one page takes 2.5 s, so the page's students are found first.
    due = queries.get_participations_by_student(survey).filter(student=OuterRef("pk"))
    listed = due.filter(is_done=False) if query.unfinished else due
    students = Student.objects.visible_to(request.user).filter(Exists(listed))
    if query.student_id:
        students = students.filter(number=query.student_id)
    rows = students.order_by("number").values(
        student_id=F("number"), due=_count_rows(due), done=_count_rows(due.filter(is_done=True))
    )
    return query.build_page(ParticipationItem, rows, ParticipationItem.model_validate)


def _count_rows(participations: QuerySet[Participation]) -> Subquery:
    # Unlike `Count`, a plain function adds no GROUP BY, so no rows give 0.
    return Subquery(participations.values(count=Func("pk", function="COUNT")))
