"""The pages that follow a survey. They show counts, and no response while it is open."""

from typing import Any

from django.db.models import F, Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import MANAGER_ROLES, TeachingClass
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import get_site_url, has_enabled_channel
from core.ui.tables import BaseTable, render_tables
from evaluation.models import RatingSource
from surveys import queries, tables
from surveys.exporters import render_qr_code
from surveys.models import Participation, Survey, SurveyClass, SurveyState
from surveys.permissions import PARTICIPATION_ROLES
from surveys.services import participation
from surveys.views.shortcuts import CLASS_GROUPS, get_round_survey_or_404

_COLLEGE_GROUPS = {"college": "student__college__name"}
_COHORT_GROUPS = _COLLEGE_GROUPS | {"cohort": "student__cohort"}


@require_role(*PARTICIPATION_ROLES)
def list_surveys(request: AuthenticatedRequest) -> HttpResponseBase:
    surveys = Survey.objects.exclude(round=None).select_related("round__term")
    if not request.user.is_office:
        surveys = surveys.exclude(state=SurveyState.DRAFT)
    view_name = "surveys:survey" if request.user.has_role(*MANAGER_ROLES) else "surveys:unfinished"
    title = _("Online surveys")
    table = tables.SurveyTable(surveys, title=title, view_name=view_name)
    return render_tables(request, "surveys/list.html", {"title": title, "table": table})


@require_role(*MANAGER_ROLES)
def show_survey(request: AuthenticatedRequest, pk: int, tab: str = "college") -> HttpResponseBase:
    survey = get_round_survey_or_404(pk)
    context = _build_page_context(request, survey)
    if survey.state == SurveyState.DRAFT:
        return render(request, "surveys/draft.html", context)
    context |= {"tab": tab, "table": _build_tab_table(request, survey, tab)}
    return render_tables(request, "surveys/survey.html", context)


@require_role(*PARTICIPATION_ROLES)
def list_students(
    request: AuthenticatedRequest, pk: int, is_unfinished: bool = False
) -> HttpResponseBase:
    survey = get_round_survey_or_404(pk)
    table_class = tables.StudentProgressTable
    rows = queries.count_participations(
        table_class.apply_search(request, queries.get_participations(survey, request.user)),
        number="student__number",
        name="student__name",
        **_COHORT_GROUPS,
    )
    if is_unfinished:
        rows = rows.filter(done__lt=F("due"))
    title = _("Students who have not finished") if is_unfinished else _("All students")
    context = _build_page_context(request, survey) | {
        "tab": "unfinished" if is_unfinished else "students",
        "table": table_class(rows, title=title),
    }
    return render_tables(request, "surveys/survey.html", context)


def show_qr_code(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    classes = SurveyClass.objects.filter(
        Q(survey__owner=None) | Q(survey__owner=request.user),
        teaching_class__in=TeachingClass.objects.visible_to(request.user),
    )
    survey_class = get_object_or_404(classes.defer("responses"), pk=pk)
    url = get_site_url() + survey_class.get_absolute_url()
    context = {
        "title": str(survey_class),
        "lead": str(survey_class.survey),
        "url": url,
        "qr_code": render_qr_code(url),
    }
    return render(request, "surveys/qr_code.html", context)


def _build_page_context(request: AuthenticatedRequest, survey: Survey) -> dict[str, Any]:
    context = {
        "title": str(survey),
        "back": (_("Online surveys"), reverse("surveys:list")),
        "survey": survey,
        "is_manager": request.user.has_role(*MANAGER_ROLES),
        "totals": queries.count_totals(queries.get_participations(survey, request.user)),
    }
    if request.user.is_office and survey.round:
        class_count = participation.filter_surveyable_classes(survey.round).count()
        enrolled_count = participation.filter_enrolled_classes(survey.round).count()
        context |= {
            "assignments": survey.round.assignments.filter(source=RatingSource.STUDENT),
            "class_count": class_count,
            "omitted_class_count": enrolled_count - class_count,
            "unscored_classes": queries.list_unscored_classes(survey),
            "can_notify": has_enabled_channel(),
        }
    return context


def _build_tab_table(request: AuthenticatedRequest, survey: Survey, tab: str) -> BaseTable:
    """Classes are in scope by their course's college, and students by their own."""
    user = request.user
    classes = survey.classes.filter(user.get_scope_filter("teaching_class__course__college"))
    if tab == "answers":
        answers = list(queries.iter_course_answers(survey, classes))
        return tables.CourseAnswerTable(answers, title=_("Course questions"))
    table_class: type[BaseTable] = tables.CollegeRateTable
    rows, groups = queries.get_participations(survey, user), _COLLEGE_GROUPS
    if tab == "class":
        table_class, groups = tables.ClassRateTable, CLASS_GROUPS
        rows = Participation.objects.filter(survey_class__in=classes)
    elif tab == "cohort":
        table_class, groups = tables.CohortRateTable, _COHORT_GROUPS
    if table_class.search_fields:
        rows = table_class.apply_search(request, rows)
    return table_class(queries.count_participations(rows, **groups), title=_("Response rate"))
