"""Moving a round's results from one stage to the next."""

from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.config import has_enabled_channel
from core.outbox.services.queueing import count_reachable_users
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from grading.forms.actions import PublicationForm
from grading.queries.overview import compute_totals
from grading.queries.publication import find_affected_teachers, find_blockers, find_warnings
from grading.services import publication, sign_offs
from grading.views.shortcuts import build_changes_context, get_round_or_year_or_404, report_success


@require_POST
@require_role(Role.OFFICE)
def send_for_review(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request):
        notified = publication.send_for_review(get_round_or_year_or_404(pk), request.user)
        report_success(request, _("College staff are asked to review these results."), notified)
    return redirect("grading:results", pk)


@require_POST
@require_role(Role.COLLEGE)
def sign_off_results(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("Your college has signed off these results.")):
        token = request.POST.get("digest", "")
        sign_offs.sign_off_results(get_round_or_year_or_404(pk), request.user, token)
    return redirect("grading:results", pk)


@require_role(Role.OFFICE)
def publish_results(request: AuthenticatedRequest, pk: int) -> HttpResponseBase:
    round_ = get_round_or_year_or_404(pk)
    if (version := round_.result_versions.first()) is None:
        return redirect("grading:results", pk)
    form = PublicationForm(request.POST or None, version)
    if form.is_valid():
        digest, reason = form.cleaned_data["digest"], form.cleaned_data.get("reason", "")
        with report_outcome(request):
            notified = publication.publish_draft(round_, request.user, digest, reason)
            report_success(request, _("The results are published."), notified)
    if form.is_valid() or version.is_public:
        return redirect("grading:results", pk)
    affected_teachers = find_affected_teachers(version, User.objects.only("email", "is_active"))
    context = {
        "title": _("Publish %(round)s") % {"round": round_},
        "back": (_("Results"), reverse("grading:results", args=[pk])),
        "form": form,
        "version": version,
        "totals": compute_totals(version.results.all()),
        "blockers": list(find_blockers(version)),
        "warnings": list(find_warnings(round_, request.user)),
        "has_enabled_channel": has_enabled_channel(),
        "affected_count": len(affected_teachers),
        "recipient_count": count_reachable_users(affected_teachers),
        **build_changes_context(request, version),
    }
    return render_tables(request, "grading/publish.html", context)


@require_POST
@require_role(Role.OFFICE)
def discard_draft(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The draft is discarded. The published version stands.")):
        publication.discard_draft(
            get_round_or_year_or_404(pk), request.user, request.POST.get("digest", "")
        )
    return redirect("grading:results", pk)


@require_POST
@require_role(Role.OFFICE)
def request_draft(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    success = _("The round is being scored again. A draft follows if any result differs.")
    with report_outcome(request, success):
        publication.request_draft(
            get_round_or_year_or_404(pk),
            request.user,
            use_current_colleges="colleges" in request.POST,
        )
    return redirect("grading:results", pk)


@require_POST
@require_role(Role.OFFICE)
def finalize_results(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    with report_outcome(request, _("The results are final.")):
        publication.finalize_results(get_round_or_year_or_404(pk), request.user)
    return redirect("grading:results", pk)
