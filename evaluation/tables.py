from datetime import date, datetime
from typing import Any
from urllib.parse import urlencode

import django_tables2 as tables
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from core.campus.models import Course, TeachingClass, User
from core.ui.badges import render_badge
from core.ui.name_lookups import build_search_filter
from core.ui.tables import TALL_ROWS_PER_PAGE, ActionColumn, BaseTable, NumberColumn, TimeColumn
from core.uploads.models import Upload
from evaluation.calculation.tree import IndicatorNode
from evaluation.models import Observation, SupervisorGrade, VisitQuota
from evaluation.models.labels import get_grade_badge_style, get_source_label
from evaluation.queries.visits import compute_visit_score

_PROSE = {"td": {"class": "prose"}}
_NOWRAP = {"td": {"class": "text-nowrap"}}
_NUMBER = {"cell": {"class": "number"}}


def _get_upload_url(value: Upload | None) -> str | None:
    return value.get_absolute_url() if value else None


def _get_visit_url(record: Observation, table: Any) -> str:
    """Return the URL of the form for the reader's own pending visit, or else of the record."""
    if record.answered is None and record.rater_id == table.request.user.pk:
        return record.get_absolute_url()
    return reverse("evaluation:visit", args=[record.pk])


class AnswerTimeColumn(TimeColumn):
    def __init__(self) -> None:
        super().__init__(_("Time answered"), empty_values=())

    def render(self, value: datetime | None) -> str:
        return super().render(value) if value else render_badge(gettext("Not answered"), "warn")

    def value(self, value: datetime | None) -> str:
        return super().value(value) if value else gettext("Not answered")


class VisitDateColumn(tables.Column):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_("Date"), attrs=_NOWRAP)

    def render(self, value: date) -> str:
        return value.isoformat()


class SchemeTable(BaseTable):
    name = tables.Column(
        _("Scheme"), linkify=("evaluation:scheme", [tables.A("scheme_id")]), attrs=_PROSE
    )
    leaves = tables.Column(_("Indicators rated"), accessor="tree", orderable=False, attrs=_NUMBER)
    number = tables.Column(_("Version"), attrs=_NUMBER)
    rounds = tables.Column(_("Rounds"), attrs=_NUMBER)

    def render_leaves(self, value: IndicatorNode) -> int:
        return len(value.leaves)


class SchemeAssignmentTable(BaseTable):
    source = tables.Column(_("Rated by"))
    course_type = tables.Column(_("Course type"))
    version = tables.Column(_("Scheme"), linkify=True, attrs=_PROSE)
    remark = tables.Column(_("Remark"), attrs=_PROSE)
    action = ActionColumn("evaluation/assignment_actions.html")

    class Meta:
        orderable = False

    def value_version(self, value: object) -> str:
        return str(value)


class ExpertTable(BaseTable):
    """The experts of one group. The view adds a weight column per indicator."""

    expert = tables.Column(_("Expert"))
    status = tables.Column(_("Status"))
    cr = tables.Column("CR", attrs=_NUMBER)
    action = ActionColumn("evaluation/withdraw_matrix.html")

    class Meta:
        orderable = False
        sequence = ("...", "action")


class ObservationTable(BaseTable):
    """The status of each observation. It never shows the points."""

    teacher = tables.Column(_("Teacher"), order_by="teacher__name")
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    source = tables.Column(_("Rated by"), accessor="assignment__source")
    rater = tables.Column(_("Observer"), order_by="rater__name")
    answered = AnswerTimeColumn()
    action = ActionColumn("evaluation/withdraw_observation.html")

    desktop_only_columns = ("number", "source")
    search_fields = ("teacher__name", "teacher__username", "rater__name", "rater__username")

    class Meta:
        empty_text = _("No observations to show.")

    def render_source(self, value: str) -> str:
        return get_source_label(value)


class ObservationRequestTable(BaseTable):
    """The observations requested from one rater."""

    teacher = tables.Column(
        _("Teacher"), order_by="teacher__name", linkify=lambda record: record.get_absolute_url()
    )
    answered = AnswerTimeColumn()
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    college = tables.Column(_("College"), accessor="teacher__college__name")
    teaching_class = tables.Column(_("Class"), orderable=False, attrs=_PROSE)
    date = VisitDateColumn()
    term = tables.Column(_("Term"), accessor="term__code", attrs=_NOWRAP)

    desktop_only_columns = ("number", "college", "teaching_class", "term")
    search_fields = ("teacher__name", "teacher__username", "teacher__college__name")


class SupervisorGradeTable(BaseTable):
    teacher = tables.Column(_("Teacher"), order_by="teacher__name")
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    grade = tables.Column(_("Supervisor's grade"))
    upload = tables.Column(
        _("Comes from"), empty_values=(), orderable=False, linkify=_get_upload_url, attrs=_NOWRAP
    )
    action = ActionColumn("evaluation/remove_grade.html")

    desktop_only_columns = ("number",)
    search_fields = ("teacher__name", "teacher__username")

    class Meta:
        empty_text = _("No grades yet. Type them in or upload them.")

    def render_grade(self, record: SupervisorGrade, value: str) -> str:
        return render_badge(value, get_grade_badge_style(record.grade))

    def value_grade(self, value: str) -> str:
        return value

    def render_upload(self, value: Upload | None) -> str:
        return str(value or gettext("Typed in"))


class ClassEffectTable(BaseTable):
    name = tables.Column(
        _("Class"),
        empty_values=(),
        linkify=("evaluation:effect", [tables.A("pk")]),
        order_by=("course__name", "name"),
        attrs=_PROSE,
    )
    effect = NumberColumn(_("Effect score"), decimal_places=2)
    term = tables.Column(_("Term"), accessor="term__code", attrs=_NOWRAP)
    code = tables.Column(_("Course code"), accessor="course__code")
    teachers = tables.ManyToManyColumn(verbose_name=_("Teachers"))

    search_fields = ("name", "course__name", "course__code")
    searches_unlisted_rows = True

    class Meta:
        empty_text = _("No class has an effect yet. Search for a class to upload its marks.")

    def render_name(self, record: object) -> str:
        return str(record)


class VisitTable(BaseTable):
    teacher = tables.Column(_("Teacher"), order_by="teacher__name", linkify=_get_visit_url)
    number = tables.Column(_("Staff number"), accessor="teacher__username", visible=False)
    teaching_class = tables.Column(_("Class"), orderable=False, attrs=_PROSE)
    date = VisitDateColumn()
    periods = tables.Column(_("Periods"), order_by="first_period", attrs=_NOWRAP)
    room = tables.Column(_("Room"))
    rater = tables.Column(_("Observer"), order_by="rater__name")
    rater_number = tables.Column(
        _("Observer's staff number"), accessor="rater__username", visible=False
    )
    is_assigned = tables.Column(_("Type of visit"))
    expected_count = tables.Column(_("Students expected"), visible=False)
    present_count = tables.Column(_("Students present"), visible=False)
    status = tables.Column(_("Status"), empty_values=(), order_by=("answered", "replied"))
    college = tables.Column(_("College"), accessor="teacher__college__name", visible=False)
    source = tables.Column(_("Scores count for"), accessor="assignment__source", visible=False)
    points = tables.Column(_("Score"), visible=False, orderable=False)
    advice = tables.Column(_("Advice for the teacher"), visible=False)
    reply = tables.Column(_("The teacher's reply"), visible=False)

    desktop_only_columns = ("teaching_class", "periods", "room", "is_assigned")
    per_page = TALL_ROWS_PER_PAGE
    search_fields = (
        "teacher__name",
        "teacher__username",
        "rater__name",
        "rater__username",
        "teaching_class__course__name",
    )

    class Meta:
        empty_text = _("No visits to show.")

    @classmethod
    def apply_search(cls, request: HttpRequest, rows: QuerySet[Any]) -> QuerySet[Any]:
        """Search the staff and courses once each, instead of joining them to every visit."""
        for word in request.GET.get("q", "").split():
            staff = User.objects.filter(build_search_filter(User, ("name", "username"), word))
            courses = Course.objects.filter(build_search_filter(Course, ("name",), word))
            classes = TeachingClass.objects.filter(course__in=courses)
            rows = rows.filter(
                Q(teacher__in=staff) | Q(rater__in=staff) | Q(teaching_class__in=classes)
            )
        return rows

    def value_source(self, value: str) -> str:
        return get_source_label(value)

    def value_points(self, record: Observation) -> float | None:
        score = compute_visit_score(record)
        return None if score is None else round(score, 2)

    def render_is_assigned(self, value: bool) -> str:
        return gettext("Assigned") if value else gettext("Unannounced")

    def render_status(self, record: Observation) -> str:
        tone = "info" if record.replied else "good" if record.answered else "warn"
        return render_badge(self.value_status(record), tone)

    def value_status(self, record: Observation) -> str:
        if record.replied:
            return gettext("Teacher replied")
        if not record.answered and record.date and record.date < timezone.localdate():
            return gettext("Past its date")
        return gettext("Visit logged") if record.answered else gettext("Visit pending")


class VisitableClassTable(BaseTable):
    """The rows of `get_taught_classes`. Each links to `view_name`, with its class and teacher."""

    view_name: str

    teachingclass = tables.Column(
        _("Class"),
        order_by=("teachingclass__course__name", "teachingclass__name"),
        linkify=lambda record, table: reverse(
            table.view_name, args=[record.teachingclass_id, record.user_id]
        ),
        attrs=_PROSE,
    )
    user = tables.Column(_("Teacher"), order_by="user__name")
    number = tables.Column(_("Staff number"), accessor="user__username")
    college = tables.Column(_("College"), accessor="user__college__name")

    desktop_only_columns = ("number", "college")
    search_fields = (
        "user__name",
        "user__username",
        "teachingclass__name",
        "teachingclass__course__name",
    )

    class Meta:
        empty_text = _("The roster has no classes in your scope for this term.")


class QuotaProgressTable(BaseTable):
    name = tables.Column(_("Name"))
    username = tables.Column(_("Staff number"))
    college = tables.Column(_("College"), accessor="college__name")
    quota_name = tables.Column(_("Visit quota"))
    required_count = NumberColumn(_("Visits required"))
    logged_count = NumberColumn(_("Visits made"))
    this_week_count = NumberColumn(_("This week"))
    status = tables.Column(_("Status"), empty_values=(), orderable=False)

    desktop_only_columns = ("username", "college", "quota_name", "this_week_count")
    per_page = TALL_ROWS_PER_PAGE
    search_fields = ("name", "username")

    class Meta:
        empty_text = _("Nobody with a quota matches. The office sets the quotas.")

    def render_status(self, record: Any) -> str:
        tone = "warn" if record.logged_count < record.required_count else "good"
        return render_badge(self.value_status(record), tone)

    def value_status(self, record: Any) -> str:
        is_below_quota = record.logged_count < record.required_count
        return gettext("Below quota") if is_below_quota else gettext("Quota met")


class CoverageTable(BaseTable):
    college = tables.Column(_("College"))
    teacher_count = NumberColumn(_("Teachers with classes"))
    visited_teacher_count = NumberColumn(_("Teachers visited"))
    coverage_percent = NumberColumn(_("Coverage, in percent"), decimal_places=1)
    visit_count = NumberColumn(_("Visits logged"))
    pending_count = NumberColumn(_("Visits pending"))

    desktop_only_columns = ("pending_count",)

    class Meta:
        orderable = False


class UnvisitedTeacherTable(BaseTable):
    assign_url: str
    """The URL of the term's class picker, which has a query string."""

    name = tables.Column(_("Teacher"))
    username = tables.Column(_("Staff number"))
    college = tables.Column(_("College"), accessor="college__name")
    is_arranged = tables.Column(_("Status"))

    desktop_only_columns = ("college",)
    per_page = TALL_ROWS_PER_PAGE

    class Meta:
        empty_text = _("No teacher is waiting for a first visit.")

    def render_is_arranged(self, value: bool, record: User) -> str:
        if value:
            return render_badge(gettext("Visit pending"), "warn")
        url = f"{self.assign_url}&{urlencode({'q': record.username})}"
        return format_html('<a class="d-print-none" href="{}">{}</a>', url, _("Arrange a visit"))

    def value_is_arranged(self, value: bool) -> str:
        return gettext("Visit pending") if value else ""


class VisitQuotaTable(BaseTable):
    name = tables.Column(_("Visit quota"), linkify=("evaluation:quota", [tables.A("pk")]))
    role = tables.Column(_("Role"))
    member_count = tables.Column(_("Applies to"))
    visit_count = tables.Column(_("Visits required"))
    is_university_wide = tables.Column(_("May visit"))
    source = tables.Column(_("Scores count for"))
    action = ActionColumn("evaluation/visits/delete_quota.html")

    desktop_only_columns = ("role", "is_university_wide", "source")

    class Meta:
        orderable = False
        empty_text = _("No quotas yet. Observers can log visits without one.")

    def render_member_count(self, value: int, record: VisitQuota) -> str:
        if record.is_for_whole_role:
            return gettext("Everyone in the role")
        return gettext("People listed: %(count)s") % {"count": value}

    def render_visit_count(self, value: int, record: VisitQuota) -> str:
        counts = {"count": value, "weeks": record.week_count}
        if record.week_count:
            return gettext("%(count)s a week for %(weeks)s weeks") % counts
        return gettext("%(count)s a term") % counts

    def render_is_university_wide(self, value: bool) -> str:
        return gettext("All colleges") if value else gettext("Their own college")

    def render_source(self, value: str) -> str:
        return get_source_label(value)
