"""Arranging visits, following quotas and coverage, and setting the quotas."""

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from core.campus.models import MANAGER_ROLES, Role, User
from core.campus.permissions import AuthenticatedRequest, require_role
from core.i18n import join_sentences
from core.ui.messages import report_outcome
from core.ui.tables import render_tables
from evaluation.filters import CoverageFilterSet, QuotaProgressFilterSet
from evaluation.forms.visits import QuotaMembersForm, VisitAssignmentForm, VisitQuotaForm
from evaluation.models import VisitQuota
from evaluation.permissions import office_only
from evaluation.queries import visit_progress
from evaluation.services import visit_planning
from evaluation.tables import (
    CoverageTable,
    QuotaProgressTable,
    UnvisitedTeacherTable,
    VisitQuotaTable,
)
from evaluation.views import visits


def _get_managed_scope(user: User) -> Q:
    return user.get_scope_filter("user__college") & ~Q(user=user)


@require_role(*MANAGER_ROLES)
def choose_class_to_assign(request: AuthenticatedRequest) -> HttpResponseBase:
    scope, lead = _get_managed_scope(request.user), _("Choose the class that is to be visited.")
    return visits.render_class_list(
        request, scope, "evaluation:assign-visit", _("Arrange a visit"), lead
    )


@require_role(*MANAGER_ROLES)
def assign_visit(request: AuthenticatedRequest, class_id: int, teacher_id: int) -> HttpResponse:
    visit = visits.build_class_visit(class_id, teacher_id, _get_managed_scope(request.user))
    form = VisitAssignmentForm(request.POST or None, visit)
    if form.is_valid():
        with report_outcome(request):
            if notified := visit_planning.assign_visit(form.build_visit(), request.user):
                sentences = [_("The visit is arranged."), notified.describe()]
                messages.success(request, join_sentences(sentences).strip())
            else:
                messages.info(request, _("This visit was arranged already."))
        return redirect(reverse("evaluation:visits", query={"term": visit.term.code}))
    context = {
        "title": _("Arrange a visit to %(teacher)s") % {"teacher": visit.teacher},
        "lead": visits.describe_visit(visit),
        "back": visits.get_back_link(),
        "form": form,
    }
    return render(request, "ui/form.html", context)


@require_role(*MANAGER_ROLES)
def list_quota_progress(request: AuthenticatedRequest) -> HttpResponseBase:
    filterset = QuotaProgressFilterSet(request.GET, User.objects.none(), user=request.user)
    term = filterset.get_value("term")
    rows = visit_progress.get_managed_progress(request.user, term).select_related("college")
    rows = filterset.filter_queryset(QuotaProgressTable.apply_search(request, rows))
    if "remind" in request.POST and term:
        notified = visit_planning.remind_observers(term, rows, request.user)
        text = _("Nobody listed needs a reminder, or they had one in the last 12 hours.")
        messages.info(request, notified.describe() or text)
        return redirect(request.get_full_path())
    context = visits.build_tab_context(request.user, "progress", _("Quota progress"))
    if request.user.has_role(Role.TEACHER):
        context["lead"] = _("Visits to your own classes are left out of these counts.")
    context["table"] = QuotaProgressTable(rows, title=context["title"], filterset=filterset)
    return render_tables(request, "evaluation/visits/progress.html", context)


@require_role(*MANAGER_ROLES)
def show_coverage(request: AuthenticatedRequest) -> HttpResponseBase:
    user = request.user
    filterset = CoverageFilterSet(request.GET, User.objects.none(), user=user)
    term = filterset.get_value("term")
    summary = visit_progress.get_visit_summary(term, user, filterset.get_value("college"))
    teachers = visit_progress.get_unvisited_teachers(term, user).select_related("college")
    teachers = teachers.only("name", "username", "college__name")
    unvisited_table = UnvisitedTeacherTable(
        filterset.filter_queryset(teachers), title=_("Teachers not yet visited"), prefix="teachers-"
    )
    unvisited_table.assign_url = reverse("evaluation:assign-classes", query={"term": str(term)})
    context = visits.build_tab_context(user, "coverage", _("Visit coverage")) | {
        "total": summary.total,
        "table": CoverageTable(summary.colleges, title=_("Visit coverage"), filterset=filterset),
        "unvisited_table": unvisited_table,
    }
    return render_tables(request, "evaluation/visits/coverage.html", context)


@office_only
def list_quotas(request: AuthenticatedRequest) -> HttpResponseBase:
    context = visits.build_tab_context(request.user, "quotas", _("Visit quotas"))
    rows = VisitQuota.objects.annotate(member_count=Count("members")).order_by("pk")
    context["table"] = VisitQuotaTable(rows, title=context["title"])
    return render_tables(request, "evaluation/visits/quotas.html", context)


@office_only
def edit_quota(request: AuthenticatedRequest, pk: int | None = None) -> HttpResponse:
    quota = get_object_or_404(VisitQuota, pk=pk) if pk else VisitQuota()
    form = VisitQuotaForm(request.POST or None, quota)
    if form.is_valid():
        visit_planning.save_quota(quota, request.user)
        messages.success(request, _("The quota is saved."))
        if not quota.is_for_whole_role:
            return redirect("evaluation:quota-members", quota.pk)
        return redirect("evaluation:quotas")
    context = {"title": _("Visit quota"), "back": _get_quotas_link(), "form": form}
    return render(request, "ui/form.html", context)


@office_only
def edit_quota_members(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    quota = get_object_or_404(VisitQuota, pk=pk)
    form = QuotaMembersForm(request.POST or None, quota)
    if form.is_valid():
        visit_planning.set_quota_members(quota, form.cleaned_data["members"], request.user)
        messages.success(request, _("The quota is saved."))
        return redirect("evaluation:quotas")
    context = {
        "title": _("People with this quota"),
        "lead": _("For those ticked, it replaces the quota for everyone in their role."),
        "back": _get_quotas_link(),
        "form": form,
        "submit": _("Save"),
    }
    return render(request, "evaluation/staff_picker_page.html", context)


@office_only
@require_POST
def delete_quota(request: AuthenticatedRequest, pk: int) -> HttpResponse:
    visit_planning.delete_quota(get_object_or_404(VisitQuota, pk=pk), request.user)
    messages.success(request, _("The quota is deleted."))
    return redirect("evaluation:quotas")


def _get_quotas_link() -> tuple[str, str]:
    return _("Visit quotas"), reverse("evaluation:quotas")
