"""A report's tables as workbooks. They are built from the report, so they disclose no more."""

from django.http import FileResponse
from django.utils.translation import gettext as _

from core.ui.downloads import WorkbookMetadata, build_xlsx_response
from grading.models.labels import get_grade_label
from grading.queries.reports import TeacherReport


def export_indicators(report: TeacherReport) -> FileResponse:
    headers = [_("Scheme"), _("Indicator"), _("Weight"), _("This teacher"), _("Mean score")]
    rows = [
        [
            summary.scheme_name,
            " / ".join(row.path),
            row.weight,
            row.own_mean,
            row.group_mean,
            *row.counts,
        ]
        for summary in report.indicators
        for row in summary.rows
    ]
    group_names = {summary.group_name for summary in report.indicators} - {""}
    metadata = [
        *_describe_report(report),
        (_("Mean score"), ", ".join(group_names)),
        ("5 … 1", _("Answers, from best to worst")),
    ]
    return build_xlsx_response(_("Indicators"), [*headers, *"54321"], rows, metadata)


def export_classes(report: TeacherReport) -> FileResponse:
    columns = {
        "course_name": _("Course"),
        "class_name": _("Class"),
        "responses": _("Responses"),
        "response_rate": _("Response rate"),
        "kept": _("Left after trimming"),
        "score": _("Score"),
    }
    rows = [[class_[key] for key in columns] for class_ in report.result.breakdown["classes"]]
    return build_xlsx_response(_("Classes"), list(columns.values()), rows, _describe_report(report))


def export_history(report: TeacherReport) -> FileResponse:
    teacher = report.result.teacher
    headers = [_("Round"), _("Classes"), _("Responses"), _("Score"), _("Grade"), _("Published at")]
    rows = [
        [
            row.title,
            row.classes,
            row.responses,
            None if row.score is None else round(row.score, 2),
            get_grade_label(row.grade),
            row.published_at,
        ]
        for row in reversed(report.history)
    ]
    title = _("Record of %(teacher)s") % {"teacher": teacher}
    metadata = [(_("Staff number"), teacher.username), (_("Teacher"), teacher.name)]
    return build_xlsx_response(title, headers, rows, metadata)


REPORT_EXPORTERS = {
    "indicators": export_indicators,
    "classes": export_classes,
    "history": export_history,
}


def _describe_report(report: TeacherReport) -> WorkbookMetadata:
    result = report.result
    return [(_("Teacher"), str(result.teacher)), (_("Round"), str(result.version)), *report.steps]
