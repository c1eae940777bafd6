from typing import Any

import django_tables2 as tables
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from core.ui.tables import BaseTable, NumberColumn
from surveys.models import FeedbackAllegation, Survey
from surveys.queries import get_allegation_class_name


class DayColumn(tables.Column):  # type: ignore[misc]
    def render(self, value: Any) -> str:
        return str(value.isoformat())


class CountColumn(NumberColumn):
    """Sorts grouped rows, which `NumberColumn` would ungroup by also sorting on the primary key."""

    def order(self, queryset: Any, is_descending: bool) -> tuple[Any, bool]:
        field = f"-{self.accessor}" if is_descending else str(self.accessor)
        return queryset.order_by(field, *queryset.query.order_by), True


class SurveyTable(BaseTable):
    state = tables.Column(_("Status"))
    opens = DayColumn(_("First day"))
    closes = DayColumn(_("Last day"))

    def __init__(self, rows: Any, *, view_name: str, **options: Any) -> None:
        def get_url(record: Survey) -> str:
            return reverse(view_name, args=[record.pk])

        link = tables.Column(_("Round"), orderable=False, linkify=get_url)
        super().__init__(
            rows, extra_columns=[("round", link)], sequence=("round", "..."), **options
        )


class ParticipationCountTable(BaseTable):
    due = CountColumn(pgettext_lazy("responses", "Due"), accessor="due")
    done = CountColumn(pgettext_lazy("responses", "Submitted"), accessor="done")
    rate = CountColumn(_("Response rate (%)"), accessor="rate", decimal_places=1)


class CollegeRateTable(ParticipationCountTable):
    college = tables.Column(_("College"), order_by="student__college__name")

    class Meta:
        sequence = ("college", "...")


class CohortRateTable(ParticipationCountTable):
    college = tables.Column(_("College"), order_by="student__college__name")
    cohort = tables.Column(_("Home class"))

    desktop_only_columns = ("college",)
    search_fields = ("student__cohort", "student__college__name")

    class Meta:
        sequence = ("college", "cohort", "...")


def _get_qr_code_url(record: dict[str, Any]) -> str:
    return reverse("surveys:qr-code", args=[record["survey_class_pk"]])


class ClassRateTable(ParticipationCountTable):
    code = tables.Column(_("Course code"))
    course = tables.Column(_("Course"), order_by="survey_class__teaching_class__course__name")
    class_name = tables.Column(_("Class"))
    survey_class_pk = tables.Column(
        _("QR code"), linkify=_get_qr_code_url, orderable=False, exclude_from_export=True
    )

    desktop_only_columns = ("code",)
    search_fields = tuple(
        f"survey_class__teaching_class__{name}" for name in ("course__code", "course__name", "name")
    )

    class Meta:
        sequence = ("code", "course", "class_name", "...", "survey_class_pk")

    def render_survey_class_pk(self) -> str:
        return str(_("QR code"))


class StudentProgressTable(ParticipationCountTable):
    number = tables.Column(_("Student number"))
    name = tables.Column(_("Name"), order_by="student__name")
    cohort = tables.Column(_("Home class"))
    college = tables.Column(_("College"), order_by="student__college__name")

    desktop_only_columns = ("college", "rate")
    search_fields = ("student__number", "student__name", "student__cohort")

    class Meta:
        sequence = ("number", "name", "cohort", "college", "...")


class CourseAnswerTable(BaseTable):
    teaching_class = tables.Column(_("Class"))
    question = tables.Column(_("Question"))
    answer_count = NumberColumn(_("Answers"))
    mean = NumberColumn(_("Mean"), decimal_places=2)
    counts = tables.Column(_("Answers of 1 / 2 / 3 / 4 / 5"), orderable=False)


class FeedbackAllegationTable(BaseTable):
    teacher = tables.Column(
        _("Teacher"), accessor="teacher_names", order_by="survey_class__survey__owner"
    )
    survey = tables.Column(_("Survey"), accessor="survey_class__survey", orderable=False)
    survey_class = tables.Column(_("Class"), orderable=False)
    text = tables.Column(_("Comment"), attrs={"td": {"class": "prose typed"}})
    outcome = tables.Column(
        _("Outcome"), empty_values=(), linkify=lambda record: record.get_absolute_url()
    )

    desktop_only_columns = ("survey", "survey_class")

    class Meta:
        empty_text = _("No comment is marked as an allegation.")

    def render_survey(self, value: Survey) -> str:
        return str(value)

    def render_survey_class(self, record: FeedbackAllegation) -> str:
        return get_allegation_class_name(record) or str(_("Not shown"))

    def render_outcome(self, record: FeedbackAllegation) -> str:
        return self.value_outcome(record) or str(_("Record the outcome"))

    def value_outcome(self, record: FeedbackAllegation) -> str:
        return record.get_outcome_display()
