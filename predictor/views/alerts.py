"""Decisions about a class's mail: confirming the class, and correcting sent alerts."""

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from predictor.forms.alerts import ConfirmationForm
from predictor.models import GradebookSnapshot
from predictor.permissions import TEACHING_ROLES, oversees_course
from predictor.queries.confirmation import get_unconfirmed_rows, needs_confirmation
from predictor.services import confirmation, corrections
from predictor.views.classes import get_class_or_404


@require_role(*MANAGER_ROLES)
def confirm_class(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    teaching_class = get_class_or_404(request, pk)
    if not oversees_course(request.user, teaching_class.course):
        raise PermissionDenied
    if request.method == "POST" and (form := ConfirmationForm(request.POST)).is_valid():
        with report_outcome(request, _("The class and its addresses are confirmed.")):
            snapshot_id = form.cleaned_data["snapshot"]
            confirmation.confirm_reviewed_class(teaching_class, request.user, snapshot_id)
            return redirect("predictor:class", pk)
    snapshot = GradebookSnapshot.objects.get_latest(teaching_class)
    context = {
        "title": _("Confirm %(class)s") % {"class": teaching_class},
        "back": (str(teaching_class), reverse("predictor:class", args=[pk])),
        "class": teaching_class,
        "snapshot": snapshot,
        "needs_confirmation": needs_confirmation(teaching_class),
        "rows": get_unconfirmed_rows(teaching_class).select_related("student"),
        "form": ConfirmationForm(initial={"snapshot": snapshot and snapshot.pk}),
    }
    return render(request, "predictor/confirmation.html", context)


@require_POST
@require_role(*TEACHING_ROLES)
def send_corrections(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    student_ids = {int(value) for value in request.POST.getlist("student") if value.isdecimal()}
    count = corrections.send_corrections(get_class_or_404(request, pk), student_ids, request.user)
    text = _("Students for whom a correction is being written: %(count)s") % {"count": count}
    messages.success(request, text)
    return redirect("predictor:class", pk)
