from datetime import datetime

from django.db.models import F
from ninja import Query, Router
from pydantic import BaseModel, Field

from core.campus.permissions import check_role
from predictor.models import CreditWarning
from predictor.models.credit_warnings import CreditWarningStatus
from predictor.permissions import STUDENT_CARE_ROLES
from xuejian.api.authentication import TokenRequest
from xuejian.api.schemas import Page, PageQuery, TermCode, with_errors

router = Router(tags=["credit warnings"])


class CreditWarningQuery(PageQuery):
    term: TermCode | None = Field(None, description="The last term of the marks behind a warning.")
    student_id: str = ""
    status: list[CreditWarningStatus] = Field(
        [CreditWarningStatus.CONFIRMED], description="By default, the warnings in force."
    )


class CreditWarningItem(BaseModel):
    id: int
    student_id: str
    student_name: str
    term: str
    level: str
    status: CreditWarningStatus
    earned_credits: float
    failed_credits: float
    gpa: float | None
    confirmed: datetime | None
    received: datetime | None = Field(description="When the student acknowledged it.")
    ended: datetime | None


@router.get(
    "/credit-warnings", response=with_errors(Page[CreditWarningItem]), url_name="credit-warnings"
)
def list_credit_warnings(
    request: TokenRequest, query: Query[CreditWarningQuery]
) -> Page[CreditWarningItem]:
    """Return the credit warnings (学业预警) of the owner's students."""
    check_role(request.user, *STUDENT_CARE_ROLES)
    warnings = CreditWarning.objects.visible_to(request.user).filter(status__in=query.status)
    if query.term:
        warnings = warnings.filter(term=query.term)
    if query.student_id:
        warnings = warnings.filter(student__number=query.student_id)
    rows = warnings.annotate(student_name=F("student__name")).order_by("pk")
    return query.build_page(
        CreditWarningItem,
        rows.values("student__number", *CreditWarningItem.model_fields),
        lambda row: CreditWarningItem(**row | {"student_id": row["student__number"]}),
    )
