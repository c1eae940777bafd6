"""The page for the university's name and logo, and the logo itself."""

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import cache_control

from core.campus.models import Institution, Role
from core.campus.permissions import AuthenticatedRequest, require_role
from roster.forms.institution import InstitutionForm
from roster.services.institution import save_institution

_LOGO_CACHE_SECONDS = 365 * 24 * 3600


@require_role(Role.OFFICE)
def edit_institution(request: AuthenticatedRequest) -> HttpResponse:
    institution = Institution.load()
    data = request.POST if request.method == "POST" else None
    form = InstitutionForm(data, request.FILES or None, initial={"name": institution.name})
    if not institution.logo_digest:
        del form.fields["removes_logo"]
    if form.is_valid():
        logo = form.cleaned_data["logo"] or (b"" if form.cleaned_data.get("removes_logo") else None)
        save_institution(request.user, form.cleaned_data["name"], logo)
        messages.success(request, _("Saved."))
        return redirect(request.path)
    return render(request, "ui/form.html", {"title": _("Name and logo"), "form": form})


@login_not_required
@cache_control(public=True, max_age=_LOGO_CACHE_SECONDS)
def download_logo(request: HttpRequest) -> HttpResponse:
    institution = get_object_or_404(Institution.objects.exclude(logo_digest=""))
    return HttpResponse(bytes(institution.logo), content_type="image/png")
