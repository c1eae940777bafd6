"""Issuing, printing and looking up certificates."""

from collections.abc import Mapping

from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _

from core.campus.models import Institution, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.ui.tables import render_tables
from grading.calculation.certificate_layout import MAX_REGULAR_LINES, estimate_line_count
from grading.forms.certificates import MAX_APPLICANTS, CertificateForm
from grading.models import Certificate
from grading.queries.certificates import find_corrections
from grading.services import certificates
from grading.tables import CertificateTable


@require_role(Role.OFFICE)
def list_certificates(request: AuthenticatedRequest) -> HttpResponseBase:
    rows = Certificate.objects.filter(serial=certificates.parse_serial(request.GET.get("q", "")))
    if not rows.exists():
        rows = CertificateTable.apply_search(request, Certificate.objects.all())
    table = CertificateTable(rows.select_related("teacher", "issuer"), title=_("Certificates"))
    lead = _("To check a certificate, search for its serial number and open it.")
    context = {"title": table.title, "lead": lead, "table": table}
    return render_tables(request, "grading/certificates/list.html", context)


@require_role(Role.OFFICE)
def issue_certificates(request: AuthenticatedRequest) -> HttpResponse:
    form = CertificateForm(request.POST or None, request.GET.get("teacher", ""))
    if form.is_valid():
        data = form.cleaned_data
        try:
            issued = certificates.issue_certificates(
                data["applicants"], data["years"], data["language"], request.user
            )
        except ActionNotAllowedError as error:
            form.add_error(None, str(error))
        else:
            serials = " ".join(certificate.serial for certificate in issued)
            return redirect(reverse("grading:print-certificates", query={"serials": serials}))
    context = {
        "title": _("Issue certificates"),
        "lead": _("Each teacher gets one page, with their published results of the chosen years."),
        "back": (_("Certificates"), reverse("grading:certificates")),
        "form": form,
        "submit": _("Issue"),
        "has_institution_name": bool(Institution.load().name),
    }
    return render(request, "grading/certificates/issue.html", context)


@require_role(Role.OFFICE)
def show_certificate(request: AuthenticatedRequest, serial: str) -> HttpResponse:
    certificate = get_object_or_404(Certificate, serial=serial)
    context = {
        "title": _("Certificate %(serial)s") % {"serial": serial},
        "corrections": find_corrections(certificate),
    }
    return _render_sheets(request, "grading/certificates/lookup.html", [certificate], context)


@require_role(Role.OFFICE)
def print_certificates(request: AuthenticatedRequest) -> HttpResponse:
    serials = request.GET.get("serials", "").split()[:MAX_APPLICANTS]
    by_serial = Certificate.objects.in_bulk(serials, field_name="serial")
    if len(by_serial) != len(serials):
        raise Http404
    issued = [by_serial[serial] for serial in serials]
    context = {"title": _("Print certificates")}
    return _render_sheets(request, "grading/certificates/sheets.html", issued, context)


def _render_sheets(
    request: AuthenticatedRequest,
    template: str,
    issued: list[Certificate],
    context: Mapping[str, object],
) -> HttpResponse:
    sheets = [
        (certificate, estimate_line_count(certificate.content["rows"]) > MAX_REGULAR_LINES)
        for certificate in issued
    ]
    back = (_("Certificates"), reverse("grading:certificates"))
    return render(request, template, {**context, "sheets": sheets, "back": back})
