"""The steps of an upload, through the forms and services that the pages use."""

from typing import Annotated, Any

from django.core.exceptions import PermissionDenied
from django.http import Http404
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _
from ninja import Path, Query, Router, Schema, Status
from pydantic import BaseModel, ConfigDict, Field

from core.campus.models import User
from core.spreadsheets import ParseReport
from core.ui.downloads import build_file_response
from core.uploads import services, storage
from core.uploads.forms import ColumnMappingForm, UploadFileForm
from core.uploads.importers import IMPORTERS, Importer
from core.uploads.models import Upload, UploadStatus
from core.uploads.permissions import get_allowed_importers
from core.uploads.queries import get_accessible_uploads
from xuejian.api import upload_forms
from xuejian.api.authentication import TokenRequest
from xuejian.api.errors import ApiError, ErrorCode
from xuejian.api.schemas import MAX_INTEGER, Page, PageQuery, with_errors
from xuejian.api.shortcuts import convert_input_error
from xuejian.api.upload_forms import OptionField, OptionValue
from xuejian.api.upload_schemas import UploadDetail, UploadSummary, summarize_upload

router = Router(tags=["uploads"])

UploadId = Annotated[int, Path(ge=1, le=MAX_INTEGER)]

# The fields differ by kind, so the importer's form validates them.
_MULTIPART_SCHEMA = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": {"type": "string", "format": "binary"}},
    "additionalProperties": {"type": "string"},
}
_MULTIPART_BODY = {
    "required": True,
    "content": {"multipart/form-data": {"schema": _MULTIPART_SCHEMA}},
}
_XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


class ImporterItem(BaseModel):
    kind: str
    title: str
    description: str
    options: list[OptionField] = Field(description="The fields to send with the file.")


class PreviewChanges(Schema):
    model_config = ConfigDict(extra="forbid")

    settings: dict[str, OptionValue] = Field({}, description="Values by the names in `settings`.")
    columns: dict[str, str] = Field({}, description="A role for each column header to change.")
    sheet: str = ""


@router.get("/importers", response=with_errors(Page[ImporterItem]), url_name="importers")
def list_importers(request: TokenRequest) -> Page[ImporterItem]:
    """Return the kinds of file that the owner may upload."""
    items = [
        ImporterItem(
            kind=kind,
            title=str(importer.title),
            description=str(importer.description),
            options=upload_forms.describe_fields(importer.target_form(user=request.user)),
        )
        for kind, importer in sorted(_get_importers_or_403(request.user).items())
    ]
    return Page[ImporterItem](count=len(items), items=items)


@router.get("/uploads", response=with_errors(Page[UploadSummary]), url_name="uploads")
def list_uploads(request: TokenRequest, query: Query[PageQuery]) -> Page[UploadSummary]:
    """Return the owner's uploads, newest first. The office also gets everyone's stored ones."""
    _get_importers_or_403(request.user)
    uploads = Upload.objects.visible_to(request.user).select_related("job")
    rows = uploads.defer("parse_report", "input_error", "undo_data")
    return query.build_page(UploadSummary, rows, summarize_upload)


@router.post(
    "/importers/{kind}/uploads",
    response=with_errors(UploadDetail, 202),
    url_name="create-upload",
    openapi_extra={"requestBody": _MULTIPART_BODY},
)
def create_upload(request: TokenRequest, kind: str) -> Status[UploadDetail]:
    """Send `file` with the importer's options, and queue its preview. Nothing is stored yet."""
    if kind not in IMPORTERS:
        raise Http404
    if not (importer := get_allowed_importers(request.user).get(kind)):
        raise PermissionDenied
    file_form = UploadFileForm({}, request.FILES)
    upload_forms.check_form(file_form, request.FILES)
    target_form = importer.target_form(request.POST, user=request.user)
    upload_forms.check_form(target_form, request.POST)
    file, options = file_form.cleaned_data["file"], target_form.get_options()
    with convert_input_error(ErrorCode.UPLOAD_QUOTA_EXCEEDED):
        upload = services.create_upload(request.user, kind, file.name, file.read(), options)
    return Status(202, get_upload(request, upload.pk))


@router.get("/uploads/{upload_id}", response=with_errors(UploadDetail), url_name="upload")
def get_upload(request: TokenRequest, upload_id: UploadId) -> UploadDetail:
    """Return an upload's status, and its preview or problems once `is_busy` is false."""
    return UploadDetail.from_upload(_get_upload_or_404(request, upload_id), request.user)


@router.post(
    "/uploads/{upload_id}/preview", response=with_errors(UploadDetail, 202), url_name="preview"
)
def preview_upload(
    request: TokenRequest, upload_id: UploadId, changes: PreviewChanges
) -> Status[UploadDetail]:
    """Change settings, column roles or the sheet, and queue a new preview."""
    upload = _get_upload_or_404(request, upload_id)
    if not upload.is_open or upload.is_busy:
        raise ApiError(ErrorCode.WRONG_UPLOAD_STATUS)
    upload.options |= _clean_settings(upload, request.user, changes.settings)
    if changes.columns or changes.sheet:
        _apply_layout(upload, changes)
    services.request_preview(upload)
    return Status(202, get_upload(request, upload_id))


@router.post(
    "/uploads/{upload_id}/confirm", response=with_errors(UploadDetail, 202), url_name="confirm"
)
def confirm_upload(request: TokenRequest, upload_id: UploadId) -> Status[UploadDetail]:
    """Queue the import. If the stored data changed since the preview, a new preview follows."""
    upload = _get_upload_or_404(request, upload_id)
    if upload.has_nothing_to_store:
        raise ApiError(ErrorCode.NOTHING_TO_STORE)
    if upload.status == UploadStatus.PREVIEWED:
        _clean_settings(upload, request.user, {})  # a required setting may have no value yet
        services.confirm_upload(upload)
    elif upload.status not in {UploadStatus.STORING, UploadStatus.STORED}:
        raise ApiError(ErrorCode.WRONG_UPLOAD_STATUS)
    return Status(202, get_upload(request, upload_id))


@router.post("/uploads/{upload_id}/abandon", response=with_errors(UploadDetail), url_name="abandon")
def abandon_upload(request: TokenRequest, upload_id: UploadId) -> UploadDetail:
    """Delete the file of an upload that is not stored."""
    storage.abandon_upload(_get_upload_or_404(request, upload_id))
    return _check_status(get_upload(request, upload_id), UploadStatus.ABANDONED)


@router.post("/uploads/{upload_id}/undo", response=with_errors(UploadDetail), url_name="undo")
def undo_upload(request: TokenRequest, upload_id: UploadId) -> UploadDetail:
    """Restore the data that a stored upload changed."""
    with convert_input_error(ErrorCode.UPLOAD_CONFLICT):
        services.undo_upload(_get_upload_or_404(request, upload_id), request.user)
    return _check_status(get_upload(request, upload_id), UploadStatus.UNDONE)


@router.get(
    "/uploads/{upload_id}/error-report",
    response=with_errors(None),
    url_name="error-report",
    openapi_extra={"responses": {200: {"content": {_XLSX_TYPE: {}}}}},
)
def download_error_report(request: TokenRequest, upload_id: UploadId) -> HttpResponseBase:
    """Return a workbook that marks the invalid cells of a refused upload."""
    with convert_input_error(ErrorCode.UPLOAD_CONFLICT):
        workbook = storage.read_error_report(_get_upload_or_404(request, upload_id))
    if workbook is None:
        raise Http404
    return build_file_response(_("Cells to correct") + ".xlsx", workbook)


def _get_importers_or_403(user: User) -> dict[str, Importer[Any]]:
    if importers := get_allowed_importers(user):
        return importers
    raise PermissionDenied


def _get_upload_or_404(request: TokenRequest, upload_id: int) -> Upload:
    return get_object_or_404(get_accessible_uploads(request.user), pk=upload_id)


def _check_status(detail: UploadDetail, expected: UploadStatus) -> UploadDetail:
    if detail.status != expected:
        raise ApiError(ErrorCode.WRONG_UPLOAD_STATUS)
    return detail


def _clean_settings(upload: Upload, user: User, changes: dict[str, OptionValue]) -> dict[str, Any]:
    """Return the options of the preview's settings form, with `changes` to its current values."""
    form_class = IMPORTERS[upload.kind].settings_form
    unchanged = form_class(user=user, upload=upload, initial=upload.options)
    data = upload_forms.get_current_values(unchanged) | changes
    form = form_class(data, user=user, upload=upload, initial=upload.options)
    upload_forms.check_form(form, changes)
    return form.get_options()


def _apply_layout(upload: Upload, changes: PreviewChanges) -> None:
    report = ParseReport.from_json(upload.parse_report) if upload.parse_report else ParseReport()
    if unknown := changes.columns.keys() - {column.header for column in report.columns}:
        fields = {header: [_("The file has no such column.")] for header in unknown}
        raise ApiError(ErrorCode.INVALID_PARAMETERS, fields=fields)
    values = {
        str(index): changes.columns.get(column.header, column.role)
        for index, column in enumerate(report.columns)
    } | ({"sheet": changes.sheet} if changes.sheet else {})
    form = ColumnMappingForm({f"layout-{name}": value for name, value in values.items()}, report)
    upload_forms.check_form(form, values)
    form.update_upload(upload)
