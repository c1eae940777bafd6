"""The list of credit warnings, one warning, the printed documents, and the student's own page."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, Max, QuerySet
from django.http import Http404, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_POST

from core.accounts.students.sessions import StudentRequest, require_student
from core.campus.models import MANAGER_ROLES, Institution, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.exceptions import ActionNotAllowedError
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from predictor import tasks
from predictor.filters import CreditWarningFilterSet
from predictor.forms.credit_warnings import WarningDismissalForm
from predictor.models import CreditSettings, CreditWarning, CreditWarningStatus
from predictor.models.credit_warnings import CreditWarningQuerySet
from predictor.permissions import (
    STUDENT_CARE_ROLES,
    check_can_review_warning,
    get_reviewable_warnings,
)
from predictor.queries.cases import list_talks
from predictor.queries.credit_warnings import (
    describe_warning,
    get_credit_warning_summary,
    get_transcript_summary,
)
from predictor.queries.term_forecasts import get_student_term_forecast
from predictor.queries.transcripts import get_latest_term
from predictor.services import credit_warnings
from predictor.tables import CreditWarningTable

DOCUMENTS_PER_BATCH = 200
DOCUMENT_TITLES = {
    "student": gettext_lazy("Notice of a credit warning"),
    "parent": gettext_lazy("Notice to parents"),
    "talk": gettext_lazy("Record of a support talk"),
}


@require_role(*STUDENT_CARE_ROLES)
def list_credit_warnings(request: AuthenticatedRequest) -> HttpResponseBase:
    summary, settings = get_credit_warning_summary(request.user), CreditSettings.load()
    shows_proposals = summary.proposed_count and request.user.has_role(*MANAGER_ROLES)
    default = CreditWarningStatus.PROPOSED if shows_proposals else CreditWarningStatus.CONFIRMED
    filterset = _build_filterset(request, default)
    status, latest_term = filterset.get_value("status"), get_latest_term()
    table = CreditWarningTable(
        filterset.qs.prefetch_related("student__college").defer("courses", "conditions"),
        title=_("Credit warnings"),
        filterset=filterset,
        exclude=["received", "status"] if status == CreditWarningStatus.PROPOSED else [],
    )
    query = request.GET.copy()
    query["status"] = status or ""
    query.pop("page", None)
    context = {
        "title": _("Credit warnings"),
        "lead": _(
            "The office computes the list, the college confirms it, and then the student is told."
        ),
        "table": table,
        "summary": summary,
        "credit_settings": settings,
        "latest_term": latest_term,
        "needs_list": latest_term > settings.listed_term,
        "job": tasks.update_credit_warnings.get_jobs().first() if settings.is_outdated else None,
        "reviewable": _filter_reviewable(request, filterset.qs).aggregate(
            count=Count("pk"), last_id=Max("pk")
        ),
        "acts_for_college": not request.user.has_role(Role.COLLEGE),
        "documents": DOCUMENT_TITLES.items() if filterset.qs.filter_in_force().exists() else (),
        "query": query.urlencode(),
    }
    return render_tables(request, "predictor/credits/warnings.html", context)


@require_POST
@require_role(Role.OFFICE)
def compute_credit_warnings(request: AuthenticatedRequest) -> HttpResponse:
    with report_outcome(request):
        credit_warnings.request_warning_list(request.user)
    return redirect("predictor:credit-warnings")


@require_POST
@require_role(*MANAGER_ROLES)
def confirm_credit_warnings(request: AuthenticatedRequest) -> HttpResponse:
    """Confirm the filtered proposals, if they are still those that the page counted."""
    last_id = request.POST.get("last_id", "")
    shown = _filter_reviewable(request, _build_filterset(request).qs)
    shown = shown.filter(pk__lte=int(last_id) if last_id.isdecimal() else 0)
    warning_ids = list(shown.values_list("pk", flat=True))
    with report_outcome(request):
        # A change of college or of staff can bring older proposals into the user's scope.
        if warning_ids and str(len(warning_ids)) != request.POST.get("count"):
            raise ActionNotAllowedError(
                _("The list has changed since this page was shown. Check it and confirm again.")
            )
        _confirm_warnings(request, warning_ids)
    return redirect("predictor:credit-warnings")


@require_role(*STUDENT_CARE_ROLES)
def show_credit_warning(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    warnings = CreditWarning.objects.visible_to(request.user).select_related("student__college")
    warning = get_object_or_404(warnings, pk=pk)
    if request.method == "POST":
        with report_outcome(request):
            _apply_action(request, warning)
        return redirect("predictor:credit-warnings" if "reopen" in request.POST else warning)
    student = warning.student
    lead_parts = student.college, student.major, student.cohort, warning.term
    context = {
        "title": f"{student.name} {student.number}".strip(),
        "lead": " · ".join(str(part) for part in lead_parts if part),
        "back": (_("Credit warnings"), reverse("predictor:credit-warnings")),
        **describe_warning(warning)._asdict(),
        "can_review": get_reviewable_warnings(request.user).filter(pk=pk).exists(),
        "acts_for_college": not request.user.has_role(Role.COLLEGE),
        "form": WarningDismissalForm(),
        "documents": [
            (kind, title)
            for kind, title in DOCUMENT_TITLES.items()
            if warning.is_in_force and (kind != "parent" or warning.needs_parent_notice)
        ],
    }
    return render(request, "predictor/credits/warning.html", context)


@require_role(*STUDENT_CARE_ROLES)
def print_credit_documents(request: AuthenticatedRequest, kind: str) -> HttpResponse:
    """Show one sheet for each filtered warning in force, or for the one whose `id` is given."""
    if kind not in DOCUMENT_TITLES:
        raise Http404
    if CreditSettings.load().is_outdated:
        messages.error(request, _("Nothing can be printed until the list has been updated."))
        return redirect("predictor:credit-warnings")
    warnings = _build_filterset(request).qs.filter_in_force()
    if (warning_id := request.GET.get("id", "")).isdecimal():
        warnings = warnings.filter(pk=int(warning_id))
    if kind == "parent":
        warnings = warnings.filter(needs_parent_notice=True)
    warnings = warnings.select_related("student__college", "student__counsellor")
    ordered = warnings.order_by("student__college", "student__cohort", "student__number")
    page = Paginator(ordered, DOCUMENTS_PER_BATCH).get_page(request.GET.get("page"))
    talks = list_talks([warning.student_id for warning in page]) if kind == "talk" else {}
    sheets = [
        describe_warning(warning)._asdict()
        | {
            "talks": [
                talk
                for talk in talks.get(warning.student_id, ())
                if talk.held_on >= timezone.localdate(warning.confirmed)
            ]
        }
        for warning in page
    ]
    context = {
        "title": DOCUMENT_TITLES[kind],
        "back": (_("Credit warnings"), reverse("predictor:credit-warnings")),
        "kind": kind,
        "page": page,
        "sheets": sheets,
        "institution_name": Institution.load().name,
    }
    return render(request, "predictor/credits/documents.html", context)


@require_student
def show_my_credits(request: StudentRequest) -> HttpResponse:
    warnings = CreditWarning.objects.filter_issued().filter(student=request.student)
    if warning_id := request.POST.get("acknowledge"):
        warning = get_object_or_404(warnings, pk=int(warning_id) if warning_id.isdecimal() else 0)
        credit_warnings.acknowledge_warning(warning, request.student)
        return redirect("predictor:my-credits")
    context = {
        "warning_details": [describe_warning(warning) for warning in warnings.order_by("-pk")],
        "transcript_summary": get_transcript_summary(request.student),
        "term_forecast": get_student_term_forecast(request.student),
    }
    return render(request, "predictor/credits/my_credits.html", context)


def _build_filterset(request: AuthenticatedRequest, status: str = "") -> CreditWarningFilterSet:
    found = CreditWarningTable.apply_search(request, CreditWarning.objects.visible_to(request.user))
    return CreditWarningFilterSet(
        request.GET, found, user=request.user, defaults={"status": status}
    )


def _filter_reviewable(
    request: AuthenticatedRequest, warnings: CreditWarningQuerySet
) -> QuerySet[CreditWarning]:
    return warnings.filter_proposed() & get_reviewable_warnings(request.user)


def _confirm_warnings(request: AuthenticatedRequest, warning_ids: list[int]) -> None:
    count = credit_warnings.confirm_warnings(warning_ids, request.user)
    messages.success(request, _("Confirmed credit warnings: %(count)s.") % {"count": count})


def _apply_action(request: AuthenticatedRequest, warning: CreditWarning) -> None:
    user, form = request.user, WarningDismissalForm(request.POST)
    if "confirm" in request.POST:
        check_can_review_warning(user, warning)
        _confirm_warnings(request, [warning.pk])
    elif "dismiss" in request.POST:
        if not form.is_valid():
            raise ActionNotAllowedError(_("Give the reason, in at most 500 characters."))
        credit_warnings.dismiss_warning(warning, form.cleaned_data["reason"], user)
    elif "reopen" in request.POST:
        credit_warnings.reopen_warning(warning, user)
    elif "receipt" in request.POST:
        credit_warnings.record_receipt(warning, user, is_received=request.POST["receipt"] == "yes")
