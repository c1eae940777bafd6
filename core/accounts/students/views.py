from http import HTTPStatus
from operator import attrgetter

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from core.accounts.forms import StudentSignInForm
from core.accounts.models import StudentTokenKind
from core.accounts.sign_on.config import get_sign_on_links
from core.accounts.sign_on.reauthentication import require_reauthentication
from core.accounts.signals import student_home_requested
from core.accounts.students import services, sessions, tokens
from core.accounts.students.sessions import StudentRequest, require_student
from core.campus.models import Student
from core.outbox.config import has_enabled_channel
from core.outbox.kinds import KIND_LABELS

KIND_LABELS[services.LINK_KIND] = gettext_lazy("Student's sign-in link")


@require_student
def show_student_home(request: StudentRequest) -> HttpResponse:
    responses = student_home_requested.send(Student, student=request.student)
    sections = [section for _receiver, section in responses if section]
    context = {"sections": sorted(sections, key=attrgetter("position"))}
    return render(request, "students/home.html", context)


@login_not_required
@sensitive_post_parameters()
def sign_in_student(request: HttpRequest) -> HttpResponse:
    """Check a slip's code if one is posted, and otherwise send a link."""
    form, can_notify = StudentSignInForm(request.POST or None), has_enabled_channel()
    next_path = sessions.get_next_path(request)
    if form.is_valid():
        number, code = form.cleaned_data["number"], form.cleaned_data["code"]
        if can_notify and "code" not in request.POST:
            services.request_link(number, request.META["REMOTE_ADDR"], next_path)
            text = _(
                "If that student number has an email address or a campus messenger account, a "
                "link is sent there, at most %(count)s times a day. If none arrives, ask the "
                "academic affairs office for a slip."
            )
            messages.info(request, text % {"count": services.MAX_LINKS_PER_DAY})
            return redirect(request.get_full_path())
        student = tokens.find_code_student(code)
        if student and student == services.find_student(number):
            return sessions.start_session(request, student)
        form.add_error(None, _("The student number or the code is wrong, or the code has expired."))
    sign_on_links = get_sign_on_links(next_path or sessions.STUDENT_PATH)
    context = {"form": form, "can_notify": can_notify, "sign_on_links": sign_on_links}
    response = render(request, "students/sign_in.html", context)
    if next_path:
        sessions.set_student_cookie(response, sessions.NEXT_PATH_COOKIE, next_path)
    return response


@login_not_required
def confirm_link(request: HttpRequest, token: str) -> HttpResponse:
    student = tokens.find_token_student(StudentTokenKind.LINK, token)
    if student and request.method == "POST":
        return sessions.start_session(request, student)
    status = HTTPStatus.OK if student else HTTPStatus.NOT_FOUND
    return render(request, "students/link.html", {"link_student": student}, status=status)


@require_student
@require_POST
def sign_out_student(request: StudentRequest) -> HttpResponse:
    return require_reauthentication(sessions.end_session(request))
