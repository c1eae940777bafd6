from collections.abc import Mapping
from datetime import datetime
from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.utils.translation import gettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _

from core.campus.models import User
from core.i18n import join_list
from core.ui.badges import render_badge
from core.ui.tables import TALL_ROWS_PER_PAGE, BaseTable, NumberColumn, TimeColumn
from predictor.models import (
    AlertKind,
    Case,
    CaseStatus,
    CreditWarning,
    GradebookRow,
    TermForecast,
    get_level_label,
)
from predictor.models.gradebooks import format_probability, get_alert_style
from predictor.queries.cases import describe_case_reason
from predictor.queries.lists import ClassState

_CASE_BADGE_STYLES = {
    CaseStatus.WAITING.value: "warn",
    CaseStatus.IN_PROGRESS.value: "info",
    CaseStatus.HANDLED.value: "good",
    CaseStatus.RETRACTED.value: "plain",
}
type Record = Mapping[str, Any]


def render_alert_badge(alert: str) -> str:
    return render_badge(AlertKind(alert).label, get_alert_style(alert)) if alert else ""


def render_case_badge(status: str) -> str:
    return render_badge(CaseStatus(status).label, _CASE_BADGE_STYLES[status]) if status else ""


def _get_student_url(record: Record) -> str:
    return str(record["row"].get_absolute_url())


class AlertColumn(tables.Column):  # type: ignore[misc]
    def render(self, record: Any) -> str:
        return render_alert_badge(self._get_alert(record))

    def value(self, record: Any) -> str:
        return str(AlertKind(self._get_alert(record)).label) if self._get_alert(record) else ""

    def _get_alert(self, record: Any) -> str:
        return str(tables.A("alert").resolve(record) or "")


class ProbabilityColumn(NumberColumn):
    def render(self, value: float) -> str:
        return format_probability(value)


class ForecastColumn(NumberColumn):
    """Shows a row's forecast on its exam's scale, and sorts by the percentage."""

    def render(self, record: GradebookRow) -> str:  # type: ignore[override]
        full_marks = record.snapshot.forecast_full_marks
        scale = "" if full_marks == 100 else f" / {full_marks:g}"
        return f"{record.predicted_points:.1f}{scale}"

    def value(self, record: GradebookRow) -> float | None:  # type: ignore[override]
        return record.predicted_points


class MarkTableColumn(NumberColumn):
    """Shows a mark, or the reason why there is none, and sorts numerically."""

    def __init__(self, header: str, index: int) -> None:
        super().__init__(header, accessor=f"marks__{index}", empty_values=())
        self.index = index

    def render(self, record: Record) -> str:  # type: ignore[override]
        return str(record["mark_texts"][self.index])

    def value(self, record: Record) -> Any:  # type: ignore[override]
        mark = record["marks"][self.index]
        return record["mark_texts"][self.index] if mark is None else mark


class TeachersColumn(tables.Column):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(_("Teachers"), accessor="teacher_list", orderable=False)

    def render(self, value: list[User]) -> str:
        return join_list(map(str, value), gettext) or gettext("Nobody yet")


class ClassStatusTable(BaseTable):
    course = tables.Column(
        _("Course"), order_by="course__code", linkify=("predictor:class", [tables.A("pk")])
    )
    name = tables.Column(_("Class"))
    teachers = TeachersColumn()
    term = tables.Column(_("Term"), order_by="term__code", attrs={"td": {"class": "text-nowrap"}})
    student_count = NumberColumn(pgettext_lazy("count", "Students"))
    warned_count = NumberColumn(_("Warned"))
    watched_count = NumberColumn(_("Watched"))
    last_upload = TimeColumn(_("Latest marks"))
    state = tables.Column(_("Status"))

    desktop_only_columns = ("teachers", "student_count", "watched_count", "last_upload")
    search_fields = ("course__code", "course__name", "name", "teachers__name")

    class Meta:
        empty_text = _("There are no classes here. Uploading a gradebook adds its class.")

    def render_state(self, value: str) -> str:
        return str(ClassState(value).label)


class MissingGradebookTable(BaseTable):
    course = tables.Column(
        _("Course"), order_by="course__code", linkify=("predictor:class", [tables.A("pk")])
    )
    name = tables.Column(_("Class"))
    teachers = TeachersColumn()
    reminded = TimeColumn(_("Last reminded"))

    search_fields = ClassStatusTable.search_fields

    class Meta:
        empty_text = _("Every class of this term has marks.")


class StudentForecastTable(BaseTable):
    number = tables.Column(_("Student number"), linkify=_get_student_url)
    name = tables.Column(_("Name"))
    risk_rank = NumberColumn(_("Risk rank"))
    alert = AlertColumn(_("Alert"))
    predicted = NumberColumn(_("Forecast"), decimal_places=1)
    range = tables.Column(_("Likely range"), orderable=False, attrs={"cell": {"class": "number"}})
    total = NumberColumn(_("Course total"), decimal_places=1)
    fail_probability = ProbabilityColumn(_("Chance of failing"), decimal_places=3)
    result = NumberColumn(_("Actual mark"), decimal_places=1)
    mail = tables.Column(_("Latest mail"), linkify=("outbox:message", [tables.A("mail_id")]))
    case = tables.Column(_("Case"))

    search_fields = ("student__number", "name")


class ForecastOutlierTable(BaseTable):
    number = tables.Column(_("Student number"), linkify=_get_student_url)
    name = tables.Column(_("Name"))
    predicted = NumberColumn(_("Forecast"), decimal_places=1)
    result = NumberColumn(_("Actual mark"), decimal_places=1)
    residual = NumberColumn(_("Difference"), decimal_places=1)

    class Meta:
        empty_text = _("Every result fell within its range.")


class StudentRiskTable(BaseTable):
    number = tables.Column(_("Student number"), accessor="student__number", linkify=True)
    name = tables.Column(
        _("Name"),
        accessor="student__name",
        empty_values=(),
        linkify=("predictor:student-file", [tables.A("student_id")]),
    )
    course = tables.Column(_("Course"), accessor="snapshot__teaching_class__course")
    alert = AlertColumn(_("Alert"))
    predicted = ForecastColumn(_("Forecast"), decimal_places=1)
    fail_probability = ProbabilityColumn(_("Chance of failing"), decimal_places=3)
    cohort = tables.Column(_("Home class"), accessor="student__cohort")
    last_upload = TimeColumn(_("Latest marks"), accessor="snapshot__created")
    remark = tables.Column(_("Remark"), empty_values=(), orderable=False)

    desktop_only_columns = ("number", "fail_probability", "cohort", "last_upload", "remark")
    search_fields = (
        "student__number",
        "student__name",
        "name",
        "student__cohort",
        "snapshot__teaching_class__course__name",
    )

    class Meta:
        empty_text = _(
            "There is nobody here yet. Students appear once teachers upload this term's marks."
        )

    def render_name(self, record: GradebookRow) -> str:
        """Return the roster's name, or the gradebook's for a student who is not on the roster."""
        return record.student.name or record.name or "—"

    def render_remark(self, record: GradebookRow) -> str:
        """Return what stands in for a forecast from the course's own history, if anything does."""
        snapshot = record.snapshot
        if record.risk_rank and not snapshot.has_forecast:
            return f"{gettext('Risk rank')} {record.risk_rank} / {snapshot.student_count}"
        return gettext("Forecast from other courses") if snapshot.pooled_model_id else ""


class CourseStatusTable(BaseTable):
    code = tables.Column(
        _("Course code"),
        linkify=lambda record: (
            reverse("predictor:classes")
            + f"?{urlencode({'q': record.code, 'term': record.term_code})}"
        ),
    )
    name = tables.Column(_("Course"))
    class_count = NumberColumn(pgettext_lazy("count", "Classes"))
    stale_class_count = NumberColumn(_("Classes with no recent marks"))
    student_count = NumberColumn(pgettext_lazy("count", "Students"))
    warned_count = NumberColumn(_("Warned"))
    last_upload = TimeColumn(_("Latest marks"), empty_values=())
    rules = tables.Column(
        _("Alert rules"),
        empty_values=(),
        orderable=False,
        exclude_from_export=True,
        linkify=("predictor:course-rules", [tables.A("pk")]),
    )

    desktop_only_columns = ("class_count", "student_count", "last_upload")
    search_fields = ("code", "name")

    class Meta:
        empty_text = _("This term has no classes yet.")

    def render_last_upload(self, value: datetime | None) -> str:
        if value is None:
            return render_badge(gettext("No marks yet"), "warn")
        return self.value_last_upload(value)

    def value_last_upload(self, value: datetime | None) -> str:
        return f"{timezone.localtime(value):%Y-%m-%d}" if value else ""

    def render_rules(self) -> str:
        return gettext("Change")


class BackTestTable(BaseTable):
    after = tables.Column(_("With marks up to"))
    failures = NumberColumn(_("Failed in the end"))
    caught = NumberColumn(_("Failures caught"))
    watched = NumberColumn(_("Failures only watched"))
    false_alarms = NumberColumn(_("False alarms"))
    mails = NumberColumn(_("Mails sent"))
    has_model = tables.Column(_("Status"))

    class Meta:
        orderable = False

    def render_has_model(self, value: bool) -> str:
        return str((ClassState.FORECAST if value else ClassState.NO_FORECAST).label)


class CaseStatusColumn(tables.Column):  # type: ignore[misc]
    def render(self, value: str) -> str:
        return render_case_badge(value)

    def value(self, value: str) -> str:
        return str(CaseStatus(value).label)


class CaseTable(BaseTable):
    number = tables.Column(_("Student number"), accessor="student__number", linkify=True)
    name = tables.Column(_("Name"), accessor="student__name")
    reason = tables.Column(_("Reason"), orderable=False, empty_values=())
    status = CaseStatusColumn(_("Status"))
    cohort = tables.Column(_("Home class"), accessor="student__cohort")
    counsellor = tables.Column(
        _("Counsellor"), accessor="student__counsellor", default=_("Nobody yet")
    )
    opened = TimeColumn(_("Opened"))
    closed = TimeColumn(_("Closed"))

    per_page = TALL_ROWS_PER_PAGE
    desktop_only_columns = ("reason", "cohort", "counsellor", "opened")
    search_fields = (
        "student__number",
        "student__name",
        "student__cohort",
        "reason",
        "referrals__teaching_class__course__name",
    )

    class Meta:
        empty_text = _(
            "There are no cases here. One opens when a student has a second alert in a course, "
            "or when their counsellor opens it from the student's file."
        )

    def render_reason(self, record: Case) -> str:
        return describe_case_reason(record) or "—"


class CaseCompletionTable(BaseTable):
    counsellor = tables.Column(
        _("Counsellor"),
        default=_("No counsellor"),
        order_by="counsellor_id",
        linkify=lambda record: (
            f"{reverse('predictor:cases')}?counsellor={record['counsellor_id'] or 'null'}"
        ),
    )
    college = tables.Column(_("College"), accessor="counsellor__college__name")
    case_count = NumberColumn(pgettext_lazy("count", "Cases"))
    waiting_count = NumberColumn(CaseStatus.WAITING.label)
    in_progress_count = NumberColumn(CaseStatus.IN_PROGRESS.label)
    handled_count = NumberColumn(CaseStatus.HANDLED.label)
    talk_rate = NumberColumn(_("With a talk record (%)"))
    completion_rate = NumberColumn(_("Completion rate (%)"))

    per_page = TALL_ROWS_PER_PAGE
    desktop_only_columns = ("college", "waiting_count", "in_progress_count", "handled_count")


class StudentFileTable(BaseTable):
    number = tables.Column(
        _("Student number"), linkify=("predictor:student-file", [tables.A("pk")])
    )
    name = tables.Column(_("Name"))
    cohort = tables.Column(_("Home class"))
    entry_year = tables.Column(_("Year of entry"))
    counsellor = tables.Column(_("Counsellor"), default=_("Nobody yet"))
    at_risk_count = NumberColumn(_("Courses at risk"), orderable=False)
    case_status = CaseStatusColumn(_("Case"), orderable=False)

    per_page = TALL_ROWS_PER_PAGE
    desktop_only_columns = ("cohort", "entry_year", "counsellor")
    search_fields = ("number", "name", "cohort")


class CreditWarningTable(BaseTable):
    number = tables.Column(_("Student number"), accessor="student__number", linkify=True)
    name = tables.Column(_("Name"), accessor="student__name")
    college = tables.Column(_("College"), accessor="student__college__name")
    cohort = tables.Column(_("Home class"), accessor="student__cohort")
    term = tables.Column(_("Term"), attrs={"td": {"class": "text-nowrap"}})
    level = tables.Column(_("Warning level"), order_by="severity")
    failed_credits = NumberColumn(_("Credits failed"), decimal_places=1)
    gpa = NumberColumn(_("GPA"), decimal_places=2)
    status = tables.Column(_("Status"))
    received = TimeColumn(_("Receipt"))
    earned_credits = NumberColumn(_("Credits earned"), decimal_places=2, visible=False)
    major = tables.Column(_("Major"), accessor="student__major", visible=False)
    parent_phone = tables.Column(
        _("Parent's phone"), accessor="student__parent_phone", visible=False
    )

    desktop_only_columns = ("college", "cohort", "term", "failed_credits", "gpa", "received")
    search_fields = ("student__number", "student__name", "student__cohort")

    class Meta:
        empty_text = _(
            "There is no credit warning here. They are computed from uploaded transcripts."
        )

    def render_level(self, record: CreditWarning) -> str:
        return render_badge(record.level_label, "bad" if record.severity > 1 else "warn")

    def value_level(self, record: CreditWarning) -> str:
        return record.level_label


class TermForecastTable(BaseTable):
    number = tables.Column(
        _("Student number"),
        accessor="student__number",
        linkify=("predictor:student-file", [tables.A("student_id")]),
    )
    name = tables.Column(_("Name"), accessor="student__name")
    cohort = tables.Column(_("Home class"), accessor="student__cohort")
    current_level = tables.Column(_("Level by earlier terms"))
    worsening_probability = ProbabilityColumn(_("Chance of a new level"), decimal_places=3)
    level_probabilities = tables.Column(_("Chance of each level or worse"), orderable=False)
    expected_failed_credits = NumberColumn(_("Credits expected to fail"), decimal_places=1)

    desktop_only_columns = ("cohort", "level_probabilities", "expected_failed_credits")
    search_fields = ("student__number", "student__name", "student__cohort")

    class Meta:
        empty_text = _("There is no forecast here. It needs transcripts and the term's enrolments.")

    def render_current_level(self, value: str) -> str:
        return get_level_label(value)

    def render_level_probabilities(self, record: TermForecast) -> str:
        levels = record.labelled_probabilities
        texts = (f"{label} {format_probability(value)}" for label, value in levels)
        return " · ".join(text.replace(" ", "\N{NO-BREAK SPACE}") for text in texts)
