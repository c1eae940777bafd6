"""Opt-outs and exclusions: the student's own page, and the staff's list."""

from django.contrib.auth.decorators import login_not_required
from django.db.models import Case, OuterRef, Subquery, When
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from core.campus.models import Student, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.outbox.emails import ONE_CLICK_FIELD, ONE_CLICK_VALUE
from core.outbox.kinds import get_kind_label
from core.outbox.models import Notification, OptOut
from core.outbox.permissions import OUTBOX_ROLES, get_visible_exclusions, get_visible_opt_outs
from core.outbox.services import decisions
from core.outbox.tables import ExclusionTable, OptOutTable
from core.ui.tables import render_tables


@login_not_required
@csrf_exempt  # the token in the URL authorizes the request, and mail clients send no cookie
def manage_own_opt_out(request: HttpRequest, token: str) -> HttpResponse:
    """Show or change the student's opt-out. GET changes nothing: mail scanners open every link."""
    notification = get_object_or_404(Notification.objects.exclude(topic=""), token=token)
    student, topic = notification.student, notification.topic
    opt_outs = OptOut.objects.filter(student=student, topic=topic)
    if request.method == "POST" and student:
        is_one_click = request.POST.get(ONE_CLICK_FIELD) == ONE_CLICK_VALUE
        if is_one_click or "stop" in request.POST:
            decisions.record_opt_out(student, topic, None)
        elif "resume" in request.POST and (opt_out := opt_outs.first()):
            decisions.remove_opt_out(opt_out, None)
        if not is_one_click:  # RFC 8058 forbids a redirect
            return redirect(request.path)
    context = {"kind": get_kind_label(topic), "has_opted_out": opt_outs.exists()}
    return render(request, "outbox/opt_out.html", context)


@require_role(*OUTBOX_ROLES)
def list_suppressions(request: AuthenticatedRequest) -> HttpResponseBase:
    user, name = request.user, _build_visible_name(request.user)
    exclusions = get_visible_exclusions(user).select_related(
        "student", "by", "teaching_class__course"
    )
    opt_outs = get_visible_opt_outs(user).select_related("student", "by")
    context = {
        "title": _("Students who get no mail"),
        "back": (_("Outbox"), reverse("outbox:messages")),
        "exclusions": ExclusionTable(
            exclusions.annotate(name=name), title=_("Exclusions"), prefix="excluded-"
        ),
        "opt_outs": OptOutTable(opt_outs.annotate(name=name), title=_("Opt-outs")),
    }
    return render_tables(request, "outbox/suppressions.html", context)


@require_POST
@require_role(*OUTBOX_ROLES)
def remove_exclusion(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    exclusion = get_object_or_404(get_visible_exclusions(request.user), pk=pk)
    decisions.remove_exclusion(exclusion, request.user)
    return redirect("outbox:stopped")


@require_POST
@require_role(*OUTBOX_ROLES)
def remove_opt_out(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    recorded_by_staff = get_visible_opt_outs(request.user).filter(by__isnull=False)
    decisions.remove_opt_out(get_object_or_404(recorded_by_staff, pk=pk), request.user)
    return redirect("outbox:stopped")


def _build_visible_name(user: User) -> Case:
    """Return an expression for the roster's name, or the gradebook's if `user` may not see that."""
    notifications = Notification.objects.managed_by(user).filter(student=OuterRef("student"))
    return Case(
        When(student__in=Student.objects.visible_to(user), then="student__name"),
        default=Subquery(notifications.values("listed_name")[:1]),
    )
