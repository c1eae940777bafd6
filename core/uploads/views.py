from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import User
from core.campus.permissions import AuthenticatedRequest
from core.exceptions import InputError
from core.spreadsheets import ParseReport
from core.ui.downloads import build_file_response, build_xlsx_response
from core.ui.tables import render_tables
from core.uploads import queries, services, storage
from core.uploads.forms import ColumnMappingForm, UploadFileForm
from core.uploads.importers import IMPORTERS
from core.uploads.models import Upload
from core.uploads.permissions import can_remove_pending_files, get_allowed_importers
from core.uploads.tables import PendingFileUsageTable, UploadTable


def list_uploads(request: AuthenticatedRequest) -> HttpResponseBase:
    if not (importers := get_allowed_importers(request.user)):
        raise PermissionDenied
    uploads = Upload.objects.visible_to(request.user).select_related("owner")
    uploads = uploads.defer("parse_report", "input_error", "undo_data")
    context = {
        "title": _("Uploads"),
        "table": UploadTable(UploadTable.apply_search(request, uploads), title=_("Uploads")),
        "importers": sorted(importers.values(), key=lambda importer: not importer.is_primary),
        "can_remove_pending_files": can_remove_pending_files(request.user),
    }
    return render_tables(request, "uploads/history.html", context)


def create_upload(request: AuthenticatedRequest, kind: str) -> HttpResponseBase:
    if kind not in IMPORTERS:
        raise Http404
    if not (importer := get_allowed_importers(request.user).get(kind)):
        raise PermissionDenied
    data = request.POST if request.method == "POST" else None
    target_form = importer.target_form(data, user=request.user, initial=request.GET.dict())
    if "template" in request.POST:
        file_form = UploadFileForm()
        if target_form.is_valid():
            template = importer.build_localized_template(target_form.get_options())
            return build_xlsx_response(str(importer.title), *template)
    else:
        file_form = UploadFileForm(data, request.FILES or None)
        if target_form.is_valid() and file_form.is_valid():
            file, options = file_form.cleaned_data["file"], target_form.get_options()
            try:
                upload = services.create_upload(request.user, kind, file.name, file.read(), options)
            except InputError as error:
                file_form.add_error("file", error.problems[0].explain(_))
            else:
                return redirect(upload)
    context = {
        "title": _("Upload: %(kind)s") % {"kind": importer.title},
        "lead": importer.description,
        "back": (_("Uploads"), reverse("uploads:history")),
        "target": target_form,
        "file": file_form,
    }
    return render(request, "uploads/new.html", context)


def show_upload(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    upload = _get_upload(request, pk)
    importer, data = IMPORTERS[upload.kind], request.POST if request.method == "POST" else None
    context = {
        "title": upload.file_name,
        "lead": " · ".join(filter(None, [str(importer.title), upload.subject])),
        "back": (_("Uploads"), reverse("uploads:history")),
        "upload": upload,
    }
    if not upload.is_open or upload.is_busy:
        if request.method == "POST":
            return _redirect_already_handled(request, upload)
        result_url = importer.get_result_url(upload)
        context |= {"result_url": result_url, "is_undoable": bool(importer.roles)}
        return render(request, "uploads/status.html", context)

    report = ParseReport.from_json(upload.parse_report) if upload.parse_report else None
    settings_form = importer.settings_form(
        data, user=request.user, upload=upload, initial=upload.options
    )
    columns_form = ColumnMappingForm(data, report) if report else None
    if settings_form.is_valid() and (columns_form is None or columns_form.is_valid()):
        # What is confirmed must be what was previewed, so any change leads to a new preview.
        has_changed = settings_form.has_changed() or (columns_form and columns_form.has_changed())
        if "confirm" in request.POST and not has_changed:
            if not services.confirm_upload(upload):
                return _redirect_already_handled(request, upload)
        else:
            upload.options |= settings_form.get_options()
            if columns_form:
                columns_form.update_upload(upload)
            services.request_preview(upload)
            if "confirm" in request.POST:  # the progress page would consume a flash message
                return redirect(f"{upload.get_absolute_url()}?unconfirmed=1")
        return redirect(upload)
    context |= {"report": report, "settings": settings_form, "columns_form": columns_form}
    return render(request, "uploads/preview.html", context)


def download_error_report(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    upload = _get_upload(request, pk)
    try:
        workbook = storage.read_error_report(upload)
    except InputError as error:
        return _redirect_with_error(request, upload, error)
    if workbook is None:
        raise Http404
    return build_file_response(_("Cells to correct") + ".xlsx", workbook)


@require_POST
def abandon_upload(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    upload = _get_upload(request, pk)
    storage.abandon_upload(upload)
    return redirect(upload.get_repeat_url() if "replace" in request.POST else upload)


@require_POST
def undo_upload(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    upload = _get_upload(request, pk)
    try:
        services.undo_upload(upload, request.user)
    except InputError as error:
        return _redirect_with_error(request, upload, error)
    return redirect(upload)


def list_pending_files(request: AuthenticatedRequest) -> HttpResponseBase:
    if not can_remove_pending_files(request.user):
        raise PermissionDenied
    title = _("Unconfirmed uploads")
    context = {
        "title": title,
        "lead": _(
            "Files that await confirmation or correction. Each is deleted after 24 hours, and "
            "only its owner can open it."
        ),
        "back": (_("Uploads"), reverse("uploads:history")),
        "table": PendingFileUsageTable(queries.get_pending_file_usage(), title=title),
    }
    return render_tables(request, "ui/list.html", context)


@require_POST
def remove_pending_files(request: AuthenticatedRequest, owner_id: int) -> HttpResponse:
    if not can_remove_pending_files(request.user):
        raise PermissionDenied
    count = services.remove_pending_files(get_object_or_404(User, pk=owner_id), request.user)
    messages.success(request, _("Files removed: %(count)s") % {"count": count})
    return redirect("uploads:pending")


def _redirect_with_error(
    request: AuthenticatedRequest, upload: Upload, error: InputError
) -> HttpResponse:
    for problem in error.problems:
        messages.error(request, problem.explain(_))
    return redirect(upload)


def _redirect_already_handled(request: AuthenticatedRequest, upload: Upload) -> HttpResponse:
    messages.info(request, _("Someone has already dealt with this."))
    return redirect(upload)


def _get_upload(request: AuthenticatedRequest, pk: int) -> Upload:
    return get_object_or_404(queries.get_accessible_uploads(request.user), pk=pk)
