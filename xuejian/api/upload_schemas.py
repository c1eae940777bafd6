"""An upload as JSON: the contents of its preview page or status page."""

from datetime import datetime
from typing import Any, Self

from django.utils.translation import gettext
from pydantic import BaseModel, Field

from core.campus.models import User
from core.spreadsheets import ParseReport
from core.spreadsheets.parse_report import IGNORE, ReportedColumn
from core.ui.templatetags import render_message
from core.uploads.importers import IMPORTERS
from core.uploads.models import Upload, UploadStatus
from xuejian.api.upload_forms import OptionField, describe_fields


class ProblemCell(BaseModel):
    sheet: str
    cell: str
    value: str


class UploadProblem(BaseModel):
    message: str
    remedy: str = ""
    cells: list[ProblemCell] = []


class FileReport(BaseModel):
    row_count: int
    sheets: list[str]
    other_sheets: list[str]
    columns: list[ReportedColumn]
    roles: dict[str, str] = Field(description="The roles that a column can be given.")
    skipped: dict[str, int] = Field(description="The number of skipped rows for each reason.")
    notes: list[str]

    @classmethod
    def from_report(cls, report: ParseReport) -> Self:
        roles = {role: label.render(gettext) for role, label in report.roles.items()}
        return cls(
            row_count=report.rows,
            sheets=list(report.sheets),
            other_sheets=list(report.other_sheets),
            columns=list(report.columns),
            roles={IGNORE: gettext("Not used")} | roles,
            skipped={reason.render(gettext): count for reason, count in report.skipped},
            notes=[note.render(gettext) for note in report.notes],
        )


class UploadSummary(BaseModel):
    id: int
    kind: str
    file_name: str
    subject: str
    created: datetime
    status: UploadStatus
    is_busy: bool = Field(description="True while a worker has yet to read or store the file.")


class UploadDetail(UploadSummary):
    changes: list[str] = Field(description="Empty in a preview if the file has nothing new.")
    notes: list[str]
    problem_count: int
    problems: list[UploadProblem]
    settings: list[OptionField] = Field(description="What the preview lets the user change.")
    report: FileReport | None

    @classmethod
    def from_upload(cls, upload: Upload, user: User) -> Self:
        is_waiting = upload.is_open and not upload.is_busy
        problems, problem_count = _list_problems(upload) if is_waiting else ([], 0)
        settings, report = [], None
        if is_waiting:
            form_class = IMPORTERS[upload.kind].settings_form
            settings = describe_fields(form_class(user=user, upload=upload, initial=upload.options))
            if upload.parse_report:
                report = FileReport.from_report(ParseReport.from_json(upload.parse_report))
        return cls(
            **dict(summarize_upload(upload)),
            changes=list(map(render_message, upload.changes)),
            notes=list(map(render_message, upload.notes)),
            problem_count=problem_count,
            problems=problems,
            settings=settings,
            report=report,
        )


def summarize_upload(upload: Upload) -> UploadSummary:
    return UploadSummary.model_validate(upload, from_attributes=True)


def _list_problems(upload: Upload) -> tuple[list[UploadProblem], int]:
    """Return the problems by cause, and their number, which includes any that are not listed."""
    if upload.job and upload.job.has_failed and upload.job.error:
        return [UploadProblem(message=render_message(upload.job.error))], 1
    error: dict[str, Any] = upload.input_error or {"groups": [], "count": 0}
    problems = [
        UploadProblem(
            message=render_message(group["message"]),
            remedy=render_message(group["remedy"]) if group["remedy"] else "",
            cells=group["cells"],
        )
        for group in error["groups"]
    ]
    return problems, error["count"]
