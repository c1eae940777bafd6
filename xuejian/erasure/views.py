from django.contrib import messages
from django.db import transaction
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest, require_role
from core.ui.messages import report_outcome
from xuejian import tasks
from xuejian.erasure import queries, services
from xuejian.erasure.forms import RetentionForm, StudentErasureForm
from xuejian.models import RetentionPolicy


@require_role(Role.OFFICE)
def manage_erasure(request: AuthenticatedRequest) -> HttpResponse:
    if term_code := request.POST.get("erase-term"):
        with report_outcome(request), transaction.atomic():
            services.confirm_term_erasure(term_code, request.user)
            tasks.erase_term.enqueue(term_code=term_code)
        return redirect("erasure")
    policy = RetentionPolicy.objects.first()
    retention_form = RetentionForm(
        request.POST if "keep" in request.POST else None, initial={"years": policy and policy.years}
    )
    student_form = StudentErasureForm(request.POST if "erase" in request.POST else None)
    if "keep-all" in request.POST or retention_form.is_valid():
        years = retention_form.cleaned_data["years"] if retention_form.is_bound else None
        services.set_retention(years, request.user)
        messages.success(request, _("Saved."))
        return redirect("erasure")
    if student_form.is_valid():
        services.erase_student(student_form.cleaned_data["student"], request.user)
        messages.success(request, _("The student's data is erased."))
        return redirect("erasure")
    context = {
        "title": _("Erasing data"),
        "lead": _("Erasing cannot be undone. Backups made earlier still hold what was erased."),
        "retention_form": retention_form,
        "student_form": student_form,
        "oldest_retained_term": queries.get_oldest_retained_term(),
        "expired_terms": queries.get_expired_terms(),
        "job": tasks.erase_term.get_jobs().first(),
    }
    return render(request, "erasure.html", context)
