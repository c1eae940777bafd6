from django.http.response import HttpResponseBase
from django.shortcuts import redirect

from core.campus.models import MANAGER_ROLES
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.downloads import build_file_response
from core.ui.messages import report_outcome
from grading.views.analysis import get_requested_analysis
from xuejian.quality_report.report import build_report
from xuejian.quality_report.word import write_docx


@require_role(*MANAGER_ROLES)
def download_quality_report(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    if analysis := get_requested_analysis(request, pk):
        with report_outcome(request):
            report = build_report(analysis)
            return build_file_response(f"{report.issuer} {report.title}.docx", write_docx(report))
    return redirect("grading:analysis", pk)
