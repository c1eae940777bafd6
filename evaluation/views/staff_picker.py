"""The htmx search of the staff picker."""

from django.http import Http404, HttpResponse
from django.shortcuts import render

from core.campus.models import Role
from core.campus.permissions import AuthenticatedRequest
from evaluation.forms import staff_picker
from evaluation.permissions import office_only


@office_only
def search_staff(request: AuthenticatedRequest, role: str, field: str) -> HttpResponse:
    if role not in Role.values:
        raise Http404
    words = request.GET.get("q", "").split()
    context = {
        "choices": staff_picker.find_staff_choices(Role(role), words),
        "name": field,
        "search_words": words,
    }
    return render(request, "evaluation/staff_choices.html", context)
