from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import django_tables2 as tables
from django.db.models import Prefetch, QuerySet
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext, pgettext, pgettext_lazy
from django.utils.translation import gettext_lazy as _
from django_tables2.data import TableQuerysetData

from core.i18n import join_list
from core.ui.badges import render_badge
from core.ui.tables import TALL_ROWS_PER_PAGE, ActionColumn, BaseTable, NumberColumn, TimeColumn
from evaluation.calculation.comments.screening import HOLDING_FLAGS, CommentFlag
from evaluation.models import AllegationOutcome, ClassRatings, Comment, Round
from evaluation.queries.word_lists import COMMENT_FLAG_LABELS, get_topic_labels
from grading.models import (
    DecisionStatus,
    ImprovementPlan,
    PlanStatus,
    Result,
    ResultVersion,
    VersionStage,
    labels,
)
from grading.models.results import PUBLIC_STAGES
from grading.queries.analysis import CLASS_DIMENSIONS, ComparisonRow, Dimension
from grading.queries.comments import compute_allegation_key, find_teachers_with_withheld_comments
from grading.templatetags.grades import render_grade_badge

TEXT_COLUMN_ATTRS = {"td": {"class": "prose typed"}}
# Cells do not wrap Chinese text by default, so a long status would push the actions off a phone.
STATUS_COLUMN_ATTRS = {"td": {"class": "wrapped"}}
MODEL_COLUMNS = ("network_score", "network_grade", "supervised_grade")
NETWORK_COLUMNS_NOTE = _(
    "The network columns are a second opinion for reviewers. A network reads only "
    "students' responses, and its grade ignores other sources, any cap or quota, and "
    "overrides."
)


class GradeColumn(tables.Column):  # type: ignore[misc]
    def __init__(self, verbose_name: object = _("Grade"), **options: Any) -> None:
        super().__init__(verbose_name, **options)

    def render(self, value: str) -> str:
        return render_grade_badge(value)

    def value(self, value: str) -> str:
        return labels.get_grade_label(value)


class ShareColumn(NumberColumn):
    def __init__(self, verbose_name: object, **options: Any) -> None:
        super().__init__(verbose_name, decimal_places=4, **options)

    def render(self, value: float) -> str:
        return f"{value:.0%}"


class ChangeColumn(NumberColumn):
    def render(self, value: float) -> str:
        return f"{value:+.{self.decimal_places}f}"


class StageColumn(tables.Column):  # type: ignore[misc]
    def render(self, record: Any) -> str:
        return render_badge(self.value(record), "good" if record.stage in PUBLIC_STAGES else "warn")

    def value(self, record: Any) -> str:
        return str(VersionStage(record.stage).label)


class RoundTable(BaseTable):
    term = tables.Column(
        _("Round"),
        linkify=("grading:results", [tables.A("pk")]),
        order_by="term__code",
        attrs=TEXT_COLUMN_ATTRS,
    )
    stage = StageColumn(_("Stage"), default=_("No ratings yet"))
    published = TimeColumn(_("Published at"))
    appeals_until = TimeColumn(_("Appeals until"))

    desktop_only_columns = ("published",)

    class Meta:
        empty_text = _("There is no round yet. Uploading a term's ratings opens one.")

    def render_term(self, record: Round) -> str:
        return str(record)


class ResultTable(BaseTable):
    rank = NumberColumn(_("Rank"))
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    teacher = tables.Column(
        _("Teacher"),
        linkify=lambda record, table: table.get_report_url(record),
        order_by="teacher__name",
    )
    college = tables.Column(_("College"))
    college_rank = NumberColumn(_("Rank in college"))
    responses = NumberColumn(_("Responses"))
    score = NumberColumn(_("Score"), decimal_places=2)
    grade = GradeColumn(order_by="score")
    network_score = NumberColumn(_("Model reference score"), decimal_places=2)
    network_grade = GradeColumn(_("Model reference grade"), order_by="network_score")
    supervised_grade = GradeColumn(_("As supervisors would grade"))
    change = ChangeColumn(_("Change since last term"), decimal_places=2)
    flags = tables.Column(_("For review"), default="")

    # These appear only in the download. Each teacher's report shows them too.
    classes = NumberColumn(_("Classes"), visible=False)
    response_rate = ShareColumn(_("Response rate (classes with responses)"), visible=False)
    low = NumberColumn(_("Interval, low (95%)"), decimal_places=2, visible=False)
    high = NumberColumn(_("Interval, high (95%)"), decimal_places=2, visible=False)
    steady_score = NumberColumn(_("Steady score"), decimal_places=2, visible=False)
    stability = ShareColumn(_("Stability"), visible=False)
    fuzzy_grade = GradeColumn(_("Fuzzy grade"), visible=False)

    search_fields = ("teacher__username", "teacher__name")
    desktop_only_columns: tuple[str, ...] = (
        "number", "college", "college_rank", "responses",
        "network_score", "network_grade", "supervised_grade", "change",
    )  # fmt: skip

    class Meta:
        order_by = "rank"
        empty_text = _("No teacher matches.")

    def get_report_url(self, result: Result) -> str:
        return f"{result.get_absolute_url()}?version={result.version.number}"

    def render_flags(self, value: str) -> str:
        badges = ([render_badge(name, "warn")] for name in labels.get_flag_labels(value))
        return format_html_join(" ", "{}", badges)

    def value_flags(self, value: str) -> str:
        return join_list(labels.get_flag_labels(value), gettext)


class ResultVersionTable(BaseTable):
    number = tables.Column(_("Version"), linkify=lambda record: _get_version_url(record))
    stage = StageColumn(_("Stage"))
    computed = TimeColumn(_("Computed"))
    published = TimeColumn(_("Published at"))
    appeals_until = TimeColumn(_("Appeals until"))
    reason = tables.Column(_("Reason for the correction"), attrs=TEXT_COLUMN_ATTRS)

    class Meta:
        orderable = False


def _get_version_url(version: ResultVersion) -> str:
    return f"{reverse('grading:results', args=[version.round_id])}?version={version.number}"


class GradeChangeTable(BaseTable):
    teacher = tables.Column(_("Staff number"))
    name = tables.Column(_("Teacher"))
    score = NumberColumn(_("Score"), decimal_places=2)
    grade = GradeColumn()
    new_score = NumberColumn(_("New score"), decimal_places=2)
    new_grade = GradeColumn(_("New grade"))

    class Meta:
        orderable = False
        empty_text = _("Nobody would change grade.")


class DraftChangeTable(GradeChangeTable):
    college = tables.Column(_("College"))
    new_college = tables.Column(_("New college"))

    desktop_only_columns = ("teacher",)
    per_page = TALL_ROWS_PER_PAGE

    class Meta:
        orderable = False
        empty_text = _("No teacher's score, grade or college changes.")


class DecisionTable(BaseTable):
    teacher = tables.Column(_("Teacher"), order_by="teacher__name")
    kind = tables.Column(_("Decision"), attrs=STATUS_COLUMN_ATTRS)
    grade = GradeColumn()
    reason = tables.Column(_("Reason"), attrs=TEXT_COLUMN_ATTRS)
    author = tables.Column(_("By"))
    created = TimeColumn(_("When"))
    status = tables.Column(_("Status"), attrs=STATUS_COLUMN_ATTRS)
    actions = ActionColumn("grading/decision_actions.html")

    desktop_only_columns = ("author", "created")
    search_fields = ("teacher__username", "teacher__name", "reason")

    class Meta:
        empty_text = _("There are none. To make one, open the teacher's report.")

    def render_status(self, record: Any) -> str:
        if record.status == DecisionStatus.IN_FORCE and record.is_published is False:
            return gettext("Decided, but not in the published results")
        if record.status == DecisionStatus.WITHDRAWN and record.is_published:
            return gettext("Withdrawn, but still in the published results")
        return str(DecisionStatus(record.status).label)


class IndexedTableData(TableQuerysetData):  # type: ignore[misc]
    """Rows whose ordered ids are known from a faster query than their own `count` and offset."""

    def __init__(self, rows: QuerySet[Any], row_ids: Sequence[int]) -> None:
        super().__init__(rows)
        self._row_ids = row_ids

    def __len__(self) -> int:
        return len(self._row_ids)

    def __getitem__(self, key: slice) -> Any:
        return self.data.filter(pk__in=self._row_ids[key])


class FoldedCommentTable(BaseTable):
    """Shows the output of `fold_comments`. Sorting it would fold every row for each page."""

    teacher = tables.Column(_("Teacher"), accessor="ratings__teacher")
    course = tables.Column(_("Course"), accessor="ratings")
    text = tables.Column(_("Comment"), attrs=TEXT_COLUMN_ATTRS)
    copy_count = NumberColumn(pgettext_lazy("of identical comments", "Count"))

    desktop_only_columns: tuple[str, ...] = ("course",)
    search_fields = ("ratings__teacher__username", "ratings__teacher__name", "text")
    per_page = TALL_ROWS_PER_PAGE

    def __init__(
        self,
        rows: QuerySet[Comment],
        *,
        round_: Round,
        row_ids: Sequence[int] | None = None,
        **options: Any,
    ) -> None:
        # With a join, the database would sort every comment to find the first page.
        ratings = ClassRatings.objects.select_related("teacher").defer("answers")
        rows = rows.prefetch_related(Prefetch("ratings", ratings))
        data = rows if row_ids is None else IndexedTableData(rows, row_ids)
        super().__init__(data, orderable=False, **options)
        self.round = round_

    def render_course(self, value: ClassRatings) -> str:
        return value.course_name or value.course


class CommentTable(FoldedCommentTable):
    selected = tables.Column(
        _("Select"),
        accessor="pk",
        exclude_from_export=True,
        attrs={"cell": {"class": "d-print-none"}},
    )
    tags = tables.Column(_("Flags and topics"), empty_values=())
    is_read = tables.BooleanColumn(pgettext_lazy("comment", "Read"), visible=False)
    status = tables.Column(_("Status"), empty_values=(), attrs=STATUS_COLUMN_ATTRS)
    actions = tables.Column(
        _("Action"),
        empty_values=(),
        exclude_from_export=True,
        attrs={"cell": {"class": "d-print-none"}},
    )

    desktop_only_columns = ("course", "tags", "actions")

    class Meta:
        sequence = ("selected", "...")
        empty_text = _("No comments match.")

    @cached_property
    def topic_labels(self) -> dict[str, str]:
        return get_topic_labels()

    def render_selected(self, record: Comment) -> str:
        return format_html(
            '<input class="form-check-input" type="checkbox" form="review" name="selected" '
            'value="{}" aria-label="{}">',
            record.pk,
            record.text[:40],
        )

    def render_text(self, record: Comment) -> str:
        return record.text if record.is_read else format_html("<strong>{}</strong>", record.text)

    def value_text(self, value: str) -> str:
        return value

    def render_tags(self, record: Comment) -> str:
        return format_html_join(" ", "{}", ([render_badge(*tag)] for tag in self._get_tags(record)))

    def value_tags(self, record: Comment) -> str:
        return join_list((label for label, _tone in self._get_tags(record)), gettext)

    def render_status(self, record: Any) -> str:
        if record.hidden:
            return gettext("Hidden")
        if record.is_held:
            return pgettext("comment", "Held")
        if not record.released:
            return gettext("Not released")
        if record.is_published:
            return gettext("Released")
        return gettext("Released, but visible only once the draft is published")

    def render_actions(self, record: Comment) -> str:
        buttons = [("show", gettext("Unhide"))] if record.hidden else [("hide", gettext("Hide"))]
        if record.is_held:
            buttons.insert(0, ("show", gettext("Allow")))
        url = reverse(
            "grading:hide-comment", args=[self.round.pk, record.pk], query=self.request.GET
        )
        return format_html_join(
            " ",
            '<button class="btn btn-sm btn-outline-secondary" form="review" formaction="{}" '
            'name="{}">{}</button>',
            ((url, *button) for button in buttons),
        )

    def _get_tags(self, comment: Comment) -> list[tuple[str, str]]:
        flags = [
            (str(COMMENT_FLAG_LABELS[flag]), "bad" if flag in HOLDING_FLAGS else "plain")
            for flag in CommentFlag(comment.flags)
        ]
        topics = [(self.topic_labels.get(key, key), "info") for key in comment.topics.split()]
        return [*flags, *topics]


class AllegationTable(FoldedCommentTable):
    outcome = tables.Column(_("Outcome"), empty_values=(), attrs=STATUS_COLUMN_ATTRS)

    class Meta:
        empty_text = _("No comment is marked as an allegation.")

    @cached_property
    def withheld_teacher_ids(self) -> set[int]:
        return find_teachers_with_withheld_comments(self.round)

    def render_course(self, value: ClassRatings) -> str:
        if value.teacher_id in self.withheld_teacher_ids:
            return gettext("Not shown")
        return super().render_course(value)

    def render_outcome(self, record: Comment) -> str:
        url = reverse("grading:allegation", args=[self.round.pk, compute_allegation_key(record.pk)])
        label = self.value_outcome(record) or gettext("Record the outcome")
        return format_html('<a href="{}">{}</a>', url, label)

    def value_outcome(self, record: Comment) -> str:
        return "" if record.outcome == AllegationOutcome.REPORTED else record.get_outcome_display()


class CommentTopicTable(BaseTable):
    """Takes the column `name` and a column for each topic as `extra_columns`."""

    class Meta:
        empty_text = _("No comments match.")


class AppealTable(BaseTable):
    teacher = tables.Column(
        _("Teacher"),
        accessor="result__teacher",
        linkify=lambda record: reverse("grading:appeal", args=[record.pk]),
    )
    grade = GradeColumn(accessor="result__grade")
    created = TimeColumn(_("When"))
    grounds = tables.Column(_("Grounds"), attrs=TEXT_COLUMN_ATTRS)
    answer = tables.Column(_("The office's answer"), attrs=TEXT_COLUMN_ATTRS, empty_values=())

    desktop_only_columns = ("created",)
    search_fields = ("result__teacher__username", "result__teacher__name")

    class Meta:
        empty_text = _("Nobody has appealed.")

    def render_answer(self, value: str) -> str:
        return value or render_badge(_("Not answered yet"), "warn")

    def value_answer(self, value: str) -> str:
        return value


class YearTable(RoundTable):
    term = tables.Column(
        _("Academic year"), linkify=("grading:results", [tables.A("pk")]), order_by="term__code"
    )

    class Meta:
        sequence = ("term", "...")
        empty_text = _("No year has been assessed yet.")

    def render_term(self, record: Round) -> str:
        return record.academic_year

    def render_stage(self, record: Any) -> str:
        if record.has_been_published and record.stage not in PUBLIC_STAGES:
            return render_badge(_("Needs a correction"), "bad")
        return StageColumn().render(record)


class TermResultColumn(tables.Column):  # type: ignore[misc]
    """Shows the published score and grade of one round from the breakdown of a yearly result."""

    def __init__(self, round_: Round) -> None:
        title = f"{round_.term} {round_.name}".strip()
        super().__init__(title, accessor="breakdown__terms", orderable=False)
        self.round_id = round_.pk

    def render(self, value: list[dict[str, Any]]) -> str:
        if (term := self._find_term(value)) is None:
            return "—"
        score = "" if term["score"] is None else f"{term['score']:.2f}"
        return format_html("{} {}", score, render_grade_badge(term["grade"]))

    def value(self, value: list[dict[str, Any]]) -> object:
        if (term := self._find_term(value)) is None:
            return None
        return labels.get_grade_label(term["grade"]) if term["score"] is None else term["score"]

    def _find_term(self, terms: list[dict[str, Any]]) -> dict[str, Any] | None:
        return next((term for term in terms if term["round_id"] == self.round_id), None)


class YearResultTable(ResultTable):
    class Meta(ResultTable.Meta):
        exclude = (
            *MODEL_COLUMNS, "responses", "change", "classes", "response_rate",
            "low", "high", "steady_score", "stability", "fuzzy_grade",
        )  # fmt: skip
        sequence = (
            "rank",
            "number",
            "teacher",
            "college",
            "college_rank",
            "...",
            "score",
            "grade",
            "flags",
        )

    def __init__(self, rows: Any, *, rounds: list[Round], **options: Any) -> None:
        columns = {f"round_{round_.pk}": TermResultColumn(round_) for round_ in rounds}
        self.desktop_only_columns = (*self.desktop_only_columns, *columns)
        super().__init__(rows, extra_columns=columns.items(), **options)


class YearHistoryTable(BaseTable):
    username = tables.Column(_("Staff number"))
    name = tables.Column(_("Teacher"))
    college = tables.Column(_("College"))

    desktop_only_columns = ("username", "college")
    search_fields = ("username", "name")

    class Meta:
        empty_text = _("No results are published for these years.")


class PercentColumn(ShareColumn):
    def render(self, value: float) -> str:
        return f"{value:.1%}"


class GroupComparisonTable(BaseTable):
    name = tables.Column(attrs={"td": {"class": "prose"}})
    teacher_count = NumberColumn(_("Teachers"))
    scored_count = NumberColumn(_("Classes rated"))
    response_count = NumberColumn(_("Responses"))
    response_rate = PercentColumn(_("Mean response rate (classes with responses)"))
    mean_score = NumberColumn(_("Mean score"), decimal_places=2)
    change = ChangeColumn(_("Change since last term"), decimal_places=2)
    weakest_indicator = tables.Column(_("Weakest indicator"), attrs={"td": {"class": "prose"}})

    desktop_only_columns = ("scored_count", "response_count", "weakest_indicator")
    per_page = 20  # each row has a cell for each grade

    class Meta:
        sequence = ("...", "weakest_indicator")
        empty_text = _("No teacher matches.")

    def __init__(
        self,
        rows: Iterable[ComparisonRow],
        *,
        dimension: Dimension,
        grades: Sequence[str],
        query: str,
        **options: Any,
    ) -> None:
        share_names = [f"share_{index}" for index in range(len(grades))]
        records = [
            vars(row)
            | vars(row.figures)
            | dict(zip(share_names, row.figures.grade_shares, strict=False))
            if row.figures
            else {"name": gettext("%(group)s (withheld)") % {"group": row.name}}
            for row in rows
            if all(word in row.name.casefold() for word in query.casefold().split())
        ]
        super().__init__(
            records,
            extra_columns=[
                (name, PercentColumn(labels.get_grade_label(grade)))
                for name, grade in zip(share_names, grades, strict=True)
            ],
            exclude=[] if dimension in CLASS_DIMENSIONS else ["scored_count"],
            **options,
        )
        self.columns["name"].column.verbose_name = dimension.label
        self.search_fields = ("name",) if dimension == Dimension.COURSE else ()


class IndicatorMeanTable(BaseTable):
    name = tables.Column(_("Indicator"), attrs={"td": {"class": "prose"}})
    mean = NumberColumn(_("Mean score"), decimal_places=2)


class SourceCoverageTable(BaseTable):
    name = tables.Column(_("Source"))
    class_count = NumberColumn(_("Classes taught"))
    rated_count = NumberColumn(_("Classes rated"))
    rated_share = PercentColumn(_("Share rated"))

    def __init__(self, rows: Any, *, band_labels: Sequence[str], **options: Any) -> None:
        columns = [
            (f"band_{index}", PercentColumn(label, accessor=f"band_shares__{index}"))
            for index, label in enumerate(band_labels)
        ]
        super().__init__(rows, extra_columns=columns, orderable=False, **options)


class WeightGradeChangeTable(BaseTable):
    number = tables.Column(_("Staff number"))
    name = tables.Column(_("Teacher"))
    college = tables.Column(_("College"))
    score = NumberColumn(_("Score"), decimal_places=2)
    grade = GradeColumn()
    new_score = NumberColumn(_("Score under these weights"), decimal_places=2)
    new_grade = GradeColumn(_("Grade under these weights"))

    desktop_only_columns = ("number", "college")


class CertificateTable(BaseTable):
    serial = tables.Column(_("Serial number"), linkify=True)
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    teacher = tables.Column(_("Teacher"), order_by="teacher__name")
    years = tables.Column(
        _("Years"), accessor="content__years", orderable=False, attrs=TEXT_COLUMN_ATTRS
    )
    issuer = tables.Column(_("By"), order_by="issuer__name")
    issued = TimeColumn(_("When"))

    desktop_only_columns = ("number", "years", "issuer")
    search_fields = ("serial", "teacher__username", "teacher__name")

    class Meta:
        empty_text = _("No certificate has been issued yet.")

    def render_years(self, value: list[str]) -> str:
        return join_list(value, gettext)


class PlanTable(BaseTable):
    teacher = tables.Column(
        _("Teacher"), order_by="teacher__name", linkify=lambda record: record.get_absolute_url()
    )
    number = tables.Column(_("Staff number"), accessor="teacher__username")
    college = tables.Column(_("College"), accessor="teacher__college__name")
    term = tables.Column(
        _("Term"), accessor="round__term__code", attrs={"td": {"class": "text-nowrap"}}
    )
    cause = tables.Column(_("Cause of the plan"))
    status = tables.Column(_("Status"))
    submitted = tables.Column(_("The teacher's own plan"), empty_values=())

    desktop_only_columns = ("number", "college", "cause", "submitted")
    search_fields = ("teacher__name", "teacher__username")

    class Meta:
        empty_text = _("No plans to show. Publishing a round proposes them.")

    def render_status(self, value: str, record: ImprovementPlan) -> str:
        tones = {PlanStatus.PROPOSED: "warn", PlanStatus.ACTIVE: "info", PlanStatus.CLOSED: "good"}
        return render_badge(value, tones.get(PlanStatus(record.status), "plain"))

    def value_status(self, value: str) -> str:
        return value

    def render_submitted(self, record: ImprovementPlan) -> str:
        text = self.value_submitted(record)
        return render_badge(text, "bad") if record.is_late else text or "—"

    def value_submitted(self, record: ImprovementPlan) -> str:
        if record.submitted:
            return gettext("Submitted late") if record.is_late else gettext("Submitted on time")
        if record.status == PlanStatus.ACTIVE:
            return gettext("Due by %(date)s.") % {"date": record.due_date}
        return ""
