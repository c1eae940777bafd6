"""The demo's passwordless sign-in and its list of sample files."""

from ipaddress import ip_address

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.accounts.backends import STAFF_BACKEND
from core.accounts.students.sessions import start_session
from core.campus.models import Role, Student, User
from core.ui.downloads import build_file_response
from surveys.models import Participation
from xuejian.demo.sample_files import LOADED_DIRECTORY, UNLOADED_DIRECTORY, get_sample_directory


def allows_passwordless_sign_in(request: HttpRequest) -> bool:
    """Return whether this is a demo that is both served on and requested from loopback."""
    if not (settings.DEMO and settings.SITE_IS_LOOPBACK):
        return False
    return ip_address(request.META["REMOTE_ADDR"]).is_loopback


@login_not_required
@require_POST
def sign_in_as_role(request: HttpRequest) -> HttpResponse:
    if not allows_passwordless_sign_in(request):
        raise Http404
    if request.POST.get("role") == "student":
        return _sign_in_as_student(request)
    accounts = User.objects.filter(username__in=Role.values, is_active=True)
    user = get_object_or_404(accounts, username=request.POST.get("role"))
    login(request, user, backend=STAFF_BACKEND)
    return redirect("home")


def _sign_in_as_student(request: HttpRequest) -> HttpResponse:
    """Sign in as the first student who has a questionnaire to answer, or else as the first."""
    pending = Participation.objects.filter(is_done=False).values("student")
    if student := Student.objects.filter(pk__in=pending).first() or Student.objects.first():
        return start_session(request, student)
    raise Http404


def list_sample_files(request: HttpRequest) -> HttpResponseBase:
    if not settings.DEMO:
        raise Http404
    paths = {
        name: sorted(get_sample_directory(name).glob("*"))
        for name in (UNLOADED_DIRECTORY, LOADED_DIRECTORY)
    }
    for path in (*paths[UNLOADED_DIRECTORY], *paths[LOADED_DIRECTORY]):
        if path.name == request.GET.get("name"):
            return build_file_response(path.name, path.read_bytes())
    context = {
        "title": _("The demo's files"),
        "unloaded": paths[UNLOADED_DIRECTORY],
        "loaded": paths[LOADED_DIRECTORY],
    }
    return render(request, "demo/files.html", context)
