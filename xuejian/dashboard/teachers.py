"""For a teacher: their published results, and their classes this term."""

from collections.abc import Iterator

from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import User
from core.ui import charts
from evaluation.models import Round
from grading.models import Result
from grading.models.labels import get_grade_label
from grading.queries.trend import TREND_TERM_COUNT
from predictor.models import GradebookRow, GradebookSnapshot
from predictor.queries.lists import AT_RISK_ALERTS
from predictor.queries.terms import get_current_term_code
from surveys.models import Survey
from surveys.queries import count_totals, get_participations
from xuejian.dashboard.response_rates import build_rate_tile
from xuejian.dashboard.widgets import DashboardChart, DashboardLink, DashboardSection, DashboardTile


def build_teacher_sections(user: User) -> Iterator[DashboardSection]:
    if section := _build_result_section(user):
        yield section
    yield _build_class_section(user)


def _build_result_section(user: User) -> DashboardSection | None:
    owned = Result.objects.filter_owned_by(user)
    ordered = owned.order_by("-version__round__term__code", "-version__round_id")
    fields = ("version__round__term__code", "version__round__name", "score", "grade", "responses")
    if not (rows := list(ordered.values_list(*fields)[:TREND_TERM_COUNT])):
        return None
    term, name, score, grade, responses = rows[0]
    url = reverse("grading:own")
    tiles = [DashboardTile(_("Grade"), get_grade_label(grade), url, Round.format_title(term, name))]
    if score is not None:
        detail = _("Responses: %(count)s") % {"count": responses}
        tiles.append(DashboardTile(_("Score"), f"{score:.2f}", url, detail))
    scores = {" ".join(row[:2]).strip(): row[2] for row in reversed(rows) if row[2] is not None}
    chart = (
        DashboardChart(_("Score by term"), charts.build_trend_chart(scores, y=_("Score")), url)
        if len(scores) > 1
        else None
    )
    links = [DashboardLink(_("Read the report"), url)]
    return DashboardSection(_("My results"), tiles, links, chart=chart)


def _build_class_section(user: User) -> DashboardSection:
    term_code = get_current_term_code()
    classes = user.classes.filter(term__code=term_code)
    class_ids = list(classes.order_by().values_list("pk", flat=True))
    snapshots = GradebookSnapshot.objects.latest_per_class().filter(teaching_class__in=class_ids)
    at_risk_rows = GradebookRow.objects.filter(
        snapshot__in=snapshots.filter(finished=False, pending=False), alert__in=AT_RISK_ALERTS
    )
    at_risk_count = at_risk_rows.order_by().values("student").distinct().count()
    url = reverse("predictor:classes", query={"term": term_code, "teacher": user.pk})
    detail = _("Without a gradebook: %(count)s") % {"count": len(class_ids) - snapshots.count()}
    tiles = [
        DashboardTile(_("Classes this term"), len(class_ids), url, detail),
        DashboardTile(_("Students at risk"), at_risk_count, url, needs_action=at_risk_count > 0),
    ]
    for survey in Survey.objects.filter_accepting().exclude(round=None):
        own = get_participations(survey).filter(survey_class__teaching_class__in=user.classes.all())
        if (totals := count_totals(own))["due"]:
            tiles.append(build_rate_tile(survey, totals, reverse("surveys:own")))
    links = [
        DashboardLink(_("Upload a gradebook"), reverse("uploads:new", args=["gradebook"])),
        DashboardLink(_("My surveys"), reverse("surveys:own")),
    ]
    return DashboardSection(_("My teaching"), tiles, links)
