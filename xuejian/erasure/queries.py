from django.utils import timezone

from core.campus import terms
from core.campus.models import Enrolment
from core.jobs.clock import get_database_time
from evaluation.models import Observation
from grading.models import ImprovementPlan
from predictor.models import GradebookSnapshot
from predictor.queries.cases import get_oldest_case_terms
from predictor.queries.transcripts import list_expired_transcript_terms
from xuejian.models import RetentionPolicy

_TERMS_PER_YEAR = 2


def get_oldest_retained_term() -> str | None:
    """Return the oldest term code that the policy keeps, by the database's clock, if one is set."""
    if policy := RetentionPolicy.objects.first():
        today = timezone.localdate(get_database_time())
        return terms.get_term_code(today, _TERMS_PER_YEAR * policy.years)
    return None


def get_expired_terms() -> list[str]:
    """Return the codes of the expired terms that still have data to erase, oldest first."""
    if (oldest_retained := get_oldest_retained_term()) is None:
        return []
    field = "teaching_class__term__code"
    codes = {code for code in get_oldest_case_terms() if code < oldest_retained}
    for rows in (GradebookSnapshot.objects.all(), Enrolment.objects.all()):
        expired = rows.filter(teaching_class__term__code__lt=oldest_retained)
        codes.update(expired.order_by().values_list(field, flat=True).distinct())
    visits = Observation.objects.filter_with_text().filter(term__code__lt=oldest_retained)
    codes.update(visits.values_list("term__code", flat=True).distinct())
    plans = ImprovementPlan.objects.filter_expired(oldest_retained)
    codes.update(plans.values_list("round__term__code", flat=True).distinct())
    return sorted(codes | list_expired_transcript_terms(oldest_retained))
